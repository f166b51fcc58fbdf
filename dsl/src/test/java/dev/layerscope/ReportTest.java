package dev.layerscope;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.layerscope.api.Blame;
import dev.layerscope.api.Deviation;
import dev.layerscope.api.Deviations;
import dev.layerscope.api.Layer;
import dev.layerscope.api.RanOn;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.RecipeError;
import dev.layerscope.api.Side;
import dev.layerscope.tensor.DType;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.tensor.Tensor;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.IntToDoubleFunction;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tech.tablesaw.api.Table;

/** A report's figures, against direct computations on the tensors that it hands out. */
@Tag("slow")
class ReportTest {
  private static final int SAMPLES = 8;
  private static final int OUTLIER = 5;
  private static Quantized quantized;
  private static Run run;
  private static Report report;

  @BeforeAll
  static void compareEightSamples() {
    quantized = Tools.export("small").quantize(Recipe.A8W8);
    run = quantized.lower(Tools.HTP).run(Layerscope.emulator());
    report = run.compare();
  }

  private static double[] all(String layer, Side side) {
    return IntStream.range(0, SAMPLES)
        .boxed()
        .flatMapToDouble(i -> DoubleStream.of(report.layer(layer).sample(i).values(side).toArray()))
        .toArray();
  }

  private static double sum(int length, IntToDoubleFunction term) {
    return IntStream.range(0, length).mapToDouble(term).sum();
  }

  private static double sqnr(double[] a, double[] b) {
    return 10
        * Math.log10(
            sum(a.length, i -> a[i] * a[i]) / sum(a.length, i -> Math.pow(a[i] - b[i], 2)));
  }

  private static void assertEqualsDirect(Optional<Deviation> merged, double[] a, double[] b) {
    int n = a.length;
    var direct =
        new Deviation(
            sqnr(a, b),
            sum(n, i -> a[i] * b[i])
                / Math.sqrt(sum(n, i -> a[i] * a[i]) * sum(n, i -> b[i] * b[i])),
            sum(n, i -> Math.pow(a[i] - b[i], 2)) / n,
            sum(n, i -> Math.abs(a[i] - b[i])),
            IntStream.range(0, n).mapToDouble(i -> Math.abs(a[i] - b[i])).max().orElseThrow());
    assertThat(merged.orElseThrow())
        .usingRecursiveComparison()
        .withEqualsForType(
            (x, y) -> x.equals(y) || Math.abs(x - y) <= 1e-9 * Math.abs(y), Double.class)
        .isEqualTo(direct);
  }

  @Test
  void eightMergedSamplesEqualADirectComputation() {
    assertThat(report.results().samples()).isEqualTo(SAMPLES);
    assertThat(report.results().layers()).hasSize(5);
    for (Layer layer : report.results().layers()) {
      double[] f = all(layer.name(), Side.FLOAT);
      double[] q = all(layer.name(), Side.QUANTIZED);
      double[] d = all(layer.name(), Side.DEVICE);
      assertEqualsDirect(layer.deviations().quantized(), f, q);
      assertEqualsDirect(layer.deviations().quantizedToDevice(), q, d);
      assertEqualsDirect(layer.deviations().device(), f, d);
      assertThat(layer.codesUsed())
          .hasValue((int) DoubleStream.of(d).map(v -> v + 0.0).distinct().count());
    }
  }

  @Test
  void namesTheWorstSample() {
    LayerView conv = report.layer("conv");
    Deviations.WorstSample worst = conv.result().deviations().worstSample().orElseThrow();

    assertThat(worst.index()).isEqualTo(OUTLIER);
    LayerView outlier = conv.sample(OUTLIER);
    assertThat(worst.sqnr())
        .isCloseTo(
            sqnr(outlier.values(Side.FLOAT).toArray(), outlier.values(Side.DEVICE).toArray()),
            within(1e-9));
    assertThat(report.findings().getFirst().blame()).isEqualTo(Blame.INPUT);
    assertThat(report.toString()).contains("It is your input", "on sample " + OUTLIER);
  }

  @Test
  void worstChannelEqualsADirectComputation() {
    double[] f = all("conv", Side.FLOAT);
    double[] d = all("conv", Side.DEVICE);
    BiFunction<double[], Integer, double[]> channel =
        (values, c) ->
            IntStream.range(0, values.length)
                .filter(i -> i / (8 * 6) % 4 == c)
                .mapToDouble(i -> values[i])
                .toArray();
    List<Double> scores =
        IntStream.range(0, 4)
            .mapToObj(c -> sqnr(channel.apply(f, c), channel.apply(d, c)))
            .toList();

    Layer.Channel worst = report.layer("conv").result().worstChannel().orElseThrow();
    assertThat(worst.axis()).isEqualTo(1);
    assertThat(worst.index()).isEqualTo(scores.indexOf(Collections.min(scores)));
    assertThat(worst.sqnr()).isCloseTo(Collections.min(scores), within(1e-9));
  }

  @Test
  void recipesOwnErrorEqualsADirectComputation() {
    Layer conv = report.layer("conv").result();
    Encoding encoding = conv.info().encoding().orElseThrow();
    double[] f = all("conv", Side.FLOAT);
    double[] rounded = DoubleStream.of(f).map(v -> encoding.value(encoding.code(v))).toArray();
    double[] clipped =
        DoubleStream.of(f)
            .map(v -> Math.clamp(v, encoding.value(0), encoding.value(255)))
            .toArray();
    double[] roundedOnly =
        IntStream.range(0, f.length).mapToDouble(i -> f[i] + rounded[i] - clipped[i]).toArray();
    double afterTanh =
        sqnr(
            DoubleStream.of(f).map(Math::tanh).toArray(),
            DoubleStream.of(rounded).map(Math::tanh).toArray());

    RecipeError error = conv.recipeError();
    assertThat(error.clipping().orElseThrow()).isCloseTo(sqnr(f, clipped), within(1e-6));
    assertThat(error.rounding().orElseThrow()).isCloseTo(sqnr(f, roundedOnly), within(1e-6));
    assertThat(error.oneHop().orElseThrow())
        .isCloseTo(Math.min(sqnr(f, rounded), afterTanh), within(0.01));
    // The first layer's inputs are float in W as well.
    assertThat(error.weights().orElseThrow())
        .isCloseTo(sqnr(f, all("conv", Side.WEIGHTS)), within(1e-6));
  }

  @Test
  void codesAreInTheDevicesLayout() {
    LayerView conv = report.layer("conv");
    Tensor codes = conv.codes();
    Tensor values = conv.values(Side.DEVICE);
    Encoding encoding = conv.result().info().encoding().orElseThrow();

    assertThat(codes.dtype()).isEqualTo(DType.UINT8);
    assertThat(codes.shape()).containsExactly(1L, 8L, 6L, 4L);
    assertThat(values.shape()).containsExactly(1L, 4L, 8L, 6L);
    for (long i = 0; i < codes.size(); i++) {
      assertThat(encoding.value(codes.get(i)))
          .isCloseTo(values.get(i % 4 * 48 + i / 4), within(1e-5));
    }
  }

  @Test
  void weightsComeFloatOrQuantized() {
    double[] exact = report.layer("head").constants(Side.FLOAT).getFirst().toArray();
    double[] rounded = report.layer("head").constants(Side.QUANTIZED).getFirst().toArray();

    assertThat(exact).hasSize(20);
    assertThat(sqnr(exact, rounded)).isBetween(40.0, 60.0);
  }

  @Test
  void numpyReadsWhatIsSaved(@TempDir Path folder) throws Exception {
    Tensor values = report.layer("head").sample(3).values(Side.DEVICE);
    values.save(folder.resolve("head.npy").toString());
    Table dump = run.dump(folder.resolve("dump").toString(), 3);
    String file =
        dump.where(dump.stringColumn("tensor").isEqualTo("aten_convolution_default@0"))
            .getString(0, "file");

    assertThat(folder.resolve("dump").toFile().list())
        .hasSize((int) report.results().checks().dumped())
        .hasSize(dump.rowCount());
    Tools.python(
        folder,
        "-c",
        """
        import numpy as np
        head, codes = np.load('head.npy'), np.load('dump/%s')
        assert head.shape == (1, 5) and head.dtype == 'float32' and head[0, 4] == %s
        assert codes.shape == (1, 8, 6, 4) and codes.sum() == %s
        """
            .formatted(
                file,
                values.get(4),
                DoubleStream.of(report.layer("conv").sample(3).codes().toArray()).sum()));
  }

  @Test
  void aLambdaIsAMetric() {
    var kept = new ArrayList<Tensor>();
    Report withMetric =
        run.compare(
            Layerscope.metric(
                "first",
                (reference, actual) -> {
                  kept.add(reference);
                  return actual.get(0) - reference.get(0);
                }));

    double[] f = all("head", Side.FLOAT);
    double[] d = all("head", Side.DEVICE);
    assertThat(withMetric.layers().doubleColumn("F-D first").getDouble(4))
        .isCloseTo(sum(SAMPLES, i -> d[5 * i] - f[5 * i]) / SAMPLES, within(1e-12));
    assertThat(withMetric.layers().columnNames()).contains("F-Q first", "Q-D first");
    assertThat(kept.getFirst().toArray())
        .isEqualTo(report.layer("image").values(Side.FLOAT).toArray());
  }

  @Test
  void aFailingMetricIsNamed() {
    assertThatThrownBy(
            () -> run.compare(Layerscope.metric("far", (reference, _) -> reference.get(100))))
        .hasMessageContainingAll("The metric 'far' failed on aten_mean_dim", "[1, 4]");
    assertThatThrownBy(() -> run.compare(Layerscope.metric("MSE", (_, _) -> 0)))
        .hasMessageContaining("Choose another name");
  }

  @Test
  void theHostAloneGivesTheSameQuantizedSide() {
    var host = new AtomicReference<Report>();
    assertThat(Tools.stagesOf(() -> host.set(quantized.compare(Tools.HTP)))).doesNotContain("run");

    Function<Layer, List<Object>> hostSide =
        layer -> List.of(layer.info(), layer.deviations().quantized(), layer.recipeError());
    assertThat(host.get().results().layers().stream().map(hostSide))
        .containsExactlyElementsOf(report.results().layers().stream().map(hostSide).toList());
    assertThat(host.get().results().ranOn()).isEqualTo(RanOn.HOST);
    assertThat(host.get().layers().columnNames()).noneMatch(name -> name.contains("-D"));
    assertThatThrownBy(() -> host.get().layer("conv").values(Side.DEVICE))
        .hasMessageContaining("has no D");
  }

  @Test
  void aMissSuggestsNames() {
    assertThatThrownBy(() -> run.dump("pom.xml")).hasMessageContaining("pom.xml is not a folder");
    assertThatThrownBy(() -> report.layer("hed")).hasMessageContaining("The nearest are: head");
    assertThatThrownBy(() -> report.layer("head").sample(SAMPLES))
        .hasMessageContaining("The samples are 0 to 7");
    assertThatThrownBy(() -> report.plot("F-D SNR"))
        .hasMessageContaining("The nearest are: F-D SQNR");
  }
}
