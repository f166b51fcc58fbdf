package dev.layerscope.compare;

import dev.layerscope.api.Side;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.Value;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.toolchain.Torch;
import dev.layerscope.toolchain.Torch.Reading;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Measures one sample: a batch of steps for each node, whose tensors are summed and let go. */
final class SampleWalk {
  private final Operators operators;
  private final Structure structure;
  private final Settings settings;
  private final long index;
  private final @Nullable MatchedDump dump;
  private final HostLane exact;
  private final HostLane reference;
  private final HostLane quantized;
  private final @Nullable DeviceLane device;
  private final Statistics statistics;

  private record Readings(
      Reading exact, Reading reference, Reading quantized, @Nullable DeviceProbe device) {}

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
    exact = new HostLane(operators, sample, Side.FLOAT, false);
    reference =
        settings.reference() == Side.FLOAT
            ? exact
            : new HostLane(operators, sample, settings.reference(), false);
    quantized = new HostLane(operators, sample, Side.QUANTIZED, settings.foldsRelu());
    device = dump == null ? null : new DeviceLane(operators, sample, dump);
    statistics = Statistics.ofOneSample(dump);
  }

  Statistics run() {
    List<Lane> lanes =
        Stream.<Lane>of(exact, reference, quantized, device)
            .filter(Objects::nonNull)
            .distinct()
            .toList();
    Lane.walk(
        operators,
        lanes,
        node -> {
          measure(node);
          return true;
        });
    return statistics;
  }

  private void measure(Node node) {
    var recipe = new RecipeProbe(operators, structure, exact, node);
    List<Readings> readings = node.outputs().stream().map(value -> queue(node, value)).toList();
    operators.torch().flush();
    for (int i = 0; i < readings.size(); i++) {
      Value value = node.outputs().get(i);
      Readings read = readings.get(i);
      String what =
          "%s (%s) for sample %s".formatted(node.layerName(value), node.origin().source(), index);
      Tensor floats = read.exact().require(what);
      var sides =
          new Sides(
              read.reference().require(what),
              read.quantized().require(what),
              read.device() == null ? null : read.device().device());
      int channelAxis = structure.channelAxis(value.name());
      LayerStatistics layer = statistics.layer(value.name());
      layer.add(
          index,
          channelAxis,
          new LayerStatistics.Observation(
              sides, settings.reference(), floats, recipe.withQuantizedWeights(i)),
          operators.network().encoding(value).orElse(null));
      if (i == 0) {
        recipe.addHops(statistics, floats);
      }
      if (read.device() != null) {
        read.device().addTo(layer, channelAxis, floats);
      }
      addOutputs(value, floats.shape(), sides, read.device());
      UserMetrics.measure(settings, sides, what, layer::addMetric);
    }
  }

  private Readings queue(Node node, Value value) {
    Torch torch = operators.torch();
    Reading floats = torch.read(exact.get(value.name()));
    return new Readings(
        floats,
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
    }
  }
}
