package dev.layerscope.executorch;

import java.io.EOFException;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.NonWritableChannelException;
import java.nio.channels.SeekableByteChannel;

/** Reads a region as if it were a file. */
final class RegionChannel implements SeekableByteChannel {
  private final MemorySegment bytes;
  private long position;

  RegionChannel(Region region) {
    bytes = region.bytes();
  }

  @Override
  public int read(ByteBuffer into) {
    if (position >= size()) {
      return -1;
    }
    int count = (int) Math.min(into.remaining(), size() - position);
    into.put(bytes.asSlice(position, count).asByteBuffer());
    position += count;
    return count;
  }

  @Override
  public long position() {
    return position;
  }

  @Override
  public SeekableByteChannel position(long to) throws IOException {
    if (to < 0) {
      throw new EOFException("before the start");
    }
    position = to;
    return this;
  }

  @Override
  public long size() {
    return bytes.byteSize();
  }

  @Override
  public int write(ByteBuffer from) {
    throw new NonWritableChannelException();
  }

  @Override
  public SeekableByteChannel truncate(long size) {
    throw new NonWritableChannelException();
  }

  @Override
  public boolean isOpen() {
    return true;
  }

  @Override
  public void close() {}
}
