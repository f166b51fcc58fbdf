package dev.layerscope.io;

import com.google.common.base.Suppliers;
import com.google.common.collect.Maps;
import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** The files of this library, in its jar or its folder of classes. */
public final class OwnCode {
  private static final Supplier<Map<String, byte[]>> FILES =
      Suppliers.memoize(() -> Io.get("read Layerscope's own jar", OwnCode::read));

  private static final Map<String, String> DIGESTS = new ConcurrentHashMap<>();

  private OwnCode() {}

  /** The files whose paths start with {@code prefix}, by path. */
  public static Map<String, byte[]> files(String prefix) {
    return Maps.filterKeys(FILES.get(), path -> path.startsWith(prefix));
  }

  /** Changes whenever one of {@link #files} does, so that a cache never outlives the code. */
  public static String digest(String prefix) {
    return DIGESTS.computeIfAbsent(prefix, _ -> Digest.of(files(prefix)));
  }

  /** The release, and the start of the digest of this build of it. */
  public static String version() {
    String build = Digest.of(digest("dev/layerscope/"), digest("layerscope_worker/"));
    return release() + "+" + build.substring(0, 8);
  }

  public static String release() {
    return Objects.requireNonNullElse(
        OwnCode.class.getPackage().getImplementationVersion(), "unreleased");
  }

  private static Map<String, byte[]> read() throws IOException {
    Path location;
    try {
      location = Path.of(OwnCode.class.getProtectionDomain().getCodeSource().getLocation().toURI());
    } catch (URISyntaxException e) {
      throw new IOException(e);
    }
    if (Files.isDirectory(location)) {
      return read(location);
    }
    try (FileSystem jar = FileSystems.newFileSystem(location)) {
      return read(jar.getPath("/"));
    }
  }

  private static Map<String, byte[]> read(Path root) throws IOException {
    var files = new TreeMap<String, byte[]>();
    try (Stream<Path> tree = Files.walk(root)) {
      for (Path file : tree.filter(Files::isRegularFile).toList()) {
        files.put(root.relativize(file).toString(), Files.readAllBytes(file));
      }
    }
    return files;
  }
}
