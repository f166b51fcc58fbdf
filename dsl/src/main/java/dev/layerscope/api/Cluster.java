package dev.layerscope.api;

import dev.layerscope.options.Expressions;
import java.util.List;
import java.util.stream.Stream;

/** A Spark cluster, whose executors do a call's work in place of this machine's cores. */
public final class Cluster {
  private final String master;
  private final List<String> options;

  private Cluster(String master, List<String> options) {
    this.master = master;
    this.options = List.copyOf(options);
  }

  /** The cluster of a master's URL, with further options for {@code spark-submit}. */
  public static Cluster of(String master, List<String> options) {
    if (!master.matches("local(\\[(\\*|[1-9]\\d*)(, ?\\d+)?])?|yarn|(spark|k8s)://\\S+")) {
      throw new LayerscopeException(
          "'%s' is no master of Spark. Give spark://HOST:7077, yarn, k8s://URL, or local[N] for N cores of this machine."
              .formatted(master));
    }
    return new Cluster(master, options);
  }

  public String master() {
    return master;
  }

  public List<String> options() {
    return options;
  }

  @Override
  public String toString() {
    return Expressions.call("spark", Stream.concat(Stream.of(master), options.stream()).toArray());
  }
}
