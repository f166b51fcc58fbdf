package dev.layerscope.diagnose.causes;

import static dev.layerscope.text.Numbers.decibels;

import com.google.common.collect.Lists;
import dev.layerscope.api.Blame;
import dev.layerscope.api.Layer;
import dev.layerscope.graph.Weights;
import dev.layerscope.options.Precision;
import dev.layerscope.text.Numbers;
import dev.layerscope.whatif.TensorEdit;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntPredicate;
import java.util.function.Supplier;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** Weights whose steps are too coarse, mostly because all rows share the widest one's scale. */
final class WeightGranularity extends LayerCause {
  // Gaussian weights score about 38 dB at 8 bits.
  private static final double SUSPECT_DB = 33;
  // A row that is smaller still is dead in the float model too.
  private static final double ALIVE = 1e-6;

  WeightGranularity() {
    super("weight-granularity");
  }

  @Override
  List<Suspect> suspects(DiagnosisContext context) {
    List<Weights> endangered =
        context.weights().stream()
            .filter(one -> one.hasChannels() && !one.grid().isPerChannel())
            .filter(one -> IntStream.range(0, one.channels()).anyMatch(crushed(one)))
            .toList();
    Map<String, List<Layer.Channel>> destroyed =
        context.whatIfs().destroyedByWeights(endangered, context.samples());
    return context.weights().stream()
        .flatMap(
            one ->
                suspect(context, one, destroyed.getOrDefault(one.node().result(), List.of()))
                    .stream())
        .toList();
  }

  private static Optional<Suspect> suspect(
      DiagnosisContext context, Weights weights, List<Layer.Channel> noisy) {
    String value = weights.node().result();
    double local = context.layer(value).recipeError().weights().orElse(Double.POSITIVE_INFINITY);
    Map<String, TensorEdit> changes = Map.of(weights.name(), new TensorEdit.Lowered());
    IntPredicate crushed = crushed(weights);
    List<Layer.Channel> destroyed =
        noisy.stream().filter(channel -> crushed.test((int) channel.index())).toList();
    double worst = Math.min(local, typicalChannel(weights));
    if (worst >= SUSPECT_DB && destroyed.isEmpty()) {
      return Optional.empty();
    }
    Supplier<String> evidence = () -> evidence(context, weights, local, destroyed);
    Set<String> covers = destroyed.isEmpty() ? Set.of() : Set.of(value);
    return Optional.of(new Suspect(value, worst, !destroyed.isEmpty(), evidence, changes, covers));
  }

  /** The SQNR if all channels counted alike. In the layer's SQNR, the widest ones dominate. */
  private static double typicalChannel(Weights weights) {
    if (weights.grid().isPerChannel()) {
      return Double.POSITIVE_INFINITY;
    }

    double widest = weights.magnitudes().max().orElse(0);
    DoubleStream noises =
        IntStream.range(0, weights.channels())
            .filter(row -> weights.magnitude(row) > ALIVE * widest)
            .mapToDouble(row -> Math.pow(weights.grid().scale(row) / weights.magnitude(row), 2));
    return -10 * Math.log10(noises.map(noise -> Math.min(1, noise)).average().orElse(0));
  }

  /** Whether all weights of a channel are smaller than one step. */
  private static IntPredicate crushed(Weights weights) {
    double widest = weights.magnitudes().max().orElse(0);
    return row ->
        row < weights.channels()
            && weights.magnitude(row) < weights.grid().scale(row)
            && weights.magnitude(row) > ALIVE * widest;
  }

  private static String evidence(
      DiagnosisContext context, Weights weights, double local, List<Layer.Channel> destroyed) {
    double[] rows = weights.magnitudes().sorted().toArray();
    return "With only its weights quantized, to %s bits and %s, the layer scores %s. The widest channel is %s times the median, and %s%% of the weights become zero.%s"
        .formatted(
            weights.grid().bits(),
            weights.grid().isPerChannel()
                ? "a scale for each channel"
                    + (context.recipe().options().blockSize().isPresent() ? " or block" : "")
                : "one scale",
            decibels(local),
            Numbers.fixed(rows[rows.length - 1] / rows[rows.length / 2], 1),
            Numbers.fixed(100 * weights.zeroed(), 0),
            destroyed.isEmpty() ? "" : " That destroys " + ChannelImbalance.describe(destroyed));
  }

  @Override
  public Advice advice(DiagnosisContext context, Suspect top, List<Suspect> suspects) {
    boolean oneScale =
        context.weights().stream()
            .filter(one -> top.changes().containsKey(one.name()))
            .anyMatch(one -> one.hasChannels() && !one.grid().isPerChannel());
    List<String> values = Lists.transform(suspects, Suspect::value);
    var finer =
        new Advice(
            Blame.RECIPE,
            oneScale
                ? "Give each channel its own scale and, if that is not enough, more bits."
                : "These weights need more bits.",
            Remedies.finerWeights(context, values));
    boolean underAByte = Precision.of(context.recipe().precision()).weightBits() < Byte.SIZE;
    return oneScale && !(underAByte && context.tokenSteps().isPresent())
        ? finer
        : new TuningAdvice(context, finer).forWeights(values);
  }
}
