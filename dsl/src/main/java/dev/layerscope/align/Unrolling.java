package dev.layerscope.align;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Lists;
import dev.layerscope.graph.Constant;
import dev.layerscope.graph.DumpLayout;
import dev.layerscope.graph.Encodings;
import dev.layerscope.graph.Feed;
import dev.layerscope.graph.Graph;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Operand;
import dev.layerscope.graph.Placement;
import dev.layerscope.graph.SampleSteps;
import dev.layerscope.graph.Value;
import dev.layerscope.samples.Input;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.function.UnaryOperator;

/**
 * Lays the graphs of a sample's steps end to end, with each state wired to the step that last wrote
 * it. Any code that works on a network then works across steps and methods.
 */
final class Unrolling {
  /** A method's own network, and the value that it leaves in each buffer. */
  record Method(Network network, Map<String, String> writes) {}

  private final SampleSteps steps;
  private final List<Node> nodes = new ArrayList<>();
  private final List<List<String>> outputs = new ArrayList<>();
  // The name under which each method's constants are held, once for all its steps.
  private final Map<String, Map<String, String>> constantNames = new HashMap<>();
  private final Map<Object, String> sharedWeights = new HashMap<>();
  private final Map<String, String> written = new HashMap<>();
  // This network's maps are filled step by step.
  private final Network whole;

  private Unrolling(SampleSteps steps, boolean halfPrecision) {
    this.steps = steps;
    whole =
        new Network(
            new Graph(steps, List.of(), List.of()),
            new HashMap<>(),
            new Encodings(new HashMap<>(), new HashMap<>(), halfPrecision),
            new HashMap<>(),
            new DumpLayout(
                new HashMap<>(),
                new HashMap<>(),
                new HashMap<>(),
                new HashMap<>(),
                Optional.empty()),
            new Placement(new HashMap<>(), new HashMap<>(), new HashMap<>()));
  }

  /** {@code feeds} has those of each step. See {@link Feed#into} for {@code sparse}. */
  static Network of(
      Map<String, Method> methods,
      List<String> order,
      IntFunction<List<Feed>> feeds,
      boolean sparse) {
    List<Method> called = Lists.transform(order, name -> requireNonNull(methods.get(name), name));
    var all = new ArrayList<SampleSteps.Step>();
    for (int step = 0; step < order.size(); step++) {
      Graph graph = called.get(step).network().graph();
      all.add(
          new SampleSteps.Step(
              order.get(step), Input.of(graph).size(), graph.outputs().size(), feeds.apply(step)));
    }
    boolean writes = called.stream().anyMatch(method -> !method.writes().isEmpty());
    var steps = new SampleSteps(List.copyOf(all), writes);
    var unrolling = new Unrolling(steps, called.getFirst().network().encodings().halfPrecision());
    for (int step = 0; step < steps.count(); step++) {
      unrolling.new Copy(called.get(step), step).append(sparse);
    }
    Network whole = unrolling.whole;
    return new Network(
        new Graph(
            steps, unrolling.nodes, unrolling.outputs.stream().flatMap(List::stream).toList()),
        whole.constants(),
        whole.encodings(),
        whole.partitions(),
        whole.layout(),
        whole.placement());
  }

  /** One step's copy of its method. */
  private final class Copy {
    private final Method method;
    private final Network own;
    private final int step;
    private final Map<String, String> constants;

    Copy(Method method, int step) {
      this.method = method;
      this.own = method.network();
      this.step = step;
      constants =
          constantNames.computeIfAbsent(steps.all().get(step).method(), _ -> nameConstants());
    }

    /** Weights that an earlier method has too, with the same codes, keep its name. */
    private Map<String, String> nameConstants() {
      var names = new HashMap<String, String>();
      var added = new HashMap<Object, String>();
      for (String plain : new TreeSet<>(own.constants().keySet())) {
        String name = steps.name(plain, step);
        if (own.isQuantizedConstant(plain) && own.type(plain).rank() > 1) {
          Object content = content(plain);
          added.putIfAbsent(content, name);
          name = sharedWeights.getOrDefault(content, name);
        }
        names.put(plain, name);
      }
      added.forEach(sharedWeights::putIfAbsent);
      return names;
    }

    /** Equal for equal constants, since the worker stores equal bytes only once. */
    private Object content(String plain) {
      return own.constants().get(plain) instanceof Constant.Derived derived
          ? Arrays.asList(
              derived.node().call(),
              derived.original(),
              derived.node().inputs().stream().map(this::content).toList())
          : requireNonNull(own.constants().get(plain));
    }

    void append(boolean sparse) {
      var fed = new HashMap<String, Feed>();
      List<Input> inputs = Input.of(own.graph());
      steps.all().get(step).feeds().forEach(feed -> fed.put(inputs.get(feed.input()).name(), feed));
      Function<Feed.Part, String> values = part -> outputs.get(part.step()).get(part.output());
      for (Node node : own.graph().nodes()) {
        Feed feed = fed.get(node.name());
        nodes.add(feed == null ? node(node) : feed.into(node(node), values, sparse));
      }
      outputs.add(own.graph().outputs().stream().map(this::name).toList());
      method.writes().forEach((buffer, value) -> written.put(buffer, name(value)));
      own.constants()
          .forEach(
              (plain, constant) ->
                  whole.constants().computeIfAbsent(name(plain), _ -> constant(constant)));
      Encodings encodings = own.encodings();
      copy(encodings.values(), whole.encodings().values(), this::name, same -> same);
      copy(encodings.requantized(), whole.encodings().requantized(), this::operand, same -> same);
      copy(own.partitions(), whole.partitions(), this::name, this::number);
      copy(own.layout().tensors(), whole.layout().tensors(), this::key, this::meaning);
      copy(own.layout().reads(), whole.layout().reads(), this::operand, this::key);
      copy(own.layout().partitions(), whole.layout().partitions(), this::number, this::number);
      copy(own.layout().cpuNodes(), whole.layout().cpuNodes(), this::number, this::name);
      copy(own.placement().fallbacks(), whole.placement().fallbacks(), this::name, same -> same);
      copy(own.placement().operators(), whole.placement().operators(), this::key, this::name);
      copy(own.placement().coded(), whole.placement().coded(), this::name, same -> same);
    }

    private static <K, V> void copy(
        Map<K, V> from, Map<K, V> to, UnaryOperator<K> keys, UnaryOperator<V> values) {
      from.forEach((key, value) -> to.putIfAbsent(keys.apply(key), values.apply(value)));
    }

    private Node node(Node node) {
      String earlier = node.kind() == Node.Kind.STATE ? written.get(node.origin().module()) : null;
      return new Node(
          name(node.name()),
          node.kind(),
          node.call(),
          earlier == null ? node.inputs().stream().map(this::name).toList() : List.of(earlier),
          node.outputs().stream()
              .map(value -> new Value(name(value.name()), value.index(), value.type()))
              .toList(),
          node.several(),
          node.origin());
    }

    private Constant constant(Constant constant) {
      return constant instanceof Constant.Derived derived
          ? new Constant.Derived(
              node(derived.node()), derived.original(), derived.tuned(), derived.exported())
          : constant;
    }

    private DumpLayout.Meaning meaning(DumpLayout.Meaning meaning) {
      String value = name(meaning.value());
      return new DumpLayout.Meaning(
          value, meaning.role(), meaning.encoding(), meaning.axes(), meaning.outputFromEnd());
    }

    private Operand operand(Operand operand) {
      return new Operand(name(operand.node()), operand.slot());
    }

    private DumpLayout.Key key(DumpLayout.Key key) {
      return new DumpLayout.Key(number(key.partition()), key.name());
    }

    private String name(String plain) {
      String constant = constants.get(plain);
      return constant == null ? steps.name(plain, step) : constant;
    }

    private int number(int plain) {
      return steps.number(plain, step);
    }
  }
}
