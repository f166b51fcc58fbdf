package dev.layerscope.cache;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.io.Cancellation;
import dev.layerscope.io.Io;
import dev.layerscope.io.Json;
import dev.layerscope.text.Numbers;
import java.io.File;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Folders named for the content of what made them. An entry appears whole or not at all, and its
 * files are checked against their checksums before use, so processes may share a cache. An entry is
 * not evicted while any process has {@link Holds} on it.
 */
public final class Cache {
  public static final long DEFAULT_LIMIT = 20_000_000_000L;

  public static final String MANIFEST = "manifest.json";

  // Eviction scans the whole cache, so it waits until 1/SLACK of the limit has been added.
  private static final int SLACK = 100;

  /** A finished folder, and the SHA-256 of each file in it. */
  public record Entry(Path folder, Map<String, String> checksums) {
    public Path file(String name) {
      return folder.resolve(name);
    }

    public String checksum(String name) {
      return requireNonNull(checksums.get(name), name);
    }
  }

  private final Path root;
  private final Scratch scratch;
  private final Eviction eviction;
  private final long limit;
  private final AtomicLong added;
  private final @Nullable Holds throwaway;

  public Cache(Path root) {
    this(root, DEFAULT_LIMIT);
  }

  /** {@code limit} is in bytes. */
  public Cache(Path root, long limit) {
    this.root = root;
    this.limit = limit;
    scratch = Scratch.under(root.resolve("scratch"));
    eviction = new Eviction(root, scratch);
    added = new AtomicLong(limit);
    throwaway = null;
  }

  private Cache(Cache shared, Scratch.Folder folder) {
    root = folder.path();
    limit = shared.limit;
    scratch = shared.scratch;
    eviction = shared.eviction;
    added = shared.added;
    throwaway = Holds.ownedBy(this, folder::close);
  }

  /** An empty cache, which is deleted once it is unreachable and nothing holds an entry of it. */
  public Cache throwaway() {
    return new Cache(this, newFolder());
  }

  /** A folder that {@code fill} writes, and that then stays while the current work's holds do. */
  public <T> T inHeldFolder(Function<Path, T> fill) {
    Scratch.Folder folder = newFolder();
    Holds.take(folder, () -> {}, folder::close);
    T result = fill.apply(folder.path());
    trimAfterAdding(Eviction.bytes(folder.path().toFile()));
    return result;
  }

  /** A folder to work in, or to fill and then publish. */
  public Scratch.Folder newFolder() {
    return scratch.newFolder();
  }

  /** Fails early unless the disk has {@code bytes} free, after evicting old entries if need be. */
  public void requireRoom(long bytes, String doing) {
    if (freeBytes() < bytes) {
      eviction.free(bytes - freeBytes());
    }
    if (freeBytes() < bytes) {
      String free = Numbers.megabytes(freeBytes());
      throw new LayerscopeException(
          "Cannot %s: that needs about %s of disk, and %s has %s free. Free some space, or set LAYERSCOPE_CACHE to a folder on a larger disk."
              .formatted(doing, Numbers.megabytes(bytes), eviction.root(), free));
    }
  }

  private long freeBytes() {
    return Io.get(
        "measure the disk of " + root, () -> Files.getFileStore(eviction.root()).getUsableSpace());
  }

  /** The entry, which {@code fill} makes if it is absent or damaged. */
  public Entry get(String kind, String key, Consumer<Path> fill) {
    Optional<Entry> found = find(kind, key);
    if (found.isPresent()) {
      return found.get();
    }
    try (Scratch.Folder draft = newFolder()) {
      fill.accept(draft.path());
      return publish(kind, key, draft);
    }
  }

  /** The entry, if it is there and whole. A damaged one is removed. */
  public Optional<Entry> find(String kind, String key) {
    Path folder = root.resolve(kind).resolve(key);
    if (!Files.exists(folder)) {
      return Optional.empty();
    }
    hold(kind, key);
    Optional<Entry> entry = whole(folder);
    if (entry.isPresent()) {
      var _ = folder.toFile().setLastModified(System.currentTimeMillis());
    } else {
      // Another process may have put a whole one there meanwhile, and be using it.
      try (Scratch.Folder bin = newFolder()) {
        File discarded = bin.path().resolve(key).toFile();
        scratch.exclusively(() -> whole(folder).isEmpty() && folder.toFile().renameTo(discarded));
      }
    }
    return entry;
  }

  /** Puts a file of one entry into the draft of another, with no copy. */
  public static void link(Path file, Path draft) {
    Io.get("link " + file, () -> Files.createLink(draft, file));
  }

  /** Whether the entry that has {@code file} is still there and whole. */
  public static boolean isWhole(Path file) {
    Path folder = Files.isDirectory(file) ? file : requireNonNull(file.getParent());
    return Files.exists(file) && whole(folder).isPresent();
  }

  private static Optional<Entry> whole(Path folder) {
    try {
      Map<String, String> found = checksums(folder);
      String manifest = Files.readString(folder.resolve(MANIFEST));
      boolean matches = manifest.equals(Json.MAPPER.writeValueAsString(found));
      return matches ? Optional.of(new Entry(folder, found)) : Optional.empty();
    } catch (IOException e) {
      Cancellation.check(); // Any other failure to read is damage.
      return Optional.empty();
    }
  }

  /**
   * Removes an entry that a later one has made needless. Its kind must be one that readers load at
   * once and can do without.
   */
  public void remove(String kind, String key) {
    try (Scratch.Folder bin = newFolder()) {
      var _ = root.resolve(kind).resolve(key).toFile().renameTo(bin.path().resolve(key).toFile());
    }
  }

  /** Moves {@code draft} into the cache. If the entry is there already, that one stays. */
  @CanIgnoreReturnValue
  public Entry publish(String kind, String key, Scratch.Folder draft) {
    return find(kind, key)
        .orElseGet(
            () -> Io.get("write to the cache at " + root, () -> move(kind, key, draft.path())));
  }

  private Entry move(String kind, String key, Path draft) throws IOException {
    Path folder = root.resolve(kind).resolve(key);
    Map<String, String> checksums = checksums(draft);
    long bytes =
        checksums.keySet().stream().mapToLong(name -> draft.resolve(name).toFile().length()).sum();
    Json.write(draft.resolve(MANIFEST), checksums);
    Files.createDirectories(root.resolve(kind));
    hold(kind, key);
    try {
      Files.move(draft, folder, StandardCopyOption.ATOMIC_MOVE);
    } catch (FileSystemException lostRace) {
      return find(kind, key).orElseThrow(() -> lostRace);
    }
    trimAfterAdding(bytes);
    return new Entry(folder, checksums);
  }

  private void trimAfterAdding(long bytes) {
    if (added.addAndGet(bytes) >= limit / SLACK) {
      added.set(0);
      eviction.trimTo(limit);
    }
  }

  private void hold(String kind, String key) {
    if (throwaway != null) {
      throwaway.share();
      return;
    }
    String entry = kind + "/" + key;
    Holds.take(root.resolve(entry), () -> scratch.hold(entry), () -> scratch.release(entry));
  }

  private static Map<String, String> checksums(Path folder) throws IOException {
    var checksums = new TreeMap<String, String>();
    for (Path file : Io.list(folder)) {
      String name = file.getFileName().toString();
      if (!name.equals(MANIFEST)) {
        checksums.put(name, Checksums.of(file));
      }
    }
    return checksums;
  }
}
