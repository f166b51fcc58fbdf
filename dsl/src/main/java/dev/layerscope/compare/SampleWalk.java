package dev.layerscope.compare;

import static java.util.Objects.requireNonNull;

import dev.layerscope.api.Side;
import dev.layerscope.compare.stats.Answers;
import dev.layerscope.compare.stats.Sides;
import dev.layerscope.compare.stats.Window;
import dev.layerscope.compare.walk.DeviceReplay;
import dev.layerscope.compare.walk.GraphEvaluator;
import dev.layerscope.compare.walk.HostEvaluator;
import dev.layerscope.compare.walk.MatchedDump;
import dev.layerscope.compare.walk.Operators;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.Structure;
import dev.layerscope.graph.Value;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.worker.Torch;
import dev.layerscope.worker.Torch.Reading;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Measures one sample: a batch of commands for each node, whose tensors are summed and freed. */
final class SampleWalk {
  /** The sums fall into two parts, which one walk may take together or two walks apart. */
  enum Part {
    /** What needs F alone: the recipe's own error, and the magnitudes. */
    RECIPE,
    /** The sides against one another, and the device's own error. */
    SIDES
  }

  private final Operators operators;
  private final Structure structure;
  private final Settings settings;
  private final long index;
  private final @Nullable MatchedDump dump;
  private final HostEvaluator exact;
  private final HostEvaluator reference;
  private final HostEvaluator quantized;
  private final @Nullable DeviceReplay device;
  private final Statistics statistics = new Statistics();

  private record Readings(Reading reference, Reading quantized, @Nullable DeviceProbe device) {}

  SampleWalk(
      Operators operators,
      Structure structure,
      Settings settings,
      long index,
      Sample sample,
      @Nullable MatchedDump dump) {
    this.operators = operators;
    this.structure = structure;
    this.settings = settings;
    this.index = index;
    this.dump = dump;
    exact = new HostEvaluator(operators, sample, Side.FLOAT, false);
    reference =
        settings.reference() == Side.FLOAT
            ? exact
            : new HostEvaluator(operators, sample, settings.reference(), false);
    quantized = new HostEvaluator(operators, sample, Side.QUANTIZED, settings.foldsRelu());
    device = dump == null ? null : new DeviceReplay(operators, sample, dump);
  }

  Statistics run(Set<Part> parts) {
    boolean sides = parts.contains(Part.SIDES);
    List<GraphEvaluator> evaluators =
        sides
            ? Stream.<GraphEvaluator>of(exact, reference, quantized, device)
                .filter(Objects::nonNull)
                .distinct()
                .toList()
            : List.of(exact);
    GraphEvaluator.walkAll(operators, evaluators, node -> measure(node, parts));
    if (sides) {
      statistics.countSample(dump);
    }
    return statistics;
  }

  private void measure(Node node, Set<Part> parts) {
    Torch torch = operators.torch();
    RecipeProbe recipe =
        parts.contains(Part.RECIPE) ? new RecipeProbe(operators, structure, exact, node) : null;
    List<Reading> floats =
        node.outputs().stream().map(value -> torch.read(exact.get(value.name()))).toList();
    var others = new ArrayList<Readings>();
    if (parts.contains(Part.SIDES)) {
      for (int i = 0; i < floats.size(); i++) {
        others.add(queue(node, node.outputs().get(i), floats.get(i)));
      }
    }
    torch.flush();
    for (int i = 0; i < floats.size(); i++) {
      Value value = node.outputs().get(i);
      String what =
          "%s (%s) for sample %s".formatted(node.layerName(value), node.origin().source(), index);
      Tensor tensor = floats.get(i).require(what);
      if (recipe != null) {
        LayerStatistics layer = statistics.layer(value.name());
        layer.addRecipe(tensor, recipe.withQuantizedWeights(i), encoding(value));
        if (i == 0) {
          recipe.addHops(statistics, tensor);
        }
      }
      if (!others.isEmpty()) {
        addSides(value, what, tensor, others.get(i));
      }
    }
  }

  private void addSides(Value value, String what, Tensor floats, Readings read) {
    Tensor expected = read.reference().require(what);
    Tensor rounded = read.quantized().require(what);
    var sides = new Sides(expected, rounded, read.device() == null ? null : read.device().device());
    int channelAxis = structure.channelAxis(value.name());
    LayerStatistics layer = statistics.layer(value.name());
    layer.addSides(index, channelAxis, sides, settings.reference(), encoding(value));
    if (read.device() != null) {
      read.device().addTo(layer, channelAxis, floats);
    }
    addOutputs(value, floats.shape(), sides, read.device());
    UserMetrics.measure(settings, sides, what, layer::addMetric);
  }

  private @Nullable Encoding encoding(Value value) {
    return operators.network().encoding(value).orElse(null);
  }

  private Readings queue(Node node, Value value, Reading floats) {
    Torch torch = operators.torch();
    return new Readings(
        settings.reference() == Side.FLOAT ? floats : torch.read(reference.get(value.name())),
        torch.read(quantized.get(value.name())),
        device == null || dump == null
            ? null
            : new DeviceProbe(operators, device, dump, node, value));
  }

  private void addOutputs(Value value, List<Long> shape, Sides sides, @Nullable DeviceProbe probe) {
    for (int i : operators.network().graph().outputPositions(value.name())) {
      var returned =
          new Sides(sides.reference(), sides.quantized(), probe == null ? null : probe.output(i));
      var window = new Window(shape, -1);
      while (window.advance()) {
        statistics.output(i).add(window, returned);
      }
      statistics.output(i).endSample(index);
      if (structure.looksLikeLogits(value)) {
        statistics.addAnswers(
            Answers.of(i, requireNonNull(returned.reference()), requireNonNull(returned.actual())));
      }
    }
  }
}
