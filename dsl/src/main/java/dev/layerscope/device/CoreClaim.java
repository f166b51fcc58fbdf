package dev.layerscope.device;

import static java.util.Objects.requireNonNull;

import dev.layerscope.io.Io;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.HashMap;
import java.util.Map;

/**
 * An emulator's number among those that run on this machine, which keeps it to a core of its own.
 * It is the lock on one byte of a file, so other threads and other processes choose other numbers.
 */
final class CoreClaim implements AutoCloseable {
  // A file stays open, since closing it would release all of this process's locks on it.
  private static final Map<Path, FileChannel> OPEN = new HashMap<>();

  private final FileLock lock;
  private final long number;

  private CoreClaim(FileLock lock, long number) {
    this.lock = lock;
    this.number = number;
  }

  /** Machines may share {@code folder}, so each has a file of its own there. */
  static synchronized CoreClaim take(Path folder) {
    return Io.get(
        "choose a core through " + folder,
        () -> {
          String host = Files.readString(Path.of("/proc/sys/kernel/hostname")).strip();
          Path file = folder.resolve("cores-" + host + ".lock");
          if (!OPEN.containsKey(file)) {
            OPEN.put(
                file, FileChannel.open(file, StandardOpenOption.CREATE, StandardOpenOption.WRITE));
          }
          FileLock lock = lowestFree(requireNonNull(OPEN.get(file)));
          // Containers share the cores but not the file, so each starts to count at another core.
          return new CoreClaim(lock, Math.floorMod(host.hashCode(), 1 << 16) + lock.position());
        });
  }

  private static FileLock lowestFree(FileChannel file) throws IOException {
    for (long position = 0; ; position++) {
      try {
        FileLock lock = file.tryLock(position, 1, false);
        if (lock != null) {
          return lock;
        }
      } catch (OverlappingFileLockException _) {
        // Another emulator of this process has it.
      }
    }
  }

  long number() {
    return number;
  }

  @Override
  public void close() {
    Io.run("give up a core", lock::release);
  }
}
