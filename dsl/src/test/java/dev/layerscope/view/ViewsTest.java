package dev.layerscope.view;

import static dev.layerscope.view.Documents.FORMULA;
import static dev.layerscope.view.Documents.INF;
import static dev.layerscope.view.Documents.MARKUP;
import static dev.layerscope.view.Documents.chain;
import static dev.layerscope.view.Documents.document;
import static dev.layerscope.view.Documents.layer;
import static org.assertj.core.api.Assertions.assertThat;

import dev.layerscope.api.Layer;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Results;
import dev.layerscope.finding.Diagnosis;
import dev.layerscope.io.Json;
import dev.layerscope.repair.AppliedFix;
import dev.layerscope.repair.CurvePoint;
import dev.layerscope.repair.SearchResult;
import dev.layerscope.report.Document;
import dev.layerscope.report.RepairDocument;
import dev.layerscope.view.chart.Grade;
import dev.layerscope.view.chart.Palette;
import dev.layerscope.view.chart.Plotly;
import dev.layerscope.view.diagram.FoldedGraph;
import dev.layerscope.view.diagram.GraphSvg;
import dev.layerscope.view.html.Html;
import dev.layerscope.view.html.Page;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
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
import tech.tablesaw.plotly.components.Layout;
import tools.jackson.databind.JsonNode;

class ViewsTest {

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
    assertThat(DepthPlot.deviations(hostile).asJavascript("plot"))
        .doesNotContain("<img", "'alert", "</script><")
        .contains("&#60;img");
    assertThat(Text.report(hostile)).doesNotContain("\u001b");
  }

  @Test
  void namesStayTextInEveryOtherView() {
    PairDocument pair = PairDocument.of(hostile, hostile);
    Layer layer = hostile.results().layers().getFirst();
    List<Figure> figures =
        List.of(
            DepthPlot.deviations(hostile),
            ColumnPlot.of(hostile, List.of("own dB")),
            HeatMap.of(hostile),
            pair.plot(),
            LayerPlot.of(hostile, 0, 0, Documents.histograms()));

    assertThat(figures)
        .allSatisfy(
            figure -> {
              assertThat(Plotly.of(figure).toString())
                  .contains("&#60;img")
                  .doesNotContain("<img", "</script>");
              assertThat(figure.toString()).doesNotContain("\u001b");
            });
    assertThat(
            List.of(
                Html.layer(hostile, layer),
                Html.pair(pair),
                Html.table(ModuleFrame.of(hostile, 1)),
                Html.table(Frames.provenance(hostile.provenance())),
                GraphSvg.of(FoldedGraph.whole(hostile)),
                Page.of(hostile, List.of(), Optional.empty())))
        .allSatisfy(
            html -> assertThat(html).contains("&lt;img src=x").doesNotContain("<img", "onerror='"));
    assertThat(
            List.of(LayerCard.text(hostile, layer), pair.text(), FoldedGraph.whole(hostile).text()))
        .allSatisfy(text -> assertThat(text).contains("<img").doesNotContain("\u001b"));
  }

  @Test
  void exactBrokenAndUnmeasuredLookUnlikeAnyFigure() {
    List<String> special =
        Stream.of(Grade.of(INF), Grade.of(Double.NaN), Grade.UNMEASURED).map(Grade::fill).toList();
    JsonNode plot = Plotly.of(DepthPlot.deviations(hostile));

    assertThat(special)
        .doesNotHaveDuplicates()
        .doesNotContainAnyElementsOf(IntStream.range(-20, 120).mapToObj(Palette::ramp).toList());
    assertThat(Json.list(plot.at("/layout/yaxis2/ticktext"), JsonNode::asString))
        .contains("exact", "NaN, -inf");
    assertThat(
            Plotly.of(HeatMap.of(hostile))
                .get("data")
                .valueStream()
                .map(trace -> trace.path("name").asString()))
        .contains("exact", "NaN or -inf");
    assertThat(Html.table(Frames.worst(hostile, 3))).contains("D holds NaN");
  }

  @Test
  void modulesRollUpToTheirWorstLayer() {
    Table modules = ModuleFrame.of(chain(60, 41, i -> "body." + i / 20 + ".part" + i % 20), 2);

    assertThat(modules.stringColumn("module").asList())
        .containsExactly("body.0", "body.1", "body.2");
    assertThat(modules.longColumn("layers").asList()).containsOnly(20L);
    assertThat(modules.doubleColumn("worst own dB").asList()).containsExactly(35.0, 35.0, 3.0);
    assertThat(modules.getString(2, "worst layer")).isEqualTo("n41");
  }

  @Test
  void twoReportsShowTheLayerThatChanged() {
    Table changes = PairDocument.of(chain(50, 7, _ -> ""), chain(50, -1, _ -> "")).largestChanges();

    assertThat(changes.getString(0, "layer")).isEqualTo("n7");
    assertThat(changes.doubleColumn("gain").asList()).startsWith(32.0, 0.0);
  }

  @Test
  void aUsersLayoutIsAddedToAFiguresOwn() {
    Figure figure = DepthPlot.deviations(hostile);
    figure.setLayout(Layout.builder("Mine").height(900).build());

    JsonNode layout = Plotly.of(figure).get("layout");

    assertThat(layout.at("/title/text").asString()).isEqualTo("Mine");
    assertThat(layout.at("/height").asInt()).isEqualTo(900);
    assertThat(layout.at("/yaxis2/domain")).hasSize(2);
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
        ColumnPlot.of(
            document(30, layer("a", "", 40, 1, null), layer("b", "", 10, 1, null)),
            List.of("F-D SQNR"));

    assertThat(figure.toString()).endsWith("F-D SQNR  █▁  10 to 40");
  }

  @Test
  void namesStayTextInARepair() {
    var size = new RepairDocument.Size(OptionalLong.empty(), 1);
    var outcome =
        new SearchResult(
            Recipe.A8W8,
            List.of(new AppliedFix(MARKUP, 1, INF, true)),
            List.of(new CurvePoint(0, 1, 5, true)),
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
