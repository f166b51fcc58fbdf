package dev.layerscope.picture;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.github.weisj.jsvg.SVGDocument;
import com.github.weisj.jsvg.parser.LoaderContext;
import com.github.weisj.jsvg.parser.SVGLoader;
import dev.layerscope.io.Io;
import java.awt.Color;
import java.awt.Graphics2D;
import java.awt.RenderingHints;
import java.awt.image.BufferedImage;
import java.io.ByteArrayInputStream;
import java.util.function.Consumer;
import org.jfree.chart.ChartUtils;
import tools.jackson.databind.JsonNode;

/** PNG pictures, for readers that run no JavaScript. */
public final class Pictures {
  private Pictures() {}

  /** Draws a figure from Plotly's JSON. */
  public static byte[] ofFigure(JsonNode figure) {
    int width = figure.at("/layout/width").asInt(1000);
    int height = figure.at("/layout/height").asInt(450);
    return png(width, height, canvas -> new StaticPlot(figure, canvas, width, height).draw());
  }

  /** Draws one of Layerscope's own SVG documents. */
  public static byte[] ofSvg(String svg) {
    var bytes = new ByteArrayInputStream(svg.getBytes(UTF_8));
    SVGDocument document =
        requireNonNull(new SVGLoader().load(bytes, null, LoaderContext.createDefault()));
    int width = (int) document.size().width;
    int height = (int) document.size().height;
    return png(width, height, canvas -> document.render(null, canvas));
  }

  private static byte[] png(int width, int height, Consumer<Graphics2D> drawing) {
    var picture = new BufferedImage(width, height, BufferedImage.TYPE_INT_RGB);
    Graphics2D canvas = picture.createGraphics();
    canvas.setRenderingHint(RenderingHints.KEY_ANTIALIASING, RenderingHints.VALUE_ANTIALIAS_ON);
    canvas.setRenderingHint(
        RenderingHints.KEY_TEXT_ANTIALIASING, RenderingHints.VALUE_TEXT_ANTIALIAS_ON);
    canvas.setBackground(Color.WHITE);
    canvas.clearRect(0, 0, width, height);
    drawing.accept(canvas);
    canvas.dispose();
    return Io.get("draw a picture", () -> ChartUtils.encodeAsPNG(picture));
  }
}
