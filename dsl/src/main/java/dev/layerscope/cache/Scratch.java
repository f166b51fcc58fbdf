package dev.layerscope.cache;

import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.io.Cancellation;
import dev.layerscope.io.Io;
import dev.layerscope.io.process.Child;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.channels.OverlappingFileLockException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * This process's temporary files, and its list of the cache entries that it holds. They go when it
 * ends; if it is killed, the next process sweeps them, having found their lock free.
 */
public final class Scratch {
  private static final String LOCK = "lock";
  private static final String HELD = "held";
  private static final String PREFIX = "process-";
  // One for each parent, since opening and closing the lock file again would release the lock.
  private static final Map<Path, Scratch> OPEN = new ConcurrentHashMap<>();

  /** A temporary folder. Closing it deletes what is still in it. */
  public record Folder(Path path) implements AutoCloseable {
    @Override
    public void close() {
      Io.deleteQuietly(path);
    }
  }

  private final Path parent;
  private final AtomicLong folders = new AtomicLong();
  private final Set<String> held = ConcurrentHashMap.newKeySet();
  private volatile @Nullable Own own;
  private volatile boolean ended;

  private record Own(Path root, FileLock lock) {}

  private Scratch(Path parent) {
    this.parent = parent;
    // Child adds a shutdown hook when it loads, which is forbidden once the hooks are running.
    Child.load();
    Runtime.getRuntime().addShutdownHook(new Thread(this::delete));
  }

  static Scratch under(Path parent) {
    Scratch scratch = OPEN.computeIfAbsent(parent.toAbsolutePath().normalize(), Scratch::new);
    scratch.root();
    return scratch;
  }

  /** This process's folder. It is made again if a user has emptied the cache. */
  @CanIgnoreReturnValue
  private synchronized Path root() {
    if (own != null && Files.exists(own.root().resolve(LOCK))) {
      return own.root();
    }
    if (ended) {
      throw Cancellation.exception();
    }
    own = exclusively(this::createOwn);
    held.clear();
    return own.root();
  }

  /** Deletes the folders of dead processes, and makes a locked one for this process. */
  private Own createOwn() throws IOException {
    others().stream().filter(folder -> !isLive(folder)).forEach(Io::deleteQuietly);
    Path root = Files.createTempDirectory(parent, PREFIX);
    return new Own(root, FileChannel.open(root.resolve(LOCK), CREATE, WRITE).lock());
  }

  /** Does {@code work} while no other process takes a hold, lets one go or evicts. */
  @CanIgnoreReturnValue
  synchronized <T> T exclusively(Io.Source<T> work) {
    return Io.get(
        "write to the cache at " + parent.getParent(),
        () -> {
          Files.createDirectories(parent);
          try (var channel = FileChannel.open(parent.resolve(LOCK), CREATE, WRITE);
              var _ = channel.lock()) {
            return work.get();
          }
        });
  }

  Folder newFolder() {
    Path path = root().resolve(Long.toString(folders.incrementAndGet()));
    return new Folder(Io.get("create " + path, () -> Files.createDirectories(path)));
  }

  /** Keeps an entry from being evicted for as long as this process lives. */
  void hold(String entry) {
    Path list = root().resolve(HELD);
    if (!held.contains(entry)) {
      exclusively(() -> Files.writeString(list, "\n" + entry + "\n", CREATE, APPEND));
      held.add(entry);
    }
  }

  /** The entries that any live process holds. Call it {@link #exclusively}. */
  Set<String> heldByAny() throws IOException {
    var all = new HashSet<String>();
    for (Path folder : Io.list(parent)) {
      if (Files.exists(folder.resolve(HELD)) && (isOwn(folder) || isLive(folder))) {
        all.addAll(Files.readAllLines(folder.resolve(HELD), StandardCharsets.ISO_8859_1));
      }
    }
    return all;
  }

  private boolean isOwn(Path folder) {
    Own now = own;
    return now != null && folder.equals(now.root());
  }

  private List<Path> others() throws IOException {
    return Io.list(parent).stream()
        .filter(folder -> folder.getFileName().toString().startsWith(PREFIX) && !isOwn(folder))
        .toList();
  }

  private static boolean isLive(Path folder) {
    try (var channel = FileChannel.open(folder.resolve(LOCK), WRITE)) {
      return channel.tryLock() == null;
    } catch (NoSuchFileException e) {
      return false;
    } catch (IOException | OverlappingFileLockException e) {
      return true; // Another user's, or this process's under another path.
    }
  }

  /** Ends the child processes first, since they write into the folder. */
  private void delete() {
    ended = true;
    Child.endAll();
    Own last = own;
    if (last != null) {
      // Under another name, so that a thread which is still at work cannot add to it.
      Path moved = last.root().resolveSibling(last.root().getFileName() + "-ended");
      Io.deleteQuietly(last.root().toFile().renameTo(moved.toFile()) ? moved : last.root());
      Io.run("unlock " + last.root(), last.lock().channel()::close);
    }
  }
}
