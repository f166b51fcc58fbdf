package dev.layerscope.graph;

import static java.util.Objects.requireNonNull;

import dev.layerscope.tensor.Encoding;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.stream.Stream;

/**
 * A lowered model as the host sees it.
 *
 * @param graph the edge graph after the backend's passes
 * @param constants what the graph reads but does not compute
 * @param encodings where it rounds
 * @param partitions the partition of each delegated node
 * @param layout how to read its dumps
 * @param placement what else the lowering decided
 */
public record Network(
    Graph graph,
    Map<String, Constant> constants,
    Encodings encodings,
    Map<String, Integer> partitions,
    DumpLayout layout,
    Placement placement) {
  /** A network whose {@link Placement} is not known. */
  public Network(
      Graph graph,
      Map<String, Constant> constants,
      Encodings encodings,
      Map<String, Integer> partitions,
      DumpLayout layout) {
    this(graph, constants, encodings, partitions, layout, Placement.UNKNOWN);
  }

  Network with(Encodings others) {
    return new Network(graph, constants, others, partitions, layout, placement);
  }

  /** With the roundings of the converted model, where lowering dropped them. */
  public Network asConverted() {
    var values = new HashMap<>(encodings.values());
    values.putAll(encodings.dropped());
    return with(new Encodings(values, encodings.requantized(), encodings.halfPrecision()));
  }

  /** How many partitions the methods have in all. */
  public long partitionCount() {
    SampleSteps steps = graph.steps();
    return partitions.entrySet().stream()
        .map(member -> Map.entry(steps.methodOf(member.getKey()), steps.own(member.getValue())))
        .distinct()
        .count();
  }

  /** The type of a value or a constant. */
  public TensorType type(String name) {
    Constant constant = constants.get(name);
    return constant == null ? graph.value(name).type() : constant.type();
  }

  /** Whether {@code name} is a constant that has a float value and a quantized one. */
  public boolean isQuantizedConstant(String name) {
    return constants.get(name) instanceof Constant.Derived derived && derived.original() != null;
  }

  /** A constant that is computed from others, as a quantized one is. */
  public Optional<Constant.Derived> derived(String name) {
    return constants.get(name) instanceof Constant.Derived derived
        ? Optional.of(derived)
        : Optional.empty();
  }

  /** Whether a node reads weights that have a scale for each block. */
  public boolean readsBlocks(Node node) {
    return node.inputs().stream()
        .map(constants::get)
        .anyMatch(
            read ->
                read instanceof Constant.Derived derived && derived.node().is(OpKind.PER_BLOCK));
  }

  /** Whether both nodes are delegated, to the same partition. */
  public boolean together(Node one, Node other) {
    return partition(one).isPresent() && partition(one).equals(partition(other));
  }

  public OptionalInt partition(Node node) {
    Integer partition = partitions.get(node.name());
    return partition == null ? OptionalInt.empty() : OptionalInt.of(partition);
  }

  /** The encoding of a value that is float; integers have none, whatever the quantizer noted. */
  public Optional<Encoding> encoding(Value value) {
    return Optional.ofNullable(value.isFloat() ? encodings.values().get(value.name()) : null);
  }

  /** The encoding of an input or an output that the program has as codes. */
  public Optional<Encoding> codedAs(String name) {
    return Optional.ofNullable(
        placement.coded().containsKey(name) ? encodings.values().get(name) : null);
  }

  /** What a constant is before any quantization, if it is stored. */
  public StoredTensor floats(String name) {
    return switch (requireNonNull(constants.get(name), name)) {
      case Constant.Stored stored -> stored.tensor();
      case Constant.Derived derived -> requireNonNull(derived.original(), name);
    };
  }

  /** Whether {@code node} computes in fp16 and {@code name} is a float that it reads or writes. */
  public boolean isHalf(Node node, String name) {
    return encodings.halfPrecision() && partition(node).isPresent() && type(name).dtype().isFloat();
  }

  /** Whether a value goes to a ReLU in its own partition, in its own encoding, and nowhere else. */
  public boolean onlyFeedsRelu(String value) {
    return onlyReluReads(value)
        && !encodings.requantized().containsKey(graph.operands(value).getFirst());
  }

  /** As {@link #onlyFeedsRelu}, in any encoding. */
  public boolean onlyReluReads(String value) {
    Node node = graph.producer(value);
    List<Node> users = graph.users(value);
    return node.kind() == Node.Kind.OPERATOR
        && users.size() == 1
        && users.getFirst().is(OpKind.RELU)
        && together(node, users.getFirst())
        && !returned().contains(value);
  }

  /** What the program returns: the model's outputs, then any taps. */
  public List<String> returned() {
    return Stream.concat(graph.outputs().stream(), layout.taps().stream().flatMap(List::stream))
        .toList();
  }

  /** The bytes of a value as {@code node} reads or writes it: in codes, in fp16, or as it is. */
  public long bytes(Node node, Value value) {
    int unquantized = isHalf(node, value.name()) ? 2 : value.type().dtype().bytes();
    return value.type().size()
        * encoding(value).map(own -> Math.ceilDiv(own.bits(), Byte.SIZE)).orElse(unquantized);
  }

  /** About how many bytes QNN's tensors take in one dump. */
  public long dumpedBytes() {
    return layout.tensors().values().stream()
        .filter(meaning -> graph.computes(meaning.value()))
        .mapToLong(meaning -> StoredTensor.ALIGNMENT + dumpedBytes(meaning))
        .sum();
  }

  private long dumpedBytes(DumpLayout.Meaning meaning) {
    TensorType type = type(meaning.value());
    Encoding encoding = meaning.role() == DumpLayout.Role.DEQUANTIZE ? null : meaning.encoding();
    return encoding == null || !type.dtype().isFloat()
        ? type.bytes()
        : type.size() * Math.ceilDiv(encoding.bits(), Byte.SIZE);
  }

  /** The encoding in which a node reads a value. */
  public Optional<Encoding> encoding(Node node, int slot) {
    String name = node.inputs().get(slot);
    return Optional.ofNullable(encodings.requantized().get(new Operand(node.name(), slot)))
        .or(() -> graph.computes(name) ? encoding(graph.value(name)) : Optional.empty());
  }

  /** The delegated nodes that a node reads from, or that read from it. */
  public List<Node> delegatedNeighbours(Node node) {
    return Stream.concat(
            node.inputs().stream().filter(graph::computes).map(graph::producer),
            node.outputs().stream().flatMap(value -> graph.users(value.name()).stream()))
        .filter(near -> partition(near).isPresent())
        .toList();
  }
}
