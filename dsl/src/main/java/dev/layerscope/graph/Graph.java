package dev.layerscope.graph;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Operators in the order of execution, and their wiring. It knows nothing of quantization. */
public final class Graph {
  private final SampleSteps steps;
  private final List<Node> nodes;
  private final List<String> outputs;
  private final Map<String, Node> byName = new HashMap<>();
  private final Map<String, Node> producers = new HashMap<>();
  private final Map<String, Value> values = new HashMap<>();
  private final Map<String, List<Node>> users = new HashMap<>();
  private final Set<String> varying = new HashSet<>();

  public Graph(SampleSteps steps, List<Node> nodes, List<String> outputs) {
    this.steps = steps;
    this.nodes = List.copyOf(nodes);
    this.outputs = List.copyOf(outputs);
    for (Node node : nodes) {
      byName.put(node.name(), node);
      for (String input : new LinkedHashSet<>(node.inputs())) {
        users.computeIfAbsent(input, _ -> new ArrayList<>()).add(node);
      }
      if (node.isGiven() || node.inputs().stream().anyMatch(this::varies) || node.isRandom()) {
        node.outputs().forEach(value -> varying.add(value.name()));
      }
      for (Value value : node.outputs()) {
        producers.put(value.name(), node);
        values.put(value.name(), value);
      }
    }
  }

  public SampleSteps steps() {
    return steps;
  }

  public List<Node> nodes() {
    return nodes;
  }

  public Optional<Node> node(String name) {
    return Optional.ofNullable(byName.get(name));
  }

  /** The values, or constants, that the steps return. */
  public List<String> outputs() {
    return outputs;
  }

  /** The positions among the outputs at which a value is returned. */
  public List<Integer> outputPositions(String value) {
    return IntStream.range(0, outputs.size())
        .filter(i -> outputs.get(i).equals(value))
        .boxed()
        .toList();
  }

  /** Whether a node computes {@code name}; if not, it is a constant. */
  public boolean computes(String name) {
    return values.containsKey(name);
  }

  /**
   * Whether a value depends on an input, a state or a random number, so cannot be computed ahead.
   */
  public boolean varies(String name) {
    return varying.contains(name);
  }

  public Value value(String name) {
    return requireNonNull(values.get(name), name);
  }

  public Node producer(String value) {
    return requireNonNull(producers.get(value), value);
  }

  /** The nodes that read a value, in order. */
  public List<Node> users(String value) {
    return users.getOrDefault(value, List.of());
  }

  /**
   * The nodes that read a float input of the model together with {@code node}, which is among them
   * if it reads one.
   */
  public Stream<Node> sharingInputsWith(Node node) {
    return node.inputs().stream()
        .filter(name -> computes(name) && producer(name).kind() == Node.Kind.INPUT)
        .filter(name -> value(name).isFloat())
        .flatMap(name -> users(name).stream());
  }

  /** The name of a value's layer in a report, or a constant's own name. */
  public String layerName(String name) {
    return computes(name) ? producer(name).layerName(value(name)) : name;
  }

  /** The operands that read a value, in order. */
  public List<Operand> operands(String value) {
    var operands = new ArrayList<Operand>();
    for (Node user : users(value)) {
      for (int slot = 0; slot < user.inputs().size(); slot++) {
        if (user.inputs().get(slot).equals(value)) {
          operands.add(new Operand(user.name(), slot));
        }
      }
    }
    return operands;
  }

  /** The values that nothing reads after {@code node}. */
  public List<String> lastUsedBy(Node node) {
    return Stream.concat(node.inputs().stream(), node.outputs().stream().map(Value::name))
        .filter(name -> users(name).isEmpty() || users(name).getLast().name().equals(node.name()))
        .toList();
  }

  /** The value or constant behind an operand. */
  public String source(Operand operand) {
    return node(operand.node()).orElseThrow().inputs().get(operand.slot());
  }

  /** Every value, in the order of execution. */
  public Stream<Value> values() {
    return nodes.stream().flatMap(node -> node.outputs().stream());
  }

  /** The step of a node or a value. */
  public int stepOf(String name) {
    return steps.count() == 1 ? 0 : SampleSteps.indexOf(name);
  }

  /** The nodes of each step, in order. */
  public Map<Integer, List<Node>> nodesByStep() {
    return nodes.stream().collect(groupingBy(node -> stepOf(node.name()), TreeMap::new, toList()));
  }

  /** What one step returns, in a graph that has all the steps and hides no output. */
  List<String> outputsOf(int step) {
    int first = steps.all().subList(0, step).stream().mapToInt(SampleSteps.Step::outputs).sum();
    return outputs.subList(
        first, (int) Math.min(outputs.size(), (long) first + steps.all().get(step).outputs()));
  }

  /** The value that this one only rearranges, or else this one. */
  public String beforeMoves(String value) {
    Node node = producer(value);
    return node.moves() && computes(node.inputs().getFirst())
        ? beforeMoves(node.inputs().getFirst())
        : value;
  }
}
