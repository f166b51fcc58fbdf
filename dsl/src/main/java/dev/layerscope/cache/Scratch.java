package dev.layerscope.cache;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.io.Io;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/**
 * This process's temporary files. They go when it ends; if it is killed, the next process sweeps
 * them, having found their lock free.
 */
public final class Scratch {
  private static final String LOCK = "lock";
  // Time enough for a new folder's owner to take its lock.
  private static final Duration GRACE = Duration.ofMinutes(1);
  // One a parent: opening and closing our own lock file a second time would release the lock.
  private static final Map<Path, Scratch> OPEN = new ConcurrentHashMap<>();

  /** A temporary folder. Closing it deletes what is still in it. */
  public record Folder(Path path) implements AutoCloseable {
    @Override
    public void close() {
      Io.deleteQuietly(path);
    }
  }

  private final Path root;
  private final FileLock lock;
  private final AtomicLong folders = new AtomicLong();

  private Scratch(Path parent) throws IOException {
    Files.createDirectories(parent);
    Io.list(parent).forEach(Scratch::sweepIfAbandoned);
    root = Files.createTempDirectory(parent, "process-");
    lock =
        FileChannel.open(root.resolve(LOCK), StandardOpenOption.CREATE, StandardOpenOption.WRITE)
            .lock();
    Runtime.getRuntime().addShutdownHook(new Thread(this::delete));
  }

  static Scratch under(Path parent) {
    return OPEN.computeIfAbsent(
        parent.toAbsolutePath().normalize(),
        path -> Io.get("create a folder in " + path, () -> new Scratch(path)));
  }

  Folder newFolder() {
    Path path = root.resolve(Long.toString(folders.incrementAndGet()));
    return new Folder(Io.get("create " + path, () -> Files.createDirectories(path)));
  }

  private void delete() {
    Io.deleteQuietly(root);
    Io.run("unlock " + root, lock.channel()::close);
  }

  @CanIgnoreReturnValue
  private static boolean sweepIfAbandoned(Path folder) {
    if (folder.toFile().lastModified() > Instant.now().minus(GRACE).toEpochMilli()) {
      return false;
    }
    try (var channel =
        FileChannel.open(
            folder.resolve(LOCK), StandardOpenOption.CREATE, StandardOpenOption.WRITE)) {
      return channel.tryLock() != null && Io.deleteQuietly(folder);
    } catch (IOException e) {
      return false; // Another user's, or another process swept it first.
    }
  }
}
