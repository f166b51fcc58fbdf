package dev.layerscope.kernel;

import static org.assertj.core.api.Assertions.assertThat;

import dev.layerscope.io.Json;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.stream.IntStream;
import javax.imageio.ImageIO;
import org.junit.jupiter.api.Test;
import tech.tablesaw.plotly.components.Figure;
import tech.tablesaw.plotly.components.Layout;
import tech.tablesaw.plotly.components.Marker;
import tech.tablesaw.plotly.traces.BarTrace;
import tech.tablesaw.plotly.traces.ScatterTrace;
import tools.jackson.databind.JsonNode;

class PlotlyTest {
  private static Figure scatter(double... y) {
    var trace =
        ScatterTrace.builder(new double[] {0, 1, 2}, y)
            .name("mine")
            .text(new String[] {"1", "it's", "a\\b"})
            .mode(ScatterTrace.Mode.LINE)
            .marker(Marker.builder().color("#FF0000").build())
            .build();
    return new Figure(
        Layout.builder("Title", "across", "up").width(400).height(300).build(), trace);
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
    var picture =
        ImageIO.read(
            new ByteArrayInputStream(StaticPlot.png(Plotly.of(scatter(1, 3, 2))).orElseThrow()));

    assertThat(picture.getWidth()).isEqualTo(400);
    assertThat(
            IntStream.of(picture.getRGB(0, 0, 400, 300, null, 0, 400))
                .filter(rgb -> (rgb & 0xFFC0C0C0) == 0xFFC00000)
                .count())
        .isGreaterThan(150);
  }

  @Test
  void otherFiguresStayInteractiveOnly() {
    JsonNode bars =
        Plotly.of(
            new Figure(BarTrace.builder(new Object[] {"a", "b"}, new double[] {1, 2}).build()));

    assertThat(bars.at("/data/0/x")).hasToString("[\"a\",\"b\"]");
    assertThat(StaticPlot.png(bars)).isEmpty();
  }
}
