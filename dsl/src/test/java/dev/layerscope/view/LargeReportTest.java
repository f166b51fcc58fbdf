package dev.layerscope.view;

import static org.assertj.core.api.Assertions.assertThat;

import dev.layerscope.api.Blame;
import dev.layerscope.api.Deviations;
import dev.layerscope.api.Layer;
import dev.layerscope.api.Recipe;
import dev.layerscope.finding.FindingData;
import dev.layerscope.finding.Remedy;
import dev.layerscope.io.Json;
import dev.layerscope.report.Document;
import dev.layerscope.view.chart.Plotly;
import dev.layerscope.view.diagram.FoldedGraph;
import dev.layerscope.view.html.Html;
import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import tech.tablesaw.api.Table;
import tools.jackson.databind.JsonNode;

/** The views of six blocks, each with a mask, two reshapes, and a layer that the device fuses. */
class LargeReportTest {
  private static final int PER_BLOCK = 10;
  private static final int MASK = 4;
  private static final int FUSED = 9;

  private final Document plain =
      Documents.document(
          30,
          IntStream.range(0, 6 * PER_BLOCK).mapToObj(LargeReportTest::layer).toArray(Layer[]::new));
  private final List<String> masks =
      IntStream.range(0, 6).mapToObj(block -> "n" + (PER_BLOCK * block + MASK)).toList();
  private final Document document = Documents.with(plain, List.of(finding(64)));
  private final JsonNode plot = Plotly.of(DepthPlot.deviations(document));

  private static Layer layer(int position) {
    int part = position % PER_BLOCK;
    Deviations deviations =
        Documents.deviations(part == MASK ? 101 : part == FUSED ? 99 : 8 + part);
    if (part == FUSED) {
      deviations =
          new Deviations(
              deviations.quantized(), Optional.empty(), Optional.empty(), Optional.empty());
    }
    boolean isReshape = part == 1 || part == 2;
    return Documents.layer(
        "n" + position,
        "net.layer.%s.part%s".formatted(position / PER_BLOCK, part),
        isReshape ? "view_copy" : "add",
        deviations,
        isReshape ? OptionalDouble.empty() : OptionalDouble.of(40),
        null);
  }

  /** As in MiniLM, it names the last of its layers. */
  private FindingData finding(int limit) {
    Recipe recipe = Recipe.A8W8.limitMasks(limit);
    return new FindingData(
        "mask-constant",
        Blame.RECIPE,
        plain.layers().get(5 * PER_BLOCK + MASK).info(),
        masks,
        OptionalDouble.of(9),
        "The mask is huge.",
        "Use a smaller one. Try: " + recipe,
        List.of(new Remedy("limit", recipe)),
        false);
  }

  private JsonNode trace(String name) {
    return plot.get("data")
        .valueStream()
        .filter(trace -> trace.path("name").asString().startsWith(name))
        .findFirst()
        .orElseThrow();
  }

  private static List<String> layersOf(JsonNode trace) {
    return Json.list(trace.get("text"), hover -> hover.asString().replaceFirst("<br>.*", ""));
  }

  @Test
  void everyLayerOfAFindingIsMarkedInEveryView() {
    JsonNode row = plot.get("data").get(plot.get("data").size() - 1);
    Table layers = Frames.layers(document);

    assertThat(List.of(row, trace("layer of a finding")))
        .allSatisfy(
            trace -> {
              assertThat(layersOf(trace)).isEqualTo(masks);
              assertThat(trace.get("text"))
                  .allMatch(hover -> hover.asString().contains("Finding 1. mask-constant"));
            });
    assertThat(
            layers
                .where(layers.stringColumn("findings").isEqualTo("1. mask-constant"))
                .stringColumn("layer")
                .asList())
        .isEqualTo(masks);
    assertThat(FoldedGraph.whole(document).boxes())
        .filteredOn(box -> box.findings().equals(List.of(1)))
        .hasSize(masks.size());
  }

  @Test
  void depthIsLaidOutByBlockWithoutReshapes() {
    assertThat(Json.list(plot.at("/layout/xaxis/ticktext"), JsonNode::asString))
        .containsExactly("layer.0", "layer.1", "layer.2", "layer.3", "layer.4", "layer.5");
    assertThat(
            plot.at("/layout/shapes")
                .valueStream()
                .map(band -> band.get("x0").asDouble())
                .distinct())
        .containsExactly(-0.5, 15.5, 31.5);
    assertThat(layersOf(trace("F-D"))).contains("n0", "n3").doesNotContain("n1", "n2");
    assertThat(layersOf(trace("reshapes"))).hasSize(12).startsWith("n1", "n2");
    assertThat(trace("reshapes").get("visible").asString()).isEqualTo("legendonly");
  }

  @Test
  void aMasksSpikeIsOffTheScaleAndKeepsItsFigure() {
    assertThat(plot.at("/layout/yaxis2/range/1").asDouble()).isLessThan(65);
    assertThat(plot.at("/layout/yaxis2/ticktext").toString()).contains("over 50");
    assertThat(plot.get("data").toString()).contains("what users get: 101.0 dB");
  }

  @Test
  void theLastLayerIsAlwaysOnTheScale() {
    Document ending =
        Documents.document(
            30, plain.layers().subList(0, 5 * PER_BLOCK + MASK + 1).toArray(Layer[]::new));

    assertThat(Plotly.of(DepthPlot.deviations(ending)).at("/layout/yaxis2/range/1").asDouble())
        .isGreaterThan(101);
  }

  @Test
  void theHostsFigureNeverStandsInForTheDevices() {
    JsonNode heatMap = Plotly.of(HeatMap.of(document));

    assertThat(heatMap.at("/data/0/z/0/" + FUSED).isNull()).isTrue();
    assertThat(heatMap.at("/data/0/z/0/" + MASK).asDouble()).isEqualTo(101);
    assertThat(heatMap.at("/data/1/hovertemplate").asString()).contains("unmeasured");
    assertThat(ModuleFrame.blocks(document).doubleColumn("last F-D SQNR").asList())
        .containsOnly(16.0);
    assertThat(PairDocument.of(document, document).table().column("A SQNR").isMissing(FUSED))
        .isTrue();
  }

  @Test
  void everyFindingCanBeReadAndItsRecipeStandsAlone() {
    Document seven =
        Documents.with(plain, IntStream.rangeClosed(1, 7).mapToObj(i -> finding(10 * i)).toList());

    assertThat(Html.overview(seven))
        .containsSubsequence(
            "7 findings", "7. mask-constant", "Use a smaller one.<", ">A8W8.limitMasks(70)</pre>");
    assertThat(Text.report(seven).lines().map(String::strip))
        .containsSubsequence("Fix: Use a smaller one.", "Try: A8W8.limitMasks(70)");
  }
}
