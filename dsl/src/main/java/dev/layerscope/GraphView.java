package dev.layerscope;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.disk.Format;
import dev.layerscope.io.OutputFile;
import dev.layerscope.view.diagram.FoldedGraph;
import dev.layerscope.view.diagram.GraphSvg;
import java.nio.file.Path;
import java.util.Locale;

/**
 * A report's graph, coloured by each layer's own error and folded by module until it is readable.
 */
public final class GraphView {
  private final FoldedGraph graph;

  GraphView(FoldedGraph graph) {
    this.graph = graph;
  }

  /** The picture, as an SVG document that suits a light or a dark page. */
  public String svg() {
    return GraphSvg.of(graph);
  }

  /** Writes {@link #svg} to a file. */
  @CanIgnoreReturnValue
  public Path save(String file) {
    var output = OutputFile.of(file, Format.SVG);
    if (!output.destination().isStream() && !file.toLowerCase(Locale.ROOT).endsWith(".svg")) {
      throw new LayerscopeException(
          "Cannot save the graph as '%s': it is an SVG picture. Give a name that ends in .svg."
              .formatted(file));
    }
    return output.writeText(svg());
  }

  @Override
  public String toString() {
    return graph.text();
  }
}
