package dev.layerscope.compare;

import com.google.common.collect.Maps;
import dev.layerscope.api.Deviations;
import dev.layerscope.api.DeviceError;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.api.Side;
import dev.layerscope.compare.stats.Magnitudes;
import dev.layerscope.compare.stats.Moments;
import dev.layerscope.compare.stats.PairStatistics;
import dev.layerscope.compare.stats.RecipeStatistics;
import dev.layerscope.compare.stats.Residual;
import dev.layerscope.compare.stats.Sides;
import dev.layerscope.compare.stats.SqnrSeries;
import dev.layerscope.compare.stats.ValueStatistics;
import dev.layerscope.compare.stats.Window;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.tensor.Tensor;
import java.util.DoubleSummaryStatistics;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** All that is summed for one layer. Samples combine by {@link #merge}. */
public final class LayerStatistics {
  private static final int KEPT_SAMPLES = 64;
  private static final int KEPT_CHANNELS = 256;

  private final SqnrSeries.Builder samples = new SqnrSeries.Builder(KEPT_SAMPLES);
  private final PairStatistics pairs = new PairStatistics();
  private final ValueStatistics values = new ValueStatistics();
  private final RecipeStatistics recipe = new RecipeStatistics();
  private final Magnitudes magnitudes = new Magnitudes();
  private final Map<String, Residual> copies = new LinkedHashMap<>();
  // Sums with users' metrics are never saved.
  private final transient Map<String, DoubleSummaryStatistics> metrics = new LinkedHashMap<>();
  private @Nullable Residual own;
  private @Nullable String unmeasured;

  /** Takes all sums over a sample's sides in one pass. {@code side} is the reference's side. */
  public void addSides(
      long sample, int channelAxis, Sides sides, Side side, @Nullable Encoding encoding) {
    List<Tensor> tensors =
        Stream.of(sides.reference(), sides.quantized(), sides.device())
            .filter(Objects::nonNull)
            .toList();
    Window.inParts(tensors, channelAxis, window -> sumSides(window, sides, side, encoding))
        .forEach(this::merge);
    pairs.endSample(sample);
    Optional<Deviations.WorstSample> worst = pairs.deviations().worstSample();
    worst.ifPresent(only -> samples.add(Math.toIntExact(sample), only.sqnr()));
  }

  private static LayerStatistics sumSides(
      Window window, Sides sides, Side side, @Nullable Encoding encoding) {
    var part = new LayerStatistics();
    Tensor reference = sides.reference();
    Tensor actual = sides.actual();
    while (window.advance()) {
      part.pairs.add(window, sides);
      part.values.addNonFinite(window, side, reference);
      part.values.addNonFinite(window, Side.QUANTIZED, sides.quantized());
      part.values.addNonFinite(window, Side.DEVICE, sides.device());
      if (reference != null && actual != null) {
        part.values.addChannels(window, reference, actual);
      }
      if (actual != null && encoding != null) {
        part.values.addCodes(window, actual, encoding);
      }
    }
    return part;
  }

  /** Takes the sums over F, and over the layer as it is from F's inputs and quantized constants. */
  public void addRecipe(
      Tensor exact, @Nullable Tensor withQuantizedWeights, @Nullable Encoding encoding) {
    List<Tensor> tensors = Stream.of(exact, withQuantizedWeights).filter(Objects::nonNull).toList();
    Window.inParts(
            tensors,
            -1,
            window -> {
              var part = new LayerStatistics();
              while (window.advance()) {
                part.magnitudes.add(window, exact, encoding);
                if (encoding != null) {
                  part.recipe.addRange(window, exact, encoding);
                }
                if (withQuantizedWeights != null) {
                  part.recipe.addWeights(window, exact, withQuantizedWeights);
                }
              }
              return part;
            })
        .forEach(this::merge);
  }

  void addHop(String consumer, Moments effect) {
    recipe.addHop(consumer, effect);
  }

  void addOwn(Residual residual) {
    own = own == null ? residual : own.merge(residual);
  }

  /** Adds how far a further copy of the layer on the device is from the layer. */
  void addCopy(String description, Residual residual) {
    copies.merge(description, residual, Residual::merge);
  }

  void addMetric(String column, double value) {
    metric(column).accept(value);
  }

  private DoubleSummaryStatistics metric(String column) {
    return metrics.computeIfAbsent(column, _ -> new DoubleSummaryStatistics());
  }

  void unmeasured(String reason) {
    unmeasured = reason;
  }

  void merge(LayerStatistics other) {
    pairs.merge(other.pairs);
    samples.addAll(other.samples.build());
    values.merge(other.values);
    recipe.merge(other.recipe);
    magnitudes.merge(other.magnitudes);
    other.copies.forEach(this::addCopy);
    other.metrics.forEach((column, sums) -> metric(column).combine(sums));
    if (other.own != null) {
      addOwn(other.own);
    }
    unmeasured = unmeasured == null ? other.unmeasured : unmeasured;
  }

  Layer layer(LayerInfo info, int channelAxis, boolean ownsEncoding, Allowance allowance) {
    return new Layer(
        info,
        pairs.deviations(),
        deviceError(info.op(), allowance),
        recipe.error(ownsEncoding),
        values.worstChannel(channelAxis),
        values.codesUsed(),
        magnitudes.range(),
        magnitudes.medianSteps(),
        values.nonFinite(),
        Maps.transformValues(metrics, DoubleSummaryStatistics::getAverage),
        Optional.ofNullable(unmeasured));
  }

  LayerDetail detail(List<Integer> inputs, int channelAxis) {
    var channels = new SqnrSeries.Builder(KEPT_CHANNELS);
    values
        .channels(channelAxis)
        .forEach(channel -> channels.add(Math.toIntExact(channel.index()), channel.sqnr()));
    return new LayerDetail(inputs, samples.build(), channels.build());
  }

  /** The layer's own error; or that of a copy, if only the copy is beyond the limits. */
  private Optional<DeviceError> deviceError(String op, Allowance allowance) {
    Optional<DeviceError> error =
        Optional.ofNullable(own).map(residual -> Limits.judge(op, residual, allowance));
    if (error.isPresent() && !error.get().withinLimits()) {
      return error;
    }
    for (var copy : copies.entrySet()) {
      DeviceError found = Limits.judge("copy", copy.getValue());
      if (!found.withinLimits()) {
        Optional<String> alarm = found.alarm().map(text -> text + " in " + copy.getKey());
        return Optional.of(
            new DeviceError(found.sqnr(), found.steps(), alarm, true, found.line(), found.axes()));
      }
    }
    return error;
  }
}
