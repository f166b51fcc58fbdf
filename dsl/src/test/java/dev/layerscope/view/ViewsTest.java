package dev.layerscope.view;

import static org.assertj.core.api.Assertions.assertThat;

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
import dev.layerscope.diagnose.Diagnosis;
import dev.layerscope.diagnose.Fault;
import dev.layerscope.diagnose.Remedy;
import dev.layerscope.io.Json;
import dev.layerscope.repair.Outcome;
import dev.layerscope.repair.Point;
import dev.layerscope.repair.Step;
import dev.layerscope.tensor.DType;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.CSVParser;
import org.apache.commons.csv.CSVRecord;
import org.junit.jupiter.api.Test;
import tech.tablesaw.api.IntColumn;
import tech.tablesaw.api.Table;
import tech.tablesaw.plotly.components.Figure;
import tools.jackson.databind.JsonNode;

class ViewsTest {
  private static final String MARKUP = "</script><img src=x onerror='alert(1)'>\\\"\n\u001b[2J";
  private static final String FORMULA = "=HYPERLINK(\"x\",\"y\")";
  private static final double INF = Double.POSITIVE_INFINITY;

  private static Deviations deviations(double sqnr) {
    Optional<Deviation> deviation = Optional.of(new Deviation(sqnr, 0.5, 1.25e-7, 1234.5, 2));
    return new Deviations(
        deviation, deviation, deviation, Optional.of(new Deviations.WorstSample(0, sqnr)));
  }

  private static Layer layer(String name, String module, double sqnr, double oneHop, String alarm) {
    var info =
        new LayerInfo(
            name,
            "forward",
            0,
            OptionalInt.of(1),
            name,
            0,
            "add",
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
        deviations(sqnr),
        Optional.of(
            new DeviceError(
                60,
                Optional.of(new DeviceError.Steps(0.25, 1)),
                Optional.ofNullable(alarm),
                false,
                Optional.of(new DeviceError.Line(2, 0, 1)),
                List.of(1, 0))),
        new RecipeError(none, none, none, OptionalDouble.of(oneHop)),
        Optional.empty(),
        OptionalInt.empty(),
        Optional.of(new Range(-1, 2)),
        none,
        Map.of(Side.DEVICE, new Layer.NonFinite(Double.isNaN(sqnr) ? 1 : 0, 0)),
        Map.of(),
        Optional.empty());
  }

  private static Document document(double outputSqnr, Layer... layers) {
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
    List<Fault> faults =
        Stream.of(layers)
            .limit(outputSqnr < 20 ? 2 : 0)
            .map(
                layer ->
                    new Fault(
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
        true);
  }

  private final Document hostile =
      document(
          5,
          layer("a", MARKUP, INF, 10, null),
          layer("b", FORMULA, Double.NaN, 30, "RMS 9 steps"),
          layer("c", "", -INF, 40, null));

  @Test
  void namesStayTextInHtmlPlotsAndTerminals() {
    for (String page : List.of(Html.overview(hostile), Html.table(Frames.layers(hostile)))) {
      assertThat(page).doesNotContain("<img", "</script>").contains("&lt;img src=x");
    }
    assertThat(Plots.deviations(hostile).asJavascript("plot"))
        .doesNotContain("<img", "'alert", "</script><")
        .contains("&#60;img", "&lt;img");
    assertThat(Text.report(hostile)).doesNotContain("\u001b");
  }

  @Test
  void csvIsSafeAndKeepsEveryDigit() throws IOException {
    List<CSVRecord> rows =
        CSVParser.parse(Csv.of(hostile), CSVFormat.RFC4180.builder().setHeader().get())
            .getRecords();

    assertThat(rows)
        .extracting(row -> row.get("module"))
        .containsExactly(MARKUP, "'" + FORMULA, "");
    assertThat(rows).extracting(row -> row.get("F-D SQNR")).containsExactly("inf", "nan", "-inf");
    assertThat(rows.getFirst().toMap())
        .containsEntry("F-D MSE", "1.25E-7")
        .containsEntry("weights dB", "")
        .containsEntry("ran on", "htp-emulator");
  }

  @Test
  void jsonIsStrictAndHasThePromisedNames() {
    JsonNode json = Json.MAPPER.readTree(JsonReport.of(hostile, Map.of("lower", 1.5)));

    assertThat(Json.list(json.get("layers"), layer -> layer.at("/device/sqnr").stringValue()))
        .containsExactly("inf", "nan", "-inf");
    Map<String, String> promised =
        new HashMap<>(
            Map.of(
                "/format",
                "1",
                "/ranOn",
                "htp-emulator",
                "/samples",
                "1",
                "/seconds/lower",
                "1.5",
                "/outputs/0/device/cosine",
                "0.5",
                "/outputs/0/quantized/sqnr",
                "5.0",
                "/findings/1/cause",
                "backend-op",
                "/findings/1/module",
                FORMULA));
    Map.of(
            "name",
            "a",
            "op",
            "add",
            "method",
            "forward",
            "step",
            "0",
            "partition",
            "1",
            "own/rmsSteps",
            "0.25",
            "own/maxSteps",
            "1.0",
            "own/oneHopDb",
            "10.0")
        .forEach((path, value) -> promised.put("/layers/0/" + path, value));
    promised.forEach(
        (path, value) -> assertThat(json.at(path).asString()).as(path).isEqualTo(value));
    assertThat(json.toString()).doesNotContain("null");
  }

  @Test
  void resultsSurviveTheCachesJson() {
    assertThat(
            Json.MAPPER.readValue(Json.MAPPER.writeValueAsString(hostile.results()), Results.class))
        .isEqualTo(hostile.results());
    assertThat(
            Json.MAPPER.readValue(
                Json.MAPPER.writeValueAsString(hostile.diagnosis()), Diagnosis.class))
        .isEqualTo(hostile.diagnosis());
  }

  @Test
  void aFrameTellsNanFromAnEmptyCell() {
    Table table = Frames.layers(hostile);

    assertThat(table.stringColumn("note").asList())
        .containsExactly("", "RMS 9 steps; D holds NaN", "");
    assertThat(table.getString(0, "F-D SQNR")).isEqualTo("inf");
    assertThat(table.getString(0, "one hop dB")).isEqualTo("10.0");
    assertThat(Frames.worst(hostile, 2).stringColumn("layer").asList()).containsExactly("b", "a");
  }

  @Test
  void aLongFrameIsCutInTheMiddle() {
    String html = Html.table(Table.create("long", IntColumn.indexColumn("i", 1000, 5000)));

    assertThat(html)
        .contains(">5000<", ">5999<", "700 rows in the middle")
        .doesNotContain(">5500<");
  }

  @Test
  void aFramePrintsWithinATerminal() {
    Layer[] layers =
        IntStream.range(0, 100)
            .mapToObj(i -> layer("n" + i, "deep.".repeat(20) + "end", 40, 40, null))
            .toArray(Layer[]::new);

    String text = Frames.layers(document(30, layers)).toString();

    assertThat(text)
        .contains("F-D SQNR", "n0 ", "n99 ", "deep.end", "(60 more rows)", "more columns");
    assertThat(text.lines()).allMatch(line -> line.length() <= 140);
  }

  @Test
  void aFigureReadsAsText() {
    Figure figure =
        Plots.columns(
            document(30, layer("a", "", 40, 1, null), layer("b", "", 10, 1, null)),
            List.of("F-D SQNR"));

    assertThat(figure.toString()).endsWith("F-D SQNR  █▁  10 to 40");
  }

  @Test
  void namesStayTextInARepair() {
    var size = new RepairDocument.Size(OptionalLong.empty(), 1);
    var outcome =
        new Outcome(
            Recipe.A8W8,
            List.of(new Step(MARKUP, 1, INF, true)),
            List.of(new Point(0, 1, 5, true)),
            List.of(MARKUP));
    var repair = new RepairDocument(hostile, hostile, outcome, size, size);

    assertThat(Html.repair(repair))
        .doesNotContain("<img", "</script>")
        .contains("Out of reach", "&lt;img");
    assertThat(Text.repair(repair)).doesNotContain("\u001b");
    assertThat(RepairPlot.of(repair).asJavascript("plot")).doesNotContain("<img");
    assertThat(
            Json.MAPPER
                .readTree(JsonReport.of(repair, Map.of()))
                .at("/repaired/steps/0/after")
                .stringValue())
        .isEqualTo("inf");
  }
}
