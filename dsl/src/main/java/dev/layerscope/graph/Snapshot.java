package dev.layerscope.graph;

import dev.layerscope.api.Stage;
import java.util.List;
import java.util.OptionalInt;

/**
 * Every result of a model at one stage, for one sample.
 *
 * @param results those of its nodes, in the order of execution
 * @param returned the names of the nodes that its outputs come from
 * @param outputs what the model returns
 */
public record Snapshot(
    Stage stage, List<Result> results, List<String> returned, List<StoredTensor> outputs) {
  /** A node, with its debug handle if it has one, the nodes that it reads, and its tensors. */
  public record Result(
      String name,
      String op,
      OptionalInt handle,
      Node.Origin origin,
      List<String> inputs,
      List<StoredTensor> tensors) {}
}
