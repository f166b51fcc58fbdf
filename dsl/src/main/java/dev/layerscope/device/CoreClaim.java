package dev.layerscope.device;

import com.sun.security.auth.module.UnixSystem;
import dev.layerscope.io.Io;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.BasicFileAttributes;
import org.jspecify.annotations.Nullable;

/**
 * An emulator's number among those that run on this machine, which keeps it to a core of its own.
 * It is the lock on one byte of a file, so other threads and other processes choose other numbers.
 */
final class CoreClaim implements AutoCloseable {
  private static final Path FILE =
      Path.of(
          System.getProperty("java.io.tmpdir"), "layerscope-cores-" + new UnixSystem().getUid());
  private static @Nullable FileChannel channel;
  // Containers share the cores but not the file, so each starts to count at another core.
  private static int first;

  private final FileLock lock;

  private CoreClaim(FileLock lock) {
    this.lock = lock;
  }

  static synchronized CoreClaim take() {
    return new CoreClaim(Io.get("lock " + FILE, CoreClaim::lowestFree));
  }

  private static FileLock lowestFree() throws IOException {
    if (channel == null) {
      channel =
          FileChannel.open(
              FILE, StandardOpenOption.CREATE, StandardOpenOption.WRITE, LinkOption.NOFOLLOW_LINKS);
      first =
          Math.floorMod(
              Files.readAttributes(FILE, BasicFileAttributes.class).lastModifiedTime().toMillis(),
              1 << 16);
    }
    for (long position = 0; ; position++) {
      try {
        FileLock lock = channel.tryLock(position, 1, false);
        if (lock != null) {
          return lock;
        }
      } catch (OverlappingFileLockException _) {
        // Another emulator of this process has it.
      }
    }
  }

  long number() {
    return first + lock.position();
  }

  @Override
  public void close() {
    Io.run("unlock " + FILE, lock::release);
  }
}
