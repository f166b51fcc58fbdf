package dev.layerscope.io.process;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/**
 * A process that a child of Java's has forked. One socket takes the place of its standard input and
 * output. On another, its parent sends the exit status, as one byte.
 */
public final class ForkedProcess extends Process {
  private static final int KILLED = 128 + 9;

  private final long pid;
  private final Optional<ProcessHandle> handle;
  private final SocketChannel streams;
  private final CountDownLatch ended = new CountDownLatch(1);
  private volatile int status = KILLED; // It is killed if its parent ends.

  public ForkedProcess(long pid, SocketChannel streams, SocketChannel statusFromParent) {
    this.pid = pid;
    this.streams = streams;
    handle = ProcessHandle.of(pid);
    Thread.ofPlatform().daemon().name("layerscope-status").start(() -> await(statusFromParent));
  }

  private void await(SocketChannel statusFromParent) {
    try (statusFromParent) {
      int sent = Channels.newInputStream(statusFromParent).read();
      status = sent < 0 ? KILLED : sent;
      streams.shutdownInput(); // Its own children may still have the other end.
    } catch (IOException _) {
      // The streams are closed already.
    } finally {
      ended.countDown();
    }
  }

  @Override
  public OutputStream getOutputStream() {
    return Channels.newOutputStream(streams);
  }

  @Override
  public InputStream getInputStream() {
    return Channels.newInputStream(streams);
  }

  @Override
  public InputStream getErrorStream() {
    return InputStream.nullInputStream();
  }

  @Override
  public int waitFor() throws InterruptedException {
    ended.await();
    return status;
  }

  @Override
  public boolean waitFor(long timeout, TimeUnit unit) throws InterruptedException {
    return ended.await(timeout, unit);
  }

  @Override
  public int exitValue() {
    if (ended.getCount() > 0) {
      throw new IllegalThreadStateException("process " + pid + " has not ended");
    }
    return status;
  }

  @Override
  public boolean isAlive() {
    return ended.getCount() > 0;
  }

  @Override
  public void destroy() {
    handle.ifPresent(ProcessHandle::destroyForcibly);
  }

  @Override
  public long pid() {
    return pid;
  }

  @Override
  public Stream<ProcessHandle> descendants() {
    return handle.stream().flatMap(ProcessHandle::descendants);
  }
}
