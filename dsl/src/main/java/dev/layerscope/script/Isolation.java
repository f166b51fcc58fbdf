package dev.layerscope.script;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.compare.walk.DeviceReplay;
import dev.layerscope.compare.walk.GraphEvaluator;
import dev.layerscope.compare.walk.MatchedDump;
import dev.layerscope.compare.walk.Operators;
import dev.layerscope.graph.Constant;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.OneOp;
import dev.layerscope.graph.OpKind;
import dev.layerscope.graph.Sample;
import dev.layerscope.worker.Torch;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Cuts one operator out of a run. */
public final class Isolation {
  private Isolation() {}

  /** Cuts out the named node or, for an input or a boundary, the delegated operator beside it. */
  public static OneOp of(
      Torch torch, Network network, String name, Sample sample, MatchedDump dump) {
    Node named = network.graph().node(name).orElseThrow();
    Node node = isOperator(named) ? named : operatorBeside(network, named);
    List<Node> chain = withProducers(network, node);
    var operators = new Operators(torch, network);
    var evaluator = new DeviceReplay(operators, sample, dump);
    var cut = new ArrayList<OneOp>();
    GraphEvaluator.walk(
        operators,
        List.of(evaluator),
        reached -> {
          if (chain.contains(reached)) {
            Optional<OneOp> producer = Optional.ofNullable(Iterables.getLast(cut, null));
            cut.add(cut(operators, evaluator, reached, producer));
          }
          return !reached.equals(node);
        });
    return cut.getLast();
  }

  private static Node operatorBeside(Network network, Node node) {
    Optional<Node> found =
        network.delegatedNeighbours(node).stream()
            .flatMap(
                near ->
                    isOperator(near) ? Stream.of(near) : network.delegatedNeighbours(near).stream())
            .filter(Isolation::isOperator)
            .findFirst();
    if (found.isEmpty()) {
      throw new LayerscopeException(
          "Cannot reproduce %s with one operator: no delegated one reads or writes it. Send the whole model, from writeScript(file)."
              .formatted(node.name()));
    }
    return found.get();
  }

  private static boolean isOperator(Node node) {
    return node.kind() == Node.Kind.OPERATOR;
  }

  /**
   * A node, preceded by the nodes of its partition that produce its first operand, back to the
   * first that does more than move data.
   */
  private static List<Node> withProducers(Network network, Node node) {
    var chain = new ArrayList<>(List.of(node));
    while (chain.size() == 1 || chain.getFirst().moves()) {
      Optional<Node> producer =
          chain.getFirst().inputs().stream()
              .limit(1)
              .filter(network.graph()::computes)
              .map(network.graph()::producer)
              .filter(found -> isOperator(found) && !found.several() && !found.inputs().isEmpty())
              .filter(found -> network.together(found, node))
              .findAny();
      if (producer.isEmpty()) {
        break;
      }
      chain.addFirst(producer.get());
    }
    return chain;
  }

  private static OneOp cut(
      Operators operators, DeviceReplay evaluator, Node node, Optional<OneOp> producer) {
    Network network = operators.network();
    Torch torch = operators.torch();
    var operands = new ArrayList<OneOp.Argument>();
    for (int slot = 0; slot < node.inputs().size(); slot++) {
      String input = node.inputs().get(slot);
      if (network.graph().computes(input)) {
        Torch.Reading reading =
            torch.read(operators.cast(evaluator.operand(node, slot), network.type(input).dtype()));
        torch.flush();
        operands.add(
            new OneOp.Computed(
                reading.require(input).copy(),
                network.encoding(node, slot),
                slot == 0 ? producer : Optional.empty()));
      } else {
        operands.add(constant(network, input));
      }
    }
    return new OneOp(
        node.call(),
        operands,
        Lists.transform(
            node.outputs(), value -> new OneOp.Result(value.index(), network.encoding(value))),
        node.several());
  }

  private static OneOp.Argument constant(Network network, String name) {
    return switch (requireNonNull(network.constants().get(name))) {
      case Constant.Stored stored -> new OneOp.Stored(stored.tensor());
      // A cast of zero points, which lowering added and will add again.
      case Constant.Derived derived
          when derived.original() == null && derived.node().is(OpKind.CAST) ->
          constant(network, derived.node().inputs().getFirst());
      case Constant.Derived derived ->
          new OneOp.Derived(
              derived.node().call(),
              Lists.transform(derived.node().inputs(), input -> constant(network, input)));
    };
  }
}
