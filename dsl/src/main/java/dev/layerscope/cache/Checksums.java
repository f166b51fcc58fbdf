package dev.layerscope.cache;

import static java.util.Objects.requireNonNull;

import dev.layerscope.io.Digest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** The SHA-256 of files. A file is hashed again only if it has been written since. */
public final class Checksums {
  // A second write within one tick of the file system's clock would not show.
  private static final Duration COARSE_TICK = Duration.ofSeconds(2);
  private static final Duration FINE_TICK = Duration.ofMillis(50);

  private static final Map<Map<String, Object>, String> KNOWN = new ConcurrentHashMap<>();

  private Checksums() {}

  /** Detects a change by the file's ctime, which no program can set back. */
  public static String of(Path file) throws IOException {
    Map<String, Object> status = Files.readAttributes(file, "unix:dev,ino,size,ctime");
    String sum = KNOWN.get(status);
    if (sum == null) {
      Instant changed = ((FileTime) requireNonNull(status.get("ctime"))).toInstant();
      boolean fine = !changed.equals(changed.truncatedTo(ChronoUnit.MILLIS));
      boolean settled = changed.plus(fine ? FINE_TICK : COARSE_TICK).isBefore(Instant.now());
      sum = Digest.ofFile(file);
      if (settled) {
        KNOWN.put(status, sum);
      }
    }
    return sum;
  }
}
