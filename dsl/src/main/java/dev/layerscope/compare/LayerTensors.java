package dev.layerscope.compare;

import com.google.common.collect.Maps;
import dev.layerscope.api.Side;
import dev.layerscope.compare.walk.GraphEvaluator;
import dev.layerscope.compare.walk.HostEvaluator;
import dev.layerscope.compare.walk.MatchedDump;
import dev.layerscope.compare.walk.Operators;
import dev.layerscope.graph.Constant;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.graph.Value;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.worker.Torch;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One layer's tensors in one sample. They are valid until the walk moves on.
 *
 * @param values its result on each side that has one
 * @param constants each constant that it reads, as Q has it and, if F is the reference, as F does
 * @param exported its weights as the model has them, if {@code equalize()} has changed them
 */
public record LayerTensors(
    Value value,
    Optional<Encoding> encoding,
    Map<Side, Tensor> values,
    List<Map<Side, Tensor>> constants,
    Optional<StoredTensor> exported) {

  /** Shows {@code visitor} every layer, in the order of a report's rows. */
  static void walk(
      Operators operators,
      Settings settings,
      Sample sample,
      @Nullable MatchedDump dump,
      Consumer<LayerTensors> visitor) {
    Torch torch = operators.torch();
    Network network = operators.network();
    var reference = new HostEvaluator(operators, sample, settings.reference(), false);
    var quantized = new HostEvaluator(operators, sample, Side.QUANTIZED, settings.foldsRelu());
    GraphEvaluator.walkAll(
        operators,
        List.of(reference, quantized),
        node -> {
          for (Value value : node.outputs()) {
            var values = new EnumMap<Side, Torch.Reading>(Side.class);
            values.put(settings.reference(), torch.read(reference.get(value.name())));
            values.put(Side.QUANTIZED, torch.read(quantized.get(value.name())));
            if (dump != null) {
              dump.decode(operators, value)
                  .ifPresent(own -> values.put(Side.DEVICE, torch.read(own)));
            }
            List<Map<Side, Torch.Reading>> constants =
                node.inputs().stream()
                    .filter(network.constants()::containsKey)
                    .map(name -> constant(operators, name, settings.reference()))
                    .toList();
            torch.flush();
            Map<Side, Tensor> results = tensors(values, value);
            List<Map<Side, Tensor>> read =
                constants.stream().map(constant -> tensors(constant, value)).toList();
            Optional<StoredTensor> exported =
                node.inputs().stream()
                    .flatMap(
                        name -> network.derived(name).flatMap(Constant.Derived::exported).stream())
                    .findFirst();
            visitor.accept(
                new LayerTensors(value, network.encoding(value), results, read, exported));
          }
        });
  }

  private static Map<Side, Torch.Reading> constant(
      Operators operators, String name, Side reference) {
    var sides = new EnumMap<Side, Torch.Reading>(Side.class);
    for (Side side :
        reference == Side.FLOAT ? List.of(Side.FLOAT, Side.QUANTIZED) : List.of(Side.QUANTIZED)) {
      sides.put(side, operators.torch().read(operators.constant(name, side != Side.FLOAT)));
    }
    return sides;
  }

  private static Map<Side, Tensor> tensors(Map<Side, Torch.Reading> readings, Value value) {
    return new TreeMap<>(Maps.transformValues(readings, reading -> reading.require(value.name())));
  }
}
