package dev.layerscope.view;

import dev.layerscope.api.Blame;
import dev.layerscope.api.Checks;
import dev.layerscope.api.Deviation;
import dev.layerscope.api.Deviations;
import dev.layerscope.api.DeviceError;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.api.Output;
import dev.layerscope.api.RanOn;
import dev.layerscope.api.Range;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.RecipeError;
import dev.layerscope.api.Results;
import dev.layerscope.api.Side;
import dev.layerscope.compare.LayerDetail;
import dev.layerscope.compare.LayerHistograms;
import dev.layerscope.compare.stats.Bins;
import dev.layerscope.compare.stats.ErrorByValue;
import dev.layerscope.compare.stats.Histograms;
import dev.layerscope.compare.stats.SqnrSeries;
import dev.layerscope.finding.Diagnosis;
import dev.layerscope.finding.FindingData;
import dev.layerscope.finding.Remedy;
import dev.layerscope.report.Document;
import dev.layerscope.report.Provenance;
import dev.layerscope.tensor.DType;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Reports that are made up, for tests of their views. */
public final class Documents {
  public static final String MARKUP = "</script><img src=x onerror='alert(1)'>\\\"\n\u001b[2J";
  public static final String FORMULA = "=HYPERLINK(\"x\",\"y\")";
  public static final double INF = Double.POSITIVE_INFINITY;

  private Documents() {}

  public static Deviations deviations(double sqnr) {
    Optional<Deviation> deviation = Optional.of(new Deviation(sqnr, 0.5, 1.25e-7, 1234.5, 2));
    return new Deviations(
        deviation, deviation, deviation, Optional.of(new Deviations.WorstSample(0, sqnr)));
  }

  public static Layer layer(String name, String module, double sqnr, double oneHop, String alarm) {
    return layer(name, module, "add", deviations(sqnr), OptionalDouble.of(oneHop), alarm);
  }

  public static Layer layer(
      String name,
      String module,
      String op,
      Deviations deviations,
      OptionalDouble oneHop,
      String alarm) {
    var info =
        new LayerInfo(
            name,
            "forward",
            0,
            OptionalInt.of(1),
            name,
            0,
            op,
            module,
            "net.py:3",
            "x + y",
            "add_1",
            "npu",
            DType.FLOAT32,
            List.of(2L),
            Optional.empty());
    OptionalDouble none = OptionalDouble.empty();
    return new Layer(
        info,
        deviations,
        Optional.of(
            new DeviceError(
                60,
                Optional.of(new DeviceError.Steps(0.25, 1)),
                Optional.ofNullable(alarm),
                false,
                Optional.of(new DeviceError.Line(2, 0, 1)),
                List.of(1, 0))),
        new RecipeError(none, none, none, oneHop),
        Optional.empty(),
        OptionalInt.empty(),
        Optional.of(new Range(-1, 2)),
        none,
        Map.of(
            Side.DEVICE,
            new Layer.NonFinite(
                Double.isNaN(deviations.overall().orElseThrow().sqnr()) ? 1 : 0, 0)),
        Map.of(),
        Optional.empty());
  }

  public static Document document(double outputSqnr, Layer... layers) {
    var checks = new Checks(OptionalDouble.of(130), OptionalDouble.of(INF), 3, List.of());
    var output = new Output("a", deviations(outputSqnr), List.of());
    var results =
        new Results(
            RanOn.HTP_EMULATOR,
            Side.FLOAT,
            1,
            List.of(output),
            List.of(layers),
            checks,
            Optional.empty());
    List<FindingData> faults =
        Stream.of(layers)
            .limit(outputSqnr < 20 ? 2 : 0)
            .map(
                layer ->
                    new FindingData(
                        "backend-op",
                        Blame.BACKEND,
                        layer.info(),
                        List.of(layer.name()),
                        OptionalDouble.of(-INF),
                        MARKUP,
                        MARKUP,
                        List.of(new Remedy(MARKUP, Recipe.A8W8.onCpu(MARKUP))),
                        true))
            .toList();
    return new Document(
        MARKUP,
        "A8W8",
        "htp(SM8850)",
        results,
        new Diagnosis(Diagnosis.DEFAULT_GOAL, faults, List.of()),
        true,
        IntStream.range(0, layers.length)
            .mapToObj(
                i ->
                    new LayerDetail(
                        IntStream.of(i - 1, i % 5 == 4 ? i - 4 : -1)
                            .filter(input -> input >= 0)
                            .boxed()
                            .toList(),
                        series(layers[i]),
                        series(layers[i])))
            .toList(),
        new Provenance(Map.of(MARKUP, FORMULA), Map.of(), Map.of("weights", "abc")));
  }

  /** The same report with other findings. */
  public static Document with(Document document, List<FindingData> findings) {
    return new Document(
        "net",
        document.recipe(),
        document.target(),
        document.results(),
        new Diagnosis(Diagnosis.DEFAULT_GOAL, findings, List.of()),
        true,
        document.details(),
        document.provenance());
  }

  private static SqnrSeries series(Layer layer) {
    return new SqnrSeries(
        1, new int[] {0}, new float[] {(float) layer.deviations().overall().orElseThrow().sqnr()});
  }

  /** A long graph whose layer {@code worst} has by far the largest own error. */
  public static Document chain(int layers, int worst, IntFunction<String> module) {
    return document(
        30,
        IntStream.range(0, layers)
            .mapToObj(i -> layer("n" + i, module.apply(i), 40, i == worst ? 3 : 35 + i % 7, null))
            .toArray(Layer[]::new));
  }

  public static LayerHistograms histograms() {
    var bins = new Bins(-1, 1, 2);
    var histograms =
        new Histograms(bins, Map.of(Side.FLOAT, List.of(3L, 0L), Side.QUANTIZED, List.of(2L, 1L)));
    return new LayerHistograms(
        histograms,
        new ErrorByValue(
            Side.QUANTIZED, Side.DEVICE, bins, bins, List.of(new ErrorByValue.Cell(0, 1, 3))),
        Optional.of(histograms),
        Optional.empty());
  }
}
