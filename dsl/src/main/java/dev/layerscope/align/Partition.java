package dev.layerscope.align;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.common.collect.Streams;
import dev.layerscope.graph.DumpLayout;
import dev.layerscope.graph.DumpLayout.Meaning;
import dev.layerscope.graph.DumpLayout.Role;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.OpKind;
import dev.layerscope.graph.Operand;
import dev.layerscope.graph.Value;
import dev.layerscope.tensor.Encoding;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SequencedMap;
import tools.jackson.databind.JsonNode;

/**
 * Ties the tensors of one delegated partition to the values of the edge graph.
 *
 * <p>Names cannot do that: preprocessing adds, fuses and renames nodes, and reuses the names of
 * other partitions. Nodes of the edge graph keep their debug handles, and the added ones are
 * understood from their neighbours.
 */
final class Partition {
  private final int index;
  private final EdgeGraph edge;
  private final List<FxNode> before;
  private final SequencedMap<String, FxNode> after = new LinkedHashMap<>();
  private final Map<String, FxNode> firstUsers = new HashMap<>();
  private final Map<String, String> inputValues = new HashMap<>();
  private final List<String> outputNodes;
  private final List<String> outputValues;

  Partition(int index, JsonNode described, EdgeGraph edge) {
    this.index = index;
    this.edge = edge;
    before = FxNode.list(described.path("before"));
    for (FxNode node : FxNode.list(described.path("after"))) {
      after.put(node.name(), node);
      node.inputs().forEach(input -> firstUsers.putIfAbsent(input, node));
    }
    for (FxNode node : before) {
      // Until preprocessing, a node reads in each slot what its node in the edge graph does.
      Node own = node.is("item") ? null : own(node).orElse(null);
      if (own != null) {
        Streams.forEachPair(node.inputs().stream(), own.inputs().stream(), inputValues::put);
      }
    }
    outputNodes = after.lastEntry().getValue().inputs();
    Map<String, FxNode> byName = Maps.uniqueIndex(before, FxNode::name);
    List<String> returned = before.getLast().inputs();
    outputValues =
        Lists.transform(returned, name -> ownValue(requireNonNull(byName.get(name))).orElse(""));
  }

  /** The nodes that went in, which includes those that preprocessing then fused away. */
  List<Node> members() {
    return before.stream().flatMap(node -> own(node).stream()).distinct().toList();
  }

  Map<DumpLayout.Key, Meaning> tensors() {
    var tensors = new HashMap<DumpLayout.Key, Meaning>();
    for (FxNode node : after.values()) {
      if (node.is("call_function")) {
        for (String name : node.deviceNames().values()) {
          tensors.putIfAbsent(new DumpLayout.Key(index, name), unused(node));
        }
      }
      if (isComputed(node) && !node.hasSeveralOutputs()) {
        key(node).ifPresent(key -> tensors.put(key, meaning(node)));
      }
    }
    return tensors;
  }

  /**
   * The value that each of QNN's operators computes or converts. In a profile, an operator has its
   * node's name.
   */
  Map<DumpLayout.Key, String> operators() {
    var operators = new HashMap<DumpLayout.Key, String>();
    for (FxNode node : after.values()) {
      if (node.is("call_function")) {
        String value = own(node).map(Node::result).orElseGet(() -> valueOf(node));
        if (edge.graph().computes(value)) {
          operators.put(new DumpLayout.Key(index, node.name()), value);
        }
      }
    }
    return operators;
  }

  /** The tensor behind each operand, unless a fusion gave the node another value to read. */
  Map<Operand, DumpLayout.Key> reads() {
    var reads = new HashMap<Operand, DumpLayout.Key>();
    forEachOperand(
        (operand, value, source) -> {
          if (isComputed(source) && valueOf(source).equals(value)) {
            key(source).ifPresent(key -> reads.put(operand, key));
          }
        });
    return reads;
  }

  Map<Operand, Encoding> requantized() {
    var requantized = new HashMap<Operand, Encoding>();
    forEachOperand(
        (operand, value, source) -> {
          Encoding encoding = source.encoding().orElse(null);
          if (encoding != null
              && edge.graph().value(value).isFloat()
              && !encoding.equals(edge.encodings().get(value))) {
            requantized.put(operand, encoding);
          }
        });
    return requantized;
  }

  private interface OperandVisitor {
    void visit(Operand operand, String value, FxNode source);
  }

  private void forEachOperand(OperandVisitor visitor) {
    for (FxNode node : after.values()) {
      Node own = node.is("item") ? null : own(node).orElse(null);
      for (int slot = 0;
          own != null && slot < Math.min(own.inputs().size(), node.inputs().size());
          slot++) {
        if (edge.graph().computes(own.inputs().get(slot))) {
          visitor.visit(new Operand(own.name(), slot), own.inputs().get(slot), input(node, slot));
        }
      }
    }
  }

  private static Meaning unused(FxNode node) {
    return new Meaning(node.name(), Role.UNUSED, null, List.of(), -1);
  }

  private Meaning meaning(FxNode node) {
    String value = valueOf(node);
    if (!edge.graph().computes(value)) {
      return unused(node);
    }
    int output = outputNodes.indexOf(node.name());
    int fromEnd = output < 0 ? -1 : outputNodes.size() - 1 - output;
    return new Meaning(value, role(node), encodingOf(node).orElse(null), axesOf(node), fromEnd);
  }

  private Role role(FxNode node) {
    if (own(node).isPresent()) {
      return Role.RESULT;
    }
    if (node.isQuantize() || node.isDequantize()) {
      return node.isQuantize() ? Role.QUANTIZE : Role.DEQUANTIZE;
    }
    return OpKind.is(node.op(), OpKind.PERMUTE) ? Role.PERMUTE : Role.CONVERT;
  }

  /** An added node holds the value that it reads, except a permute, which may absorb others. */
  private String valueOf(FxNode node) {
    if (own(node).isPresent()) {
      return ownValue(node).orElse("");
    }
    if (!isComputed(node) || node.inputs().isEmpty()) {
      return inputValues.getOrDefault(node.name(), "");
    }
    return role(node) == Role.PERMUTE ? expectedOf(node) : valueOf(input(node, 0));
  }

  /** The value that the consumer of an added node takes it for. */
  private String expectedOf(FxNode node) {
    FxNode user = firstUsers.get(node.name());
    if (user == null) {
      return "";
    }
    int slot = user.inputs().indexOf(node.name());
    if (user.is("output")) {
      return outputValues.get(slot);
    }
    return own(user)
        .map(consumer -> Iterables.get(consumer.inputs(), slot, ""))
        .orElseGet(() -> expectedOf(user));
  }

  private List<Integer> axesOf(FxNode node) {
    FxNode user = firstUsers.get(node.name());
    if (role(node) == Role.PERMUTE && user != null) {
      return user.axes();
    }
    return node.is("item") ? input(node, 0).axes() : node.axes();
  }

  private Optional<Encoding> encodingOf(FxNode node) {
    if (node.is("item")) {
      // QNN defines all outputs on the producer.
      return input(node, 0).encoding().or(node::encoding);
    }
    return node.isDequantize() ? encodingOf(input(node, 0)) : node.encoding();
  }

  private Optional<DumpLayout.Key> key(FxNode node) {
    String name =
        node.is("item")
            ? input(node, 0).deviceNames().get(node.index())
            : node.deviceNames().get(0);
    return Optional.ofNullable(name).map(found -> new DumpLayout.Key(index, found));
  }

  private FxNode input(FxNode node, int slot) {
    return requireNonNull(after.get(node.inputs().get(slot)));
  }

  private static boolean isComputed(FxNode node) {
    return node.is("call_function") || node.is("item");
  }

  /** The edge node that this is, or that it selects an output of. */
  private Optional<Node> own(FxNode node) {
    return isComputed(node) ? edge.withHandle(node.handle()) : Optional.empty();
  }

  private Optional<String> ownValue(FxNode node) {
    int output = node.is("item") ? node.index() : 0;
    return own(node).stream()
        .flatMap(own -> own.outputs().stream())
        .filter(value -> value.index() == output)
        .map(Value::name)
        .findFirst();
  }
}
