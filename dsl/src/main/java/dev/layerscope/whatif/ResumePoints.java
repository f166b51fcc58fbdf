package dev.layerscope.whatif;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Iterables;
import dev.layerscope.compare.walk.Operators;
import dev.layerscope.graph.Graph;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.OpKind;
import dev.layerscope.graph.Operand;
import dev.layerscope.graph.Value;
import dev.layerscope.worker.Torch.Handle;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;

/**
 * F's values at some nodes, for one sample. A what-if that changes nothing before such a node
 * starts there, and so spares the work up to it.
 */
final class ResumePoints {
  private static final int POINTS = 16;

  /** The values that the nodes from {@code position} on read, and the results before it. */
  record Point(int position, Map<String, Handle> values) {
    static final Point START = new Point(0, Map.of());
  }

  private final Operators operators;
  private final Network network;
  private final Set<String> results;
  private final Map<String, Handle> live = new HashMap<>();
  private final List<Point> points = new ArrayList<>(List.of(Point.START));
  private int position;
  private long room;

  /**
   * The points take at most {@code room} bytes. Each has those of {@code results} that come before
   * it.
   */
  ResumePoints(Operators operators, Set<String> results, long room) {
    this.operators = operators;
    this.network = operators.network();
    this.results = results;
    this.room = room;
  }

  /** Follows a pass of F, and is called after each node. */
  void record(Node node, Function<String, Handle> values) {
    Graph graph = network.graph();
    node.outputs().forEach(value -> live.put(value.name(), values.apply(value.name())));
    graph.lastUsedBy(node).stream().filter(name -> !results.contains(name)).forEach(live::remove);
    if (++position % Math.ceilDiv(graph.nodes().size(), POINTS) == 0) {
      long bytes = live.keySet().stream().mapToLong(name -> network.type(name).bytes()).sum();
      if (bytes <= room) {
        room -= bytes;
        live.values().forEach(operators.torch()::keep);
        points.add(new Point(position, Map.copyOf(live)));
      }
    }
  }

  /** The last point before anything that the edits change. */
  Point before(GraphEdits edits) {
    Set<String> rounding = edits.operands().keySet().stream().map(Operand::node).collect(toSet());
    int first =
        Iterables.indexOf(
            network.graph().nodes(),
            node ->
                rounding.contains(node.name())
                    || node.is(OpKind.WITH_A_POLE) // Any what-if saturates these, and F does not.
                    || node.inputs().stream().anyMatch(edits.tensors()::containsKey)
                    || node.outputs().stream()
                        .map(Value::name)
                        .anyMatch(edits.tensors()::containsKey));
    return points.reversed().stream()
        .filter(point -> first < 0 || point.position() <= first)
        .findFirst()
        .orElseThrow();
  }
}
