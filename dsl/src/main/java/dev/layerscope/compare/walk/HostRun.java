package dev.layerscope.compare.walk;

import dev.layerscope.api.Side;
import dev.layerscope.api.Stage;
import dev.layerscope.graph.Graph;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.Snapshot;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.graph.Value;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.worker.Torch;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.OptionalInt;
import java.util.function.Function;

/** Runs a network on the host as PyTorch would run its model, with no ReLU folded. */
public final class HostRun {
  private final Operators operators;
  private final Graph graph;

  public HostRun(Torch torch, Network network) {
    operators = Operators.converted(torch, network);
    graph = network.graph();
  }

  /** What a side returns for a sample. */
  public List<Tensor> outputs(Sample sample, Side side) {
    var found = new HashMap<String, Tensor>();
    var evaluator = new HostEvaluator(operators, sample, side, false);
    evaluator.walk(
        node -> {
          for (Value value : node.outputs()) {
            if (graph.outputs().contains(value.name())) {
              found.put(value.name(), fetch(evaluator, value.name()));
            }
          }
        });
    return graph.outputs().stream()
        .map(name -> found.computeIfAbsent(name, constant -> fetch(evaluator, constant)))
        .toList();
  }

  /** Every result of F, written into {@code file}. */
  public Snapshot snapshot(Stage stage, Sample sample, Path file) {
    var results = new ArrayList<Snapshot.Result>();
    var stored = new HashMap<String, StoredTensor>();
    var evaluator = new HostEvaluator(operators, sample, Side.FLOAT, false);
    Function<String, StoredTensor> store =
        name ->
            stored.computeIfAbsent(name, _ -> StoredTensor.append(fetch(evaluator, name), file));
    evaluator.walk(
        node -> {
          List<StoredTensor> tensors = node.outputs().stream().map(Value::name).map(store).toList();
          if (node.kind() == Node.Kind.OPERATOR || node.kind() == Node.Kind.BOUNDARY) {
            List<String> inputs = producers(node.inputs());
            results.add(
                new Snapshot.Result(
                    node.name(), node.op(), OptionalInt.empty(), node.origin(), inputs, tensors));
          }
        });
    List<StoredTensor> outputs = graph.outputs().stream().map(store).toList();
    return new Snapshot(stage, results, producers(graph.outputs()), outputs);
  }

  private List<String> producers(List<String> values) {
    return values.stream()
        .filter(graph::computes)
        .map(value -> graph.producer(value).name())
        .toList();
  }

  private Tensor fetch(HostEvaluator evaluator, String name) {
    return operators.fetch(evaluator.get(name), name);
  }
}
