package dev.layerscope.compare;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.layerscope.api.Deviation;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.api.Side;
import dev.layerscope.compare.stats.Moments;
import dev.layerscope.compare.stats.Residual;
import dev.layerscope.compare.stats.Sides;
import dev.layerscope.tensor.DType;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.tensor.Tensor;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Random;
import java.util.function.Function;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class StatisticsTest {
  private static final double INF = Double.POSITIVE_INFINITY;
  private static final Encoding BYTES = new Encoding(0.5, 128, 0, 255);

  private static Deviation deviation(double[] reference, double[] actual) {
    return Moments.of(Tensor.of(reference), Tensor.of(actual)).deviation().orElseThrow();
  }

  private static Layer layer(LayerStatistics statistics, int channelAxis) {
    var info =
        new LayerInfo(
            "n",
            "forward",
            0,
            OptionalInt.empty(),
            "n",
            0,
            "add",
            "",
            "",
            "",
            "",
            "cpu",
            DType.FLOAT32,
            List.of(),
            Optional.empty());
    return statistics.layer(info, channelAxis, true, Allowance.NONE);
  }

  private static LayerStatistics sample(long index, Tensor reference, Tensor device) {
    var statistics = new LayerStatistics();
    statistics.addSides(index, 1, new Sides(reference, null, device), Side.FLOAT, BYTES);
    statistics.addRecipe(reference, null, BYTES);
    return statistics;
  }

  @Test
  void aCaseWorkedOutOnPaper() {
    Deviation found = deviation(new double[] {3, 4}, new double[] {3, 2});

    assertThat(found.sqnr()).isCloseTo(10 * Math.log10(25 / 4.0), within(1e-12));
    assertThat(found.cosine()).isCloseTo(17 / (5 * Math.sqrt(13)), within(1e-12));
    assertThat(List.of(found.mse(), found.l1(), found.maxError())).containsExactly(2.0, 2.0, 2.0);
  }

  @Test
  void zerosInfinitiesAndNans() {
    assertThat(deviation(new double[] {0, 0}, new double[] {0, 0}))
        .isEqualTo(new Deviation(INF, 1, 0, 0, 0));
    assertThat(deviation(new double[] {0, 0}, new double[] {0, 1}))
        .isEqualTo(new Deviation(-INF, 0, 0.5, 1, 1));
    assertThat(deviation(new double[] {-INF, 10}, new double[] {-INF, 9}).sqnr())
        .isCloseTo(20, within(1e-12));
    assertThat(deviation(new double[] {1, 2}, new double[] {INF, 2}).sqnr()).isEqualTo(-INF);
    Deviation nan = deviation(new double[] {1, 2}, new double[] {Double.NaN, 3});
    assertThat(List.of(nan.sqnr(), nan.cosine(), nan.mse(), nan.l1(), nan.maxError()))
        .allMatch(value -> value.isNaN());
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 7, 682, 683, 2048, 2049})
  void mergedSamplesEqualOneLargeSample(int length) {
    var random = new Random(length);
    int size = 3 * length;
    double[] reference = random.doubles(4L * size, -90, 90).toArray();
    double[] device =
        DoubleStream.of(reference).map(value -> value + random.nextGaussian()).toArray();
    IntStream.range(2 * size + length, 2 * size + 2 * length).forEach(i -> device[i] += 400);
    var merged = new LayerStatistics();
    for (int i = 0; i < 4; i++) {
      int from = i * size;
      Function<double[], Tensor> part =
          values -> Tensor.of(Arrays.copyOfRange(values, from, from + size), 1, 3, length);
      merged.merge(sample(i, part.apply(reference), part.apply(device)));
    }

    Layer found = layer(merged, 1);
    assertThat(found)
        .usingRecursiveComparison()
        .ignoringFields("deviations.worstSample", "recipeError")
        .withEqualsForType((a, b) -> Math.abs(a - b) <= 1e-9 * Math.abs(b), Double.class)
        .isEqualTo(
            layer(
                sample(0, Tensor.of(reference, 4, 3, length), Tensor.of(device, 4, 3, length)), 1));
    assertThat(found.deviations().worstSample().orElseThrow().index()).isEqualTo(2);
    assertThat(found.worstChannel().orElseThrow().index()).isEqualTo(1);
  }

  @Test
  void aSampleWithANanIsTheWorstAndIsCounted() {
    Tensor ones = Tensor.of(new double[] {1, 1, 1}, 1, 3);
    LayerStatistics statistics = sample(0, ones, Tensor.of(new double[] {9, 9, 9}, 1, 3));
    statistics.merge(sample(1, ones, Tensor.of(new double[] {Double.NaN, INF, -INF}, 1, 3)));
    statistics.merge(sample(2, ones, ones));

    Layer layer = layer(statistics, 1);
    assertThat(layer.deviations().worstSample().orElseThrow().index()).isEqualTo(1);
    assertThat(layer.nonFinite())
        .isEqualTo(
            Map.of(Side.FLOAT, new Layer.NonFinite(0, 0), Side.DEVICE, new Layer.NonFinite(1, 2)));
  }

  @Test
  void aWrongCopyRaisesAnAlarmAtARightLayer() {
    Tensor right = Tensor.of(new double[] {1, 20, 40});
    var statistics = new LayerStatistics();
    statistics.addOwn(Residual.of(right, right, BYTES, -1));
    statistics.addCopy(
        "its copy 'permute'", Residual.of(right, Tensor.of(new double[] {20, 1, 40}), BYTES, -1));

    assertThat(layer(statistics, -1).alarm().orElseThrow())
        .startsWith("RMS")
        .endsWith("in its copy 'permute'");
  }
}
