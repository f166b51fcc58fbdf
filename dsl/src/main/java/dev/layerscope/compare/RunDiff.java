package dev.layerscope.compare;

import dev.layerscope.api.Side;
import dev.layerscope.compare.stats.Moments;
import dev.layerscope.compare.walk.HostEvaluator;
import dev.layerscope.compare.walk.LiveValues;
import dev.layerscope.compare.walk.MatchedDump;
import dev.layerscope.compare.walk.Operators;
import dev.layerscope.graph.Graph;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.Value;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.worker.Torch;
import dev.layerscope.worker.Torch.Handle;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Compares the tensors of two runs of one sample, whose graphs may differ. */
public final class RunDiff {
  /** One of the runs: D if it has a dump, or else Q. */
  public record Run(Network network, Settings settings, @Nullable MatchedDump dump) {}

  /** A tensor that both runs have. {@code sqnr} is the second run's against the first's, in dB. */
  public record Row(String layer, String otherLayer, String module, String op, double sqnr) {}

  private RunDiff() {}

  /** The rows in the first run's order. */
  public static List<Row> of(Torch torch, Sample sample, Run one, Run other) {
    Graph graph = one.network().graph();
    Graph otherGraph = other.network().graph();
    boolean stamped = hasAtenNodes(graph) && hasAtenNodes(otherGraph);
    Map<String, Value> otherValues = identities(otherGraph, stamped);
    Function<Value, Optional<Handle>> tensors = tensors(torch, sample, one);
    Function<Value, Optional<Handle>> otherTensors = tensors(torch, sample, other);
    var rows = new ArrayList<Row>();
    for (var identity : identities(graph, stamped).entrySet()) {
      Value value = identity.getValue();
      Value match = otherValues.get(identity.getKey());
      if (match == null) {
        continue;
      }
      List<Torch.Reading> both =
          Stream.of(tensors.apply(value), otherTensors.apply(match))
              .flatMap(Optional::stream)
              .map(torch::read)
              .toList();
      torch.sweep();
      torch.flush();
      if (both.size() == 2) {
        Node node = graph.producer(value.name());
        String otherLayer = otherGraph.layerName(match.name());
        Tensor first = both.getFirst().require(value.name());
        double sqnr = Moments.of(first, both.getLast().require(match.name())).sqnr();
        rows.add(
            new Row(node.layerName(value), otherLayer, node.origin().module(), node.op(), sqnr));
      }
    }
    return rows;
  }

  private static boolean hasAtenNodes(Graph graph) {
    return graph.nodes().stream().anyMatch(node -> !node.origin().atenNode().isEmpty());
  }

  /**
   * Edge names shift when a recipe adds nodes. The ATen node, the operator and the shape do not. An
   * ETRecord has no ATen nodes, and then the order decides.
   */
  private static Map<String, Value> identities(Graph graph, boolean stamped) {
    var identities = new LinkedHashMap<String, Value>();
    var counts = new HashMap<String, Integer>();
    for (Node node : graph.nodes()) {
      for (Value value : node.kind() == Node.Kind.BOUNDARY ? List.<Value>of() : node.outputs()) {
        String atenNode = stamped ? node.origin().atenNode() : "";
        String kind = List.of(atenNode, node.op(), value.index(), value.type().shape()).toString();
        identities.put(kind + counts.merge(kind, 1, Integer::sum), value);
      }
    }
    return identities;
  }

  private static Function<Value, Optional<Handle>> tensors(Torch torch, Sample sample, Run run) {
    var operators = new Operators(torch, run.network());
    MatchedDump dump = run.dump();
    if (dump != null) {
      return value -> dump.decode(operators, value);
    }
    var evaluator =
        new HostEvaluator(operators, sample, Side.QUANTIZED, run.settings().foldsRelu());
    var kept = new LiveValues(torch);
    evaluator.walk(
        node ->
            node.outputs().forEach(value -> kept.put(value.name(), evaluator.get(value.name()))));
    return value -> kept.find(value.name());
  }
}
