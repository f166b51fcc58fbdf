package dev.layerscope.compare;

import static java.util.Objects.requireNonNull;

import dev.layerscope.api.Side;
import dev.layerscope.compare.stats.ErrorByValue;
import dev.layerscope.compare.stats.Histograms;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.tensor.Tensor;
import java.util.Comparator;
import java.util.Map;
import java.util.Optional;

/**
 * The shape of a layer's tensors in one sample, small enough to keep for every layer.
 *
 * @param values its result
 * @param departure the error of D against Q; or, where there is no D, of Q against the reference
 * @param weights its largest float constant
 * @param exportedWeights its weights before {@code equalize()}, if that has changed them
 */
public record LayerHistograms(
    Histograms values,
    ErrorByValue departure,
    Optional<Histograms> weights,
    Optional<Histograms> exportedWeights) {
  public static LayerHistograms of(LayerTensors layer, Side reference) {
    double step = layer.encoding().map(Encoding::scale).orElse(layer.value().isFloat() ? 0.0 : 1.0);
    Map<Side, Tensor> values = layer.values();
    Side from = values.containsKey(Side.DEVICE) ? Side.QUANTIZED : reference;
    Side to = values.containsKey(Side.DEVICE) ? Side.DEVICE : Side.QUANTIZED;
    return new LayerHistograms(
        Histograms.of(values, step),
        ErrorByValue.of(
            from, to, requireNonNull(values.get(from)), requireNonNull(values.get(to)), step),
        layer.constants().stream()
            .filter(constant -> inQ(constant).size() > 1 && inQ(constant).dtype().isFloat())
            .max(Comparator.comparingLong(constant -> inQ(constant).size()))
            .map(constant -> Histograms.of(constant, 0)),
        layer.exported().map(stored -> Histograms.of(Map.of(Side.FLOAT, stored.read()), 0)));
  }

  private static Tensor inQ(Map<Side, Tensor> constant) {
    return requireNonNull(constant.get(Side.QUANTIZED));
  }
}
