package dev.layerscope.forecast;

import dev.layerscope.api.Observer;
import dev.layerscope.api.Recipe;
import dev.layerscope.graph.Constant;
import dev.layerscope.graph.Graph;
import dev.layerscope.graph.Grid;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.OpKind;
import dev.layerscope.graph.Operand;
import dev.layerscope.graph.SampleSteps;
import dev.layerscope.graph.Value;
import dev.layerscope.tensor.Encoding;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * The observers that ExecuTorch's quantizer gives a graph under one recipe, for all but biases and
 * the weights that {@link WeightEdits} has. The rules are those of its {@code htp_rules.py}.
 */
final class ObserverPlacement {
  /** These take the observer of their input, whatever the recipe says of them. */
  private static final Pattern INHERITS =
      Pattern.compile(
          "(view|_unsafe_view|reshape|(un)?flatten|(un)?squeeze|permute|transpose|swapaxes|expand"
              + "|expand_as|repeat|gather|index|index_select|(pixel_(un)?|channel_)shuffle)(_copy)?");

  /** These read with their own bits, and their results share the observer of what they read. */
  private static final Pattern SHARES =
      Pattern.compile(
          "(split|split_with_sizes|chunk|unbind|topk|sort|stack|embedding|scatter(_add|_reduce)?"
              + "|slice_scatter|index_put_?|index_copy_?)(_copy)?");

  private static final Encoding TANH_AT_16_BITS = new Encoding(0x1p-15, 32768, 0, 65535);

  /**
   * In each run of calibration, an observer sees a tensor.
   *
   * @param overwrites for a concat, the observers of its inputs, which take on its range
   */
  record Observation(String observer, Observer kind, String tensor, List<String> overwrites) {}

  private record Reading(String tensor, Codes codes) {}

  private final Network network;
  private final Graph graph;
  private final Recipe recipe;
  private final Set<String> weights;
  private final Set<String> separate;
  private final boolean isLowered;
  private final Map<String, NodeRecipe> recipes = new HashMap<>();
  private final Map<String, RangeObserver> results = new HashMap<>();
  private final Map<Operand, RangeObserver> operands = new HashMap<>();
  private final Map<Reading, RangeObserver> readings = new HashMap<>();
  private final Map<String, RangeObserver> firstReadings = new HashMap<>();
  private final Set<String> shared = new HashSet<>();
  private final Set<String> ofValues = new HashSet<>();
  private final List<Observation> observations = new ArrayList<>();

  /** For the recipe that the network was lowered with. {@code weights} are left out. */
  ObserverPlacement(Network network, Recipe recipe, Set<String> weights) {
    this(network.asConverted(), recipe, weights, new HashSet<>(), true);
  }

  private ObserverPlacement(
      Network network,
      Recipe recipe,
      Set<String> weights,
      Set<String> separate,
      boolean isLowered) {
    this.network = network;
    this.recipe = recipe;
    this.weights = weights;
    this.separate = separate;
    this.isLowered = isLowered;
    graph = network.graph();
    graph.nodes().stream()
        .filter(node -> !node.isGiven() && !recipe(node).isFloat())
        .forEach(this::place);
  }

  /** The observers of another recipe on the same graph. */
  ObserverPlacement with(Recipe other) {
    return new ObserverPlacement(network, other, weights, separate, false);
  }

  /** A node at the edge of a partition, like an input, follows its first reader. */
  NodeRecipe recipe(Node node) {
    List<Node> users = graph.users(node.result());
    return node.kind() == Node.Kind.OPERATOR || users.isEmpty()
        ? recipes.computeIfAbsent(node.name(), _ -> NodeRecipe.of(recipe, node))
        : recipe(users.getFirst());
  }

  /** In the order in which they happen. */
  List<Observation> observations() {
    return observations;
  }

  /** A tensor that no quantized node computes has the observer of its first reader. */
  Optional<RangeObserver> of(String tensor) {
    return Optional.ofNullable(results.getOrDefault(tensor, firstReadings.get(tensor)));
  }

  Optional<RangeObserver> of(Operand operand) {
    return Optional.ofNullable(operands.get(operand));
  }

  /** Whether a quantized node computes a tensor, so that it has an observer of its own. */
  boolean isResult(String tensor) {
    return results.containsKey(tensor);
  }

  /** Whether all the readers of a tensor have one observer. */
  boolean readersAgree(String tensor) {
    return graph.operands(tensor).stream().map(this::of).distinct().count() == 1;
  }

  /** The factor on an observer's range. One that sees only constants and states has none. */
  double headroom(RangeObserver observer) {
    return observer.codes().bits() > Byte.SIZE && ofValues.contains(observer.name())
        ? recipe.options().headroom().orElse(1)
        : 1;
  }

  private void place(Node node) {
    var read = new ArrayList<RangeObserver>();
    for (int slot = sharedSlot(node); slot < node.inputs().size(); slot++) {
      if (isObserved(node, slot)) {
        boolean joinsFirst = !read.isEmpty() && matches(SHARES, node);
        RangeObserver observer = joinsFirst ? join(node, slot, read.getFirst()) : read(node, slot);
        operands.put(new Operand(node.name(), slot), observer);
        read.add(observer);
      }
    }
    if (writesInto(node) && !read.isEmpty() && isObserved(node, 0)) {
      firstReadings.putIfAbsent(node.inputs().getFirst(), read.getFirst());
      operands.put(new Operand(node.name(), 0), read.getFirst());
    }
    for (Value value : node.outputs()) {
      if (network.encoding(value).isPresent()) {
        write(node, value, read);
      }
    }
  }

  private boolean isObserved(Node node, int slot) {
    String name = node.inputs().get(slot);
    if (graph.computes(name)) {
      return network.encoding(node, slot).isPresent();
    }
    return network.isQuantizedConstant(name)
        && !weights.contains(name)
        && network.type(name).size() > 0
        && network.constants().get(name) instanceof Constant.Derived derived
        && derived.node().is(OpKind.PER_TENSOR)
        && Grid.of(network, name).filter(grid -> grid.bits() < Integer.SIZE).isPresent();
  }

  private RangeObserver join(Node node, int slot, RangeObserver observer) {
    String tensor = node.inputs().get(slot);
    firstReadings.putIfAbsent(tensor, observer);
    observe(observer, tensor, List.of());
    return observer;
  }

  /** Readers that want the same codes share an observer, also with the tensor's producer. */
  private RangeObserver read(Node node, int slot) {
    String tensor = node.inputs().get(slot);
    Codes codes = operandCodes(node, slot);
    RangeObserver given = results.get(tensor);
    boolean inherits =
        matches(INHERITS, node)
            || node.kind() == Node.Kind.BOUNDARY
            || (node.is(OpKind.CONCAT) && shared.contains(tensor));
    var operand = new Operand(node.name(), slot);
    if (given != null
        && (inherits || given.codes().equals(codes))
        && mayShare(
            operand.toString(),
            network.encoding(node, slot),
            network.encoding(graph.value(tensor)))) {
      return given;
    }
    var reading = new Reading(tensor, codes);
    RangeObserver observer = readings.get(reading);
    if (observer == null) {
      Observer kind = codes.isSigned() ? Observer.MIN_MAX : recipe(node).observer();
      float least = Codes.leastScale(recipe(node).activationBits());
      observer =
          new RangeObserver(
              inEveryStep(node.name()) + "/" + slot, kind, codes, least, Optional.empty());
      readings.put(reading, join(node, slot, observer));
    }
    return observer;
  }

  /**
   * Whether a place that the rules let share the observer before it really does. Lowering removes
   * some operators, such as dropout, that kept two observers apart. The encodings show it.
   */
  private boolean mayShare(String place, Optional<Encoding> one, Optional<Encoding> other) {
    if (isLowered && one.isPresent() && other.isPresent() && !one.equals(other)) {
      separate.add(place);
    }
    return !separate.contains(place);
  }

  private Codes operandCodes(Node node, int slot) {
    NodeRecipe own = recipe(node);
    boolean wide = own.activationBits() == 16;
    if (slot == 1 && wide && node.is(OpKind.MATRIX_PRODUCT, OpKind.LAYER_NORM)) {
      return Codes.SIGNED_16;
    }
    boolean isWeights =
        node.is(OpKind.CONVOLUTION, OpKind.LINEAR)
            || node.op().contains("group_norm")
            || (wide && node.op().matches(".*(batch|instance)_norm.*"));
    return slot == 1 && isWeights ? Codes.ofWeights(own, false) : Codes.ofActivations(own);
  }

  private void write(Node node, Value value, List<RangeObserver> read) {
    String name = value.name();
    boolean isAnnotated = matches(INHERITS, node) || matches(SHARES, node);
    // Lowering adds moves of its own, as around a 1-D convolution. Calibration never saw those.
    boolean isAdded = !isAnnotated && node.moves() && !node.is(OpKind.SLICE);
    if ((isAnnotated || isAdded) && !read.isEmpty() && sharesWithOperand(node, value)) {
      results.put(name, read.getFirst());
      shared.add(name);
      if (!isAdded) {
        observe(read.getFirst(), name, List.of());
      }
      return;
    }
    NodeRecipe own = recipe(node);
    boolean concat = node.is(OpKind.CONCAT);
    var observer =
        new RangeObserver(
            inEveryStep(name),
            concat ? Observer.MIN_MAX : own.observer(),
            Codes.ofActivations(own),
            concat ? Math.ulp(1f) : Codes.leastScale(own.activationBits()),
            fixedEncoding(node, value));
    results.put(name, observer);
    if (isAnnotated && !read.isEmpty()) {
      observe(observer, node.inputs().get(sharedSlot(node)), List.of());
    }
    List<String> inputs =
        node.inputs().stream()
            .flatMap(input -> of(input).stream())
            .map(RangeObserver::name)
            .toList();
    observe(observer, name, concat ? inputs : List.of());
  }

  private boolean sharesWithOperand(Node node, Value value) {
    int slot = sharedSlot(node);
    return mayShare(value.name(), network.encoding(value), network.encoding(node, slot))
        || !isResult(node.inputs().get(slot));
  }

  private static int sharedSlot(Node node) {
    return writesInto(node) ? node.inputs().size() - 1 : 0;
  }

  /** An indexed write observes what it writes, and not the tensor that it writes into. */
  private static boolean writesInto(Node node) {
    return node.op().matches("index_(put|copy)");
  }

  /** All the calls of one method have the same observers. */
  private String inEveryStep(String name) {
    return graph.steps().methodOf(name) + "/" + SampleSteps.plain(name);
  }

  private void observe(RangeObserver observer, String tensor, List<String> overwrites) {
    observations.add(new Observation(observer.name(), observer.kind(), tensor, overwrites));
    if (graph.computes(tensor) && graph.producer(tensor).kind() != Node.Kind.STATE) {
      ofValues.add(observer.name());
    }
  }

  /**
   * The sigmoids have the range 0 to 1, and tanh has -1 to 1 at 16 bits alone. Where the lowered
   * graph lacks such a range, as for LPAI's hardsigmoid, the quantizer has no rule for it.
   */
  private Optional<Encoding> fixedEncoding(Node node, Value value) {
    Encoding lowered = network.encoding(value).orElseThrow();
    int bits = recipe(node).activationBits();
    if (node.op().equals("tanh")) {
      boolean hasRule = lowered.bits() < 16 || lowered.equals(TANH_AT_16_BITS);
      return Optional.of(TANH_AT_16_BITS).filter(_ -> hasRule && bits == 16);
    }
    return node.op().matches("(hard)?sigmoid") && lowered.equals(zeroToOne(lowered.bits()))
        ? Optional.of(zeroToOne(bits))
        : Optional.empty();
  }

  private static Encoding zeroToOne(int bits) {
    return new Encoding(Math.scalb(1.0, -bits), 0, 0, (1L << bits) - 1);
  }

  /** The quantizer saw the ATen operator, which lowering may have turned into a move. */
  private static boolean matches(Pattern ops, Node node) {
    return node.kind() == Node.Kind.OPERATOR
        && ops.matcher(node.moves() ? node.origin().atenOp() : node.op()).matches();
  }
}
