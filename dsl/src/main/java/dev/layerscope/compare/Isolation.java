package dev.layerscope.compare;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Lists;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.graph.Constant;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Sample;
import dev.layerscope.toolchain.OneOp;
import dev.layerscope.toolchain.Torch;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Cuts one operator out of a run. */
public final class Isolation {
  private Isolation() {}

  /** A node; or, for an input or a boundary, the delegated node beside it. */
  public static OneOp of(
      Torch torch, Network network, String name, Sample sample, MatchedDump dump) {
    Node named = network.graph().node(name).orElseThrow();
    Node node =
        named.kind() == Node.Kind.OPERATOR
            ? named
            : network.delegatedNeighbours(named).stream()
                .flatMap(
                    near ->
                        near.kind() == Node.Kind.OPERATOR
                            ? Stream.of(near)
                            : network.delegatedNeighbours(near).stream())
                .filter(near -> near.kind() == Node.Kind.OPERATOR)
                .findFirst()
                .orElseThrow(
                    () ->
                        new LayerscopeException(
                            "Cannot reproduce "
                                + name
                                + " with one operator: no delegated one reads or writes it. Send the whole model, from writeScript(file)."));
    var operators = new Operators(torch, network);
    var lane = new DeviceLane(operators, sample, dump);
    var operands = new ArrayList<OneOp.Argument>();
    Lane.walk(
        operators,
        List.of(lane),
        reached -> {
          for (int slot = 0; reached.equals(node) && slot < node.inputs().size(); slot++) {
            String input = node.inputs().get(slot);
            if (network.graph().computes(input)) {
              Torch.Reading reading =
                  torch.read(operators.cast(lane.operand(node, slot), network.type(input).dtype()));
              torch.flush();
              operands.add(
                  new OneOp.Computed(reading.require(input).copy(), network.encoding(node, slot)));
            } else {
              operands.add(constant(network, input));
            }
          }
          return !reached.equals(node);
        });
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
          when derived.original() == null && derived.node().op().equals("_to_copy") ->
          constant(network, derived.node().inputs().getFirst());
      case Constant.Derived derived ->
          new OneOp.Derived(
              derived.node().call(),
              Lists.transform(derived.node().inputs(), input -> constant(network, input)));
    };
  }
}
