package dev.layerscope.cli;

import dev.layerscope.api.Cluster;
import dev.layerscope.api.LayerscopeException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that send the work to a cluster. */
final class SparkOptions {
  @Option(
      names = "--spark",
      paramLabel = "MASTER",
      description = "Run on Spark: spark://HOST:7077, yarn, k8s://URL or local[N].")
  @Nullable String master;

  @Option(
      names = "--spark-option",
      paramLabel = "WORD",
      description = "A further word for spark-submit: --spark-option=--num-executors=100.")
  List<String> options = new ArrayList<>();

  Optional<Cluster> cluster() {
    if (master == null && !options.isEmpty()) {
      throw new LayerscopeException(
          "--spark-option is for a cluster, and none is named. Add --spark MASTER.");
    }
    return Optional.ofNullable(master).map(url -> Cluster.of(url, options));
  }
}
