package dev.layerscope.spark;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;

/**
 * The files that running tasks need, by their digests. Each is broadcast once, and only an executor
 * that lacks it fetches it.
 */
final class SharedFiles {
  private final JavaSparkContext spark;
  private final Map<String, List<Broadcast<byte[]>>> pieces = new HashMap<>();
  private final Map<String, Integer> tasks = new HashMap<>();

  SharedFiles(JavaSparkContext spark) {
    this.spark = spark;
  }

  synchronized List<Broadcast<byte[]>> take(String digest, Path file) throws IOException {
    if (tasks.merge(digest, 1, Integer::sum) == 1) {
      var own = new ArrayList<Broadcast<byte[]>>();
      try (InputStream in = Files.newInputStream(file)) {
        for (long left = Files.size(file); left > 0; left -= Piece.BYTES) {
          own.add(spark.broadcast(in.readNBytes(Piece.BYTES)));
        }
      }
      pieces.put(digest, own);
    }
    return requireNonNull(pieces.get(digest));
  }

  synchronized void release(String digest) {
    if (tasks.merge(digest, -1, Integer::sum) == 0) {
      tasks.remove(digest);
      requireNonNull(pieces.remove(digest)).forEach(Broadcast::destroy);
    }
  }
}
