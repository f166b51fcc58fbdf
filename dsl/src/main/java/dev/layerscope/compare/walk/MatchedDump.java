package dev.layerscope.compare.walk;

import com.google.common.collect.Comparators;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.executorch.Dump;
import dev.layerscope.graph.DumpLayout;
import dev.layerscope.graph.DumpLayout.Meaning;
import dev.layerscope.graph.DumpLayout.Role;
import dev.layerscope.graph.Graph;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.OpKind;
import dev.layerscope.graph.Operand;
import dev.layerscope.graph.Uninitialised;
import dev.layerscope.graph.Value;
import dev.layerscope.tensor.DType;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.text.Numbers;
import dev.layerscope.worker.Torch;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** One sample's dump, with each tensor tied to the value that it holds. */
public final class MatchedDump {
  private static final int CPU = -1;

  private final Network network;
  private final Map<DumpLayout.Key, DeviceTensor> tensors = new LinkedHashMap<>();
  private final Map<String, List<DeviceTensor>> byValue = new HashMap<>();
  private final Map<String, String> problems = new HashMap<>();
  private final List<String> unmatched = new ArrayList<>();
  private final List<Dump.Entry> outputs;
  private final Set<String> uninitialised;
  private long dumped;

  public MatchedDump(Network network, Dump dump) {
    this.network = network;
    outputs = dump.all(Dump.Kind.OUTPUT);
    uninitialised = Uninitialised.in(network.graph());
    if (isTapped()) {
      matchTaps();
      return;
    }
    Map<Integer, List<Dump.Entry>> logged = dump.byInstruction(Dump.Kind.VALUE);
    for (Dump.Entry entry : dump.all(Dump.Kind.DELEGATE)) {
      matchDelegated(entry, logged.getOrDefault(entry.instruction(), List.of()));
    }
    for (var call : logged.entrySet()) {
      if (!network.layout().partitions().containsKey(call.getKey())) {
        matchCpu(call.getKey(), call.getValue());
      }
    }
  }

  /** Whether the program does not dump, so that D is only what it returns. */
  public boolean isTapped() {
    return network.layout().taps().isPresent();
  }

  private void matchTaps() {
    Graph graph = network.graph();
    for (int index = 0; index < network.returned().size(); index++) {
      Dump.Entry entry = returned(index);
      dumped++;
      boolean inOrder = Comparators.isInOrder(entry.axes(), Comparator.<Integer>naturalOrder());
      List<Integer> axes = inOrder ? List.of() : entry.axes();
      // A quantize and a dequantize on the way out change no value, nor does a reshape that
      // lowering added.
      for (String name = network.returned().get(index); graph.computes(name); ) {
        Node node = graph.producer(name);
        var meaning =
            new Meaning(name, Role.TAP, network.encoding(graph.value(name)).orElse(null), axes, -1);
        var key = new DumpLayout.Key(network.partition(node).orElse(CPU), graph.layerName(name));
        add(new DeviceTensor(key, meaning, entry.tensor()));
        name =
            node.kind() == Node.Kind.BOUNDARY || (axes.isEmpty() && isAddedReshape(node))
                ? node.inputs().getFirst()
                : "";
      }
    }
  }

  private boolean isAddedReshape(Node node) {
    if (!node.is(OpKind.RESHAPE) || !network.graph().computes(node.inputs().getFirst())) {
      return false;
    }
    Node source = network.graph().producer(node.inputs().getFirst());
    return source.kind() == Node.Kind.OPERATOR
        && source.origin().atenNode().equals(node.origin().atenNode());
  }

  private void matchDelegated(Dump.Entry entry, List<Dump.Entry> callArguments) {
    dumped++;
    var key = network.layout().key(entry.instruction(), entry.name());
    Meaning meaning = network.layout().tensors().get(key);
    if (meaning == null) {
      unmatched.add(entry.name());
    } else if (meaning.role() == Role.UNUSED) {
      tensors.put(key, new DeviceTensor(key, meaning, entry.tensor()));
    } else if (!isTruncated(entry, meaning)) {
      add(new DeviceTensor(key, meaning, entry.tensor()));
      addAsReturned(key, meaning, callArguments);
    } else if (meaning.outputFromEnd() >= 0 && meaning.outputFromEnd() < callArguments.size()) {
      Dump.Entry argument = callArguments.reversed().get(meaning.outputFromEnd());
      add(new DeviceTensor(key, meaning, argument.tensor()));
    } else if (meaning.role() == Role.RESULT) {
      DType dtype = network.type(meaning.value()).dtype();
      problems.put(meaning.value(), "QNN dumps only a part of a " + dtype + " tensor");
    }
  }

  /** Indices that leave a partition may reach the runtime in another tensor's place, or type. */
  private void addAsReturned(DumpLayout.Key key, Meaning meaning, List<Dump.Entry> callArguments) {
    Value value = network.graph().value(meaning.value());
    int fromEnd = meaning.outputFromEnd();
    if (!value.isFloat() && fromEnd >= 0 && fromEnd < callArguments.size()) {
      var returned =
          new DeviceTensor(
              new DumpLayout.Key(CPU, key.name() + " as returned"),
              new Meaning(value.name(), Role.CONVERT, null, meaning.axes(), fromEnd),
              callArguments.reversed().get(fromEnd).tensor());
      if (returned.fits(value) && byValue.containsKey(value.name())) {
        byValue.get(value.name()).addFirst(returned);
      }
    }
  }

  /** QNN labels the types that it has no label for as uint8, and logs one byte for each value. */
  private boolean isTruncated(Dump.Entry entry, Meaning meaning) {
    DType dtype = network.type(meaning.value()).dtype();
    boolean codes =
        dtype.isFloat()
            && meaning.encoding() != null
            && meaning.encoding().bits() <= Byte.SIZE
            && meaning.role() != Role.DEQUANTIZE;
    return entry.tensor().type().dtype() == DType.UINT8 && dtype.bytes() > 1 && !codes;
  }

  private void matchCpu(int instruction, List<Dump.Entry> entries) {
    String name = network.layout().cpuNodes().get(instruction);
    Node node = name == null ? null : network.graph().node(name).orElse(null);
    if (node == null) {
      dumped += entries.size();
      if (name == null) {
        unmatched.add("instruction " + instruction);
      }
      return;
    }
    for (Value value : node.outputs()) {
      dumped++;
      if (node.several() && value.index() >= entries.size()) {
        unmatched.add(value.name());
        continue;
      }
      Dump.Entry entry = node.several() ? entries.get(value.index()) : entries.getLast();
      // A CPU operator computes in float and is not rounded; only a quantize writes codes.
      Encoding encoding =
          entry.tensor().type().dtype().isFloat() ? null : network.encoding(value).orElse(null);
      var meaning = new Meaning(value.name(), Role.RESULT, encoding, entry.axes(), -1);
      var key = new DumpLayout.Key(CPU, node.layerName(value));
      add(new DeviceTensor(key, meaning, entry.tensor()));
    }
  }

  private void add(DeviceTensor tensor) {
    Value value = network.graph().value(tensor.meaning().value());
    if (uninitialised.contains(value.name()) && !isTapped()) {
      problems.put(value.name(), "it may hold uninitialised memory");
      return;
    }
    boolean codesOfUnknownScale =
        value.isFloat() && !tensor.raw().type().dtype().isFloat() && !tensor.holdsCodes(value);
    if (!tensor.fits(value) || codesOfUnknownScale) {
      unmatched.add(tensor.key().name());
      problems.put(
          value.name(),
          "the device's %s does not fit the graph's %s"
              .formatted(tensor.raw().type(), value.type()));
      return;
    }
    DeviceTensor earlier = tensors.put(tensor.key(), tensor);
    List<DeviceTensor> holders = byValue.computeIfAbsent(value.name(), _ -> new ArrayList<>());
    holders.remove(earlier); // Of several instructions for one node, the last gives its result.
    holders.add(tensor);
  }

  /** Every matched tensor. */
  public List<DeviceTensor> tensors() {
    return List.copyOf(tensors.values());
  }

  /** A value's D: its node's result, or the first quantized copy of an input or a state. */
  public Optional<DeviceTensor> own(String value) {
    Role computed = isTapped() ? Role.TAP : Role.RESULT;
    Role role = network.graph().producer(value).isGiven() ? Role.QUANTIZE : computed;
    return holders(value).stream().filter(tensor -> tensor.meaning().role() == role).findFirst();
  }

  /** A value's D in PyTorch's type and order, if the dump has it. */
  public Optional<Torch.Handle> decode(Operators operators, Value value) {
    return own(value.name()).map(own -> own.decode(operators, value));
  }

  /** The tensors that hold a value. */
  public List<DeviceTensor> holders(String value) {
    return byValue.getOrDefault(value, List.of());
  }

  /** The tensor in which a value leaves its partition. */
  Optional<DeviceTensor> leaving(String value) {
    return holders(value).stream()
        .filter(tensor -> tensor.meaning().outputFromEnd() >= 0)
        .findFirst();
  }

  /** The tensor that a node really reads, if that is dumped. */
  Optional<DeviceTensor> read(Node node, int slot) {
    return network.partition(node).isEmpty()
        ? leaving(node.inputs().get(slot))
        : Optional.ofNullable(network.layout().reads().get(new Operand(node.name(), slot)))
            .map(tensors::get);
  }

  /** What the program returned at a position. */
  public DeviceTensor output(int index) {
    String name = network.graph().outputs().get(index);
    Optional<Encoding> grid =
        network.codedAs(name).or(() -> leaving(name).map(tensor -> tensor.meaning().encoding()));
    return output(name, index, returned(index), grid);
  }

  /** As {@link #output(int)}, for the dump of a program that has neither dumps nor taps. */
  public static DeviceTensor plainOutput(Network network, Dump dump, int index) {
    List<Dump.Entry> returned = dump.all(Dump.Kind.OUTPUT);
    requireCount(returned, network.graph().outputs());
    String name = network.graph().outputs().get(index);
    return output(name, index, returned.get(index), network.codedAs(name));
  }

  private static DeviceTensor output(
      String name, int index, Dump.Entry entry, Optional<Encoding> grid) {
    var meaning = new Meaning(name, Role.CONVERT, grid.orElse(null), entry.axes(), -1);
    return new DeviceTensor(new DumpLayout.Key(CPU, "output " + index), meaning, entry.tensor());
  }

  private Dump.Entry returned(int index) {
    requireCount(outputs, network.returned());
    return outputs.get(index);
  }

  private static void requireCount(List<Dump.Entry> returned, List<String> expected) {
    if (returned.size() != expected.size()) {
      throw new LayerscopeException(
          "The program returned %s, but its graph has %s."
              .formatted(Numbers.count(returned.size(), "tensor"), expected.size()));
    }
  }

  /** Why a value has no D. */
  public String whyMissing(String value) {
    Node node = network.graph().producer(value);
    if (problems.containsKey(value)) {
      return problems.get(value);
    }
    if (node.kind() == Node.Kind.INPUT) {
      return "handed to the program as it is";
    }
    if (node.kind() == Node.Kind.STATE) {
      return "read in place, with no copy that is dumped";
    }
    if (isTapped()) {
      return "the program does not dump, and this layer is not tapped";
    }
    if (node.kind() == Node.Kind.BOUNDARY) {
      return "folded into the edge of its partition";
    }
    if (node.inputs().isEmpty() || node.is(OpKind.LIKE)) {
      return "folded into a constant";
    }
    return network.partition(node).isPresent()
        ? "fused with a neighbour"
        : "not executed: the runtime reuses its input's memory";
  }

  public long dumped() {
    return dumped;
  }

  public List<String> unmatched() {
    return unmatched;
  }
}
