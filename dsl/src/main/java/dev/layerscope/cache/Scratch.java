package dev.layerscope.cache;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.io.Cancellation;
import dev.layerscope.io.Io;
import dev.layerscope.io.process.Child;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * This process's temporary files, and a marker for each cache entry that it holds. They go when it
 * ends; if it is killed, the next process sweeps them, having found their lock free.
 */
public final class Scratch {
  private static final String LOCK = "lock";
  private static final String HELD = "holds";
  // The cache may be among a user's files, so a folder without this file is never deleted.
  private static final String MARK = "made-by-layerscope";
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
  private final Multiset<String> held = HashMultiset.create();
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
    return own.root();
  }

  /** Deletes the folders of dead processes, and makes a locked one for this process. */
  private Own createOwn() throws IOException {
    others().stream().filter(folder -> !isLive(folder)).forEach(Scratch::deleteMarked);
    Path root = Files.createTempDirectory(parent, PREFIX);
    Files.createFile(root.resolve(MARK));
    Files.createDirectory(root.resolve(HELD));
    return new Own(root, FileChannel.open(root.resolve(LOCK), CREATE, WRITE).lock());
  }

  /** Does {@code work} while no other process takes a hold or evicts. */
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

  /** Keeps an entry, such as {@code kind/key}, from being evicted until it is released. */
  synchronized void hold(String entry) {
    Path marker = marker(root(), entry);
    if (!Files.exists(marker)) {
      exclusively(() -> Files.createFile(marker));
    }
    held.add(entry);
  }

  synchronized void release(String entry) {
    Own now = own;
    if (held.remove(entry, 1) == 1 && now != null) {
      Io.deleteQuietly(marker(now.root(), entry));
    }
  }

  private static Path marker(Path root, String entry) {
    return root.resolve(HELD).resolve(entry.replace('/', '.'));
  }

  /** Tells whether any live process holds an entry. Use it {@link #exclusively}. */
  Predicate<String> heldByAny() throws IOException {
    List<Path> live = marked().stream().filter(folder -> isOwn(folder) || isLive(folder)).toList();
    return entry -> live.stream().anyMatch(folder -> Files.exists(marker(folder, entry)));
  }

  /** The folders of all processes. */
  List<Path> marked() throws IOException {
    return Io.list(parent).stream().filter(folder -> Files.exists(folder.resolve(MARK))).toList();
  }

  private boolean isOwn(Path folder) {
    Own now = own;
    return now != null && folder.equals(now.root());
  }

  private List<Path> others() throws IOException {
    return marked().stream().filter(folder -> !isOwn(folder)).toList();
  }

  /** The mark goes last, so that another process can finish if this one is killed. */
  private static void deleteMarked(Path folder) {
    Stream.ofNullable(folder.toFile().listFiles())
        .flatMap(Stream::of)
        .filter(file -> !file.getName().equals(MARK))
        .forEach(file -> Io.deleteQuietly(file.toPath()));
    Io.deleteQuietly(folder);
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
      deleteMarked(last.root().toFile().renameTo(moved.toFile()) ? moved : last.root());
      Io.run("unlock " + last.root(), last.lock().channel()::close);
    }
  }
}
