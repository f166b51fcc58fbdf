package dev.layerscope;

import com.google.common.collect.Lists;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.compare.StageDiff;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.Snapshot;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.text.Numbers;
import dev.layerscope.text.Suggestions;
import dev.layerscope.verify.StageCapture;
import dev.layerscope.view.StageViews;
import java.util.List;
import java.util.OptionalInt;
import java.util.function.Predicate;
import java.util.function.Supplier;
import tech.tablesaw.api.Table;

/** Every intermediate of a model at one stage, for one sample, as the host computes it in float. */
public final class Capture {
  private final String model;
  private final Sample sample;
  private final Snapshot snapshot;

  Capture(StageCapture captured) {
    model = captured.model();
    sample = captured.sample();
    snapshot = captured.snapshot();
  }

  /**
   * The debug handles, in order. Only EXPORTED and EDGE have any. Nodes that the edge graph has
   * lost share the handle 0.
   */
  public List<Integer> handles() {
    return snapshot.results().stream()
        .flatMapToInt(result -> result.handle().stream())
        .distinct()
        .sorted()
        .boxed()
        .toList();
  }

  /**
   * The tensors of the last node that has a handle, as ExecuTorch's IntermediateOutputCapturer
   * gives them.
   */
  public List<Tensor> get(int handle) {
    return last(
        result -> result.handle().equals(OptionalInt.of(handle)),
        () ->
            "handle %s. Those of handles() are: %s"
                .formatted(handle, Numbers.some(Lists.transform(handles(), String::valueOf))));
  }

  /** The tensors of a node, or at PYTORCH of a module's last call. */
  public List<Tensor> get(String node) {
    List<String> names = Lists.transform(snapshot.results(), Snapshot.Result::name);
    return last(
        result -> result.name().equals(node),
        () -> "node '%s'. The nearest are: %s".formatted(node, Suggestions.nearest(node, names)));
  }

  private List<Tensor> last(Predicate<Snapshot.Result> test, Supplier<String> missing) {
    for (Snapshot.Result result : snapshot.results().reversed()) {
      if (test.test(result)) {
        return result.tensors().stream().map(StoredTensor::read).toList();
      }
    }
    throw new LayerscopeException(
        "The stage %s has no %s.".formatted(snapshot.stage(), missing.get()));
  }

  /** A row for each node, with its handle, its origin and the types of its tensors. */
  public Table table() {
    return StageViews.table(model, snapshot);
  }

  /** The SQNR of each of a later stage's nodes against its counterpart here. */
  public Table diff(Capture later) {
    if (!sample.digest().equals(later.sample.digest())) {
      throw new LayerscopeException(
          "Cannot diff the captures: they are of other samples. Capture both stages of one model on one sample.");
    }
    return StageViews.table(
        snapshot.stage(), later.snapshot.stage(), StageDiff.of(snapshot, later.snapshot));
  }

  @Override
  public String toString() {
    return table().toString();
  }
}
