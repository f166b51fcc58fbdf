package dev.layerscope.compare;

import dev.layerscope.api.Checks;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.api.Output;
import dev.layerscope.api.RanOn;
import dev.layerscope.api.Results;
import dev.layerscope.api.Side;
import dev.layerscope.api.TaskScore;
import dev.layerscope.compare.walk.DeviceTensor;
import dev.layerscope.compare.walk.GraphEvaluator;
import dev.layerscope.compare.walk.HostEvaluator;
import dev.layerscope.compare.walk.MatchedDump;
import dev.layerscope.compare.walk.Operators;
import dev.layerscope.graph.Graph;
import dev.layerscope.graph.LayerInfos;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.Structure;
import dev.layerscope.graph.Value;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.worker.Torch;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** Compares the sides of one network, a sample at a time. */
public final class Comparison {
  // F, Q, D, a replay in float64, and the recipe's probes.
  private static final int TENSORS_READ = 8;

  private final Operators operators;
  private final Network network;
  private final Structure structure;
  private final Settings settings;
  private final Map<Long, Statistics> begun = new HashMap<>();

  public Comparison(Torch torch, Network network, Settings settings) {
    this.operators = new Operators(torch, network);
    this.network = network;
    this.structure = new Structure(network);
    this.settings = settings;
  }

  /** About the most disk that the tensors of one node take on their way from the worker. */
  public long workingBytes() {
    ToLongFunction<Node> bytes =
        node -> node.outputs().stream().mapToLong(value -> value.type().bytes()).sum();
    return TENSORS_READ * network.graph().nodes().stream().mapToLong(bytes).max().orElse(0);
  }

  /** The sums of the {@code index}th sample. Without a dump, there is no D. */
  public Statistics measure(long index, Sample sample, @Nullable MatchedDump dump) {
    Statistics early = begun.remove(index);
    if (early == null) {
      return walk(index, sample, dump, EnumSet.allOf(SampleWalk.Part.class));
    }
    early.merge(walk(index, sample, dump, EnumSet.of(SampleWalk.Part.SIDES)));
    return early;
  }

  /** Computes the sums that need no dump, before {@link #measure}. F is then computed twice. */
  public void begin(long index, Sample sample) {
    begun.put(index, walk(index, sample, null, EnumSet.of(SampleWalk.Part.RECIPE)));
  }

  private Statistics walk(
      long index, Sample sample, @Nullable MatchedDump dump, Set<SampleWalk.Part> parts) {
    return new SampleWalk(operators, structure, settings, index, sample, dump).run(parts);
  }

  public Results results(
      Statistics statistics,
      SelfCheck check,
      RanOn ranOn,
      DeviceErrorTable errorTable,
      Optional<TaskScore> task) {
    Graph graph = network.graph();
    var layers = new ArrayList<Layer>();
    for (Node node : graph.nodes()) {
      for (Value value : node.outputs()) {
        String name = value.name();
        boolean ownsEncoding = structure.encodingOwner(name).equals(Optional.of(name));
        LayerInfo info = LayerInfos.of(network, node, value);
        int channelAxis = structure.channelAxis(name);
        Allowance allowance = errorTable.widen(Allowance.of(network, node, value), info);
        layers.add(statistics.layer(name).layer(info, channelAxis, ownsEncoding, allowance));
      }
    }
    var outputs = new ArrayList<Output>();
    for (int i = 0; i < graph.outputs().size(); i++) {
      String name = graph.outputs().get(i);
      List<String> floats = structure.floatsBefore(name).stream().map(graph::layerName).toList();
      outputs.add(new Output(graph.layerName(name), statistics.output(i).deviations(), floats));
    }
    Checks checks = statistics.checks(check);
    return new Results(
        ranOn, settings.reference(), statistics.samples(), outputs, layers, checks, task);
  }

  /** The detail of each row of {@link #results}. */
  public List<LayerDetail> details(Statistics statistics) {
    Graph graph = network.graph();
    List<String> names = graph.values().map(Value::name).toList();
    var positions = new HashMap<String, Integer>();
    names.forEach(name -> positions.put(name, positions.size()));
    var details = new ArrayList<LayerDetail>();
    for (String name : names) {
      List<String> read = graph.producer(name).inputs();
      List<Integer> inputs =
          read.stream().map(positions::get).filter(Objects::nonNull).distinct().toList();
      details.add(statistics.layer(name).detail(inputs, structure.channelAxis(name)));
    }
    return List.copyOf(details);
  }

  /** Runs a sample again, and shows {@code visitor} the tensors of each row of {@link #results}. */
  public void visit(Sample sample, @Nullable MatchedDump dump, Consumer<LayerTensors> visitor) {
    LayerTensors.walk(operators, settings, sample, dump, visitor);
  }

  /** A value as a host side has it. The graph is run again, as far as is needed. */
  public Tensor onHost(Sample sample, Side side, Value value) {
    var evaluator = new HostEvaluator(operators, sample, side, settings.foldsRelu());
    GraphEvaluator.walk(operators, List.of(evaluator), node -> !node.outputs().contains(value));
    return operators.fetch(evaluator.get(value.name()), value.name());
  }

  /** A dumped tensor's values, in PyTorch's order. */
  public Tensor onDevice(DeviceTensor tensor, Value value) {
    return operators.fetch(tensor.decode(operators, value), value.name());
  }

  /** A constant as a side has it. */
  public Tensor constant(String name, Side side) {
    return operators.fetch(operators.constant(name, side != Side.FLOAT), name);
  }
}
