package dev.layerscope.picture;

import static org.assertj.core.api.Assertions.assertThat;

import dev.layerscope.Layerscope;
import dev.layerscope.Report;
import dev.layerscope.io.Json;
import dev.layerscope.view.chart.Plotly;
import java.awt.image.BufferedImage;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.List;
import java.util.stream.IntStream;
import javax.imageio.ImageIO;
import org.junit.jupiter.api.Test;
import tech.tablesaw.api.DoubleColumn;
import tech.tablesaw.api.IntColumn;
import tech.tablesaw.api.StringColumn;
import tech.tablesaw.api.Table;
import tech.tablesaw.plotly.api.AreaPlot;
import tech.tablesaw.plotly.api.BoxPlot;
import tech.tablesaw.plotly.api.BubblePlot;
import tech.tablesaw.plotly.api.Histogram;
import tech.tablesaw.plotly.api.Histogram2D;
import tech.tablesaw.plotly.api.LinePlot;
import tech.tablesaw.plotly.api.PiePlot;
import tech.tablesaw.plotly.api.Scatter3DPlot;
import tech.tablesaw.plotly.api.ScatterPlot;
import tech.tablesaw.plotly.api.VerticalBarPlot;
import tech.tablesaw.plotly.components.Figure;
import tech.tablesaw.plotly.components.Layout;
import tech.tablesaw.plotly.components.Marker;
import tech.tablesaw.plotly.traces.BarTrace;
import tech.tablesaw.plotly.traces.BoxTrace;
import tech.tablesaw.plotly.traces.ContourTrace;
import tech.tablesaw.plotly.traces.HeatmapTrace;
import tech.tablesaw.plotly.traces.Histogram2DTrace;
import tech.tablesaw.plotly.traces.HistogramTrace;
import tech.tablesaw.plotly.traces.PieTrace;
import tech.tablesaw.plotly.traces.Scatter3DTrace;
import tech.tablesaw.plotly.traces.ScatterTrace;
import tech.tablesaw.plotly.traces.Trace;
import tech.tablesaw.plotly.traces.ViolinTrace;
import tools.jackson.databind.JsonNode;

class PicturesTest {
  private static final double[] X = {0, 1, 2};
  private static final double[] Y = {1, 3, 2};

  private static Figure scatter(double... y) {
    var trace =
        ScatterTrace.builder(X, y)
            .name("mine")
            .text(new String[] {"1", "it's", "a\\b"})
            .mode(ScatterTrace.Mode.LINE)
            .marker(Marker.builder().color("#FF0000").build())
            .build();
    return new Figure(
        Layout.builder("Title", "across", "up").width(400).height(300).build(), trace);
  }

  private static IntStream pixels(byte[] png) throws IOException {
    BufferedImage picture = ImageIO.read(new ByteArrayInputStream(png));
    return IntStream.of(
        picture.getRGB(0, 0, picture.getWidth(), picture.getHeight(), null, 0, picture.getWidth()));
  }

  private static long coloured(byte[] png) throws IOException {
    return pixels(png).filter(rgb -> Math.abs((rgb >> 16 & 255) - (rgb & 255)) > 30).count();
  }

  @Test
  void tablesawsJavaScriptBecomesStrictJson() {
    JsonNode json = Json.MAPPER.readTree(Plotly.of(scatter(1.5, Double.NaN, 1e-9)).toString());

    assertThat(json.at("/data/0/y")).hasToString("[1.5,null,1.0E-9]");
    assertThat(Json.list(json.at("/data/0/text"), JsonNode::stringValue))
        .containsExactly("1", "it's", "a\\b");
    assertThat(json.at("/layout/title/text").stringValue()).isEqualTo("Title");
    assertThat(json.at("/layout/yaxis/title/text").stringValue()).isEqualTo("up");
  }

  @Test
  void aScatterFigureGetsAPictureWithItsLine() throws IOException {
    byte[] png = Pictures.ofFigure(Plotly.of(scatter(1, 3, 2)));

    assertThat(pixels(png).count()).isEqualTo(400 * 300);
    assertThat(pixels(png).filter(rgb -> (rgb & 0xFFC0C0C0) == 0xFFC00000).count())
        .isGreaterThan(150);
  }

  @Test
  void everyKindOfTraceIsDrawn() throws IOException {
    Object[] names = {"a", "b", "a"};
    double[][] grid = {{1, 2, 3}, {4, 5, 6}, {9, 8, 7}};
    Object[] others = {"p", "q", "r"};
    for (Trace trace :
        List.of(
            BarTrace.builder(others, Y).build(),
            BarTrace.builder(others, Y).orientation(BarTrace.Orientation.HORIZONTAL).build(),
            PieTrace.builder(others, Y).build(),
            HistogramTrace.builder(Y).build(),
            Histogram2DTrace.builder(X, Y).build(),
            HeatmapTrace.builder(others, others, grid).build(),
            ContourTrace.builder(others, others, grid).build(),
            BoxTrace.builder(names, Y).build(),
            ViolinTrace.builder(names, Y).build(),
            Scatter3DTrace.builder(X, Y, X).build())) {
      assertThat(coloured(Pictures.ofFigure(Plotly.of(new Figure(trace)))))
          .as(trace.asJavascript(0))
          .isGreaterThan(40);
    }
  }

  @Test
  void everyViewOfAReportIsDrawn() throws IOException {
    Report report = Layerscope.open("../dsl/src/test/saved/bundle-1.scope");

    for (Figure figure :
        List.of(
            report.plot(),
            report.heatMap(),
            report.layer("query").plot(),
            report.repair().plot(),
            report.beside(report.repair().after()).plot())) {
      assertThat(coloured(Pictures.ofFigure(Plotly.of(figure))))
          .as(figure.toString())
          .isGreaterThan(1000);
    }
    assertThat(coloured(Pictures.ofSvg(report.graph().svg()))).isGreaterThan(10_000);
  }

  @Test
  void anEmptyCellIsAGapInEveryPlotOfAFrame() throws IOException {
    Table frame =
        Table.create(
            DoubleColumn.create("a", 1, 2, 3, 4),
            DoubleColumn.create("b", Double.NaN, 20, Double.POSITIVE_INFINITY, 40),
            IntColumn.create("c", 5, 6, 7).appendMissing(),
            StringColumn.create("name", "p", "q", "r", "s"));

    assertThat(Plotly.of(ScatterPlot.create("", frame, "a", "b")).at("/data/0/y"))
        .hasToString("[null,20.0,null,40.0]");
    assertThat(Plotly.of(ScatterPlot.create("", frame, "c", "a")).at("/data/0/x"))
        .hasToString("[5.0,6.0,7.0,null]");
    for (Figure figure :
        List.of(
            LinePlot.create("", frame, "a", "c"),
            AreaPlot.create("", frame, "a", "c"),
            BubblePlot.create("", frame, "b", "c", "a"),
            Scatter3DPlot.create("", frame, "a", "b", "c"),
            VerticalBarPlot.create("", frame, "name", "b"),
            PiePlot.create("", frame, "name", "b"),
            BoxPlot.create("", frame, "name", "b"),
            Histogram.create("", frame, "b"),
            Histogram2D.create("", frame, "b", "c"))) {
      JsonNode json = Plotly.of(figure);

      assertThat(json.toString()).doesNotContain("\"null\"", "NaN", "Infinity", "-2147483648");
      assertThat(coloured(Pictures.ofFigure(json))).as(json.toString()).isPositive();
    }
  }

  @Test
  void theTextOfAPlotOfAFrameIsItsTitleIfItHasOne() {
    Table frame = Table.create(DoubleColumn.create("a", 1, 2), DoubleColumn.create("b", 3, 4));
    Figure titled = ScatterPlot.create("mine", frame, "a", "b");

    assertThat(Plotly.text(titled)).isEqualTo("[Plot: mine]");
    assertThat(Plotly.text(new Figure(titled.getTraces()))).isEqualTo("[Plot]");
  }

  @Test
  void axesWithoutTitlesKeepTheirOwnTicks() {
    assertThat(new Scale(Json.object()).axis()).isNotEqualTo(new Scale(Json.object()).axis());
  }
}
