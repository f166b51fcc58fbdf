package dev.layerscope.view;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Suppliers;
import com.google.common.collect.Iterables;
import com.google.common.hash.Hashing;
import com.google.common.io.Resources;
import dev.layerscope.api.Layer;
import dev.layerscope.compare.Portrait;
import dev.layerscope.diagnose.Ranking;
import dev.layerscope.io.Io;
import dev.layerscope.io.Job;
import dev.layerscope.io.Json;
import java.io.ByteArrayOutputStream;
import java.util.ArrayDeque;
import java.util.Base64;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;
import java.util.zip.GZIPOutputStream;
import tech.tablesaw.plotly.components.Figure;
import tools.jackson.databind.node.ObjectNode;

/**
 * A report as one HTML file with every view. Its policy forbids the network, and any script but its
 * own two.
 */
public final class Page {
  private static final String PLOTLY = "META-INF/resources/webjars/plotly.js-dist/3.6.0/plotly.js";
  private static final int MOST_LAYER_VIEWS = 1000;
  private static final int MOST_GRAPHS = 80;

  private static final Supplier<Packed> PACKED_PLOTLY =
      Suppliers.memoize(() -> Packed.of(resource(PLOTLY)));

  private final Document document;
  private final ObjectNode figures = Json.object();
  private final StringBuilder links = new StringBuilder();
  private final StringBuilder sections = new StringBuilder();

  /** Text that the page unpacks, with the hash by which its policy knows it. */
  private record Packed(String base64, String hash) {
    static Packed of(String text) {
      var bytes = new ByteArrayOutputStream();
      Io.run(
          "pack the page",
          () -> {
            try (var gzip = new GZIPOutputStream(bytes)) {
              gzip.write(text.getBytes(UTF_8));
            }
          });
      return new Packed(Base64.getEncoder().encodeToString(bytes.toByteArray()), Page.hash(text));
    }
  }

  private Page(Document document) {
    this.document = document;
  }

  /** {@code portraits} are those of the worst sample, or none. */
  public static String of(
      Document document, List<Portrait> portraits, Optional<RepairDocument> repair) {
    var page = new Page(document);
    boolean compared = !document.isListing();
    page.section(
        "Verdict",
        Html.overview(document) + (compared ? page.figure(DepthPlot.deviations(document)) : ""));
    document
        .diagnosis()
        .budget()
        .ifPresent(
            budget ->
                page.section("Budget", page.figure(new BudgetViews(document, budget).plot())));
    repair.ifPresent(page::addRepair);
    page.section("Layers", PageTable.of(document));
    page.section("One layer", "<div id=\"layer-card\"></div><div id=\"layer-plot\"></div>");
    if (compared) {
      page.section(
          "Graph",
          "<p class=\"hint\">Click a box to open it. <button id=\"graph-back\" hidden>Back</button></p><div id=\"graph-picture\"></div>");
      page.section("Samples", page.figure(HeatMap.of(document)));
      page.section(
          "Modules", Html.table(ModuleFrame.of(document, ModuleFrame.fittingDepth(document))));
    }
    page.section("Provenance", Html.table(document.provenance().table()));
    return page.html(
        Json.object(
            "figures",
            page.figures,
            "layers",
            page.layers(portraits),
            "first",
            page.firstLayer(),
            "graphs",
            compared ? page.graphs() : Map.of()));
  }

  private void addRepair(RepairDocument repair) {
    PairDocument pair = PairDocument.of(repair.before(), repair.after());
    section(
        "Repair",
        Html.repair(repair)
            + (repair.outcome().curve().stream()
                    .anyMatch(point -> Double.isFinite(point.accuracy()))
                ? figure(RepairPlot.of(repair))
                : ""));
    section("Before and after", Html.pair(pair) + figure(pair.plot()));
  }

  private void section(String heading, String html) {
    String id = heading.toLowerCase(Locale.ROOT).replace(' ', '-');
    links.append("<a href=\"#%s\">%s</a>".formatted(id, heading));
    sections.append("<section id=\"%s\"><h2>%s</h2>%s</section>\n".formatted(id, heading, html));
  }

  private String figure(Figure figure) {
    String id = "figure-" + figures.size();
    figures.set(id, Plotly.of(figure));
    return "<div id=\"" + id + "\"></div>";
  }

  private Map<String, Integer> positions() {
    var positions = new HashMap<String, Integer>();
    document.results().layers().forEach(layer -> positions.put(layer.name(), positions.size()));
    return positions;
  }

  /** The layer of the first finding, and then the others, worst first. */
  private List<Integer> byUrgency() {
    Map<String, Integer> positions = positions();
    return Stream.concat(
            document.diagnosis().faults().stream().map(fault -> fault.at().name()),
            Ranking.worstFirst(document.results().layers()).stream().map(Layer::name))
        .map(positions::get)
        .filter(Objects::nonNull)
        .distinct()
        .toList();
  }

  private int firstLayer() {
    return byUrgency().getFirst();
  }

  private ObjectNode layers(List<Portrait> portraits) {
    ObjectNode views = Json.object();
    for (int position : Iterables.limit(byUrgency(), MOST_LAYER_VIEWS)) {
      Job.checkInterrupt();
      ObjectNode view =
          views
              .putObject(String.valueOf(position))
              .put("card", LayerCard.html(document, document.results().layers().get(position)));
      if (!portraits.isEmpty()) {
        view.put(
            "plot",
            Plotly.of(
                    LayerPlot.of(
                        document,
                        position,
                        document.results().worstSample(),
                        portraits.get(position)))
                .toString());
      }
    }
    return views;
  }

  /** The whole graph, and the folds that a reader can reach from it by clicking. */
  private ObjectNode graphs() {
    ObjectNode graphs = Json.object();
    var waiting = new ArrayDeque<>(List.of(Fold.of(document)));
    while (!waiting.isEmpty() && graphs.size() < MOST_GRAPHS) {
      Job.checkInterrupt();
      Fold fold = waiting.remove();
      var graph = new FoldedGraph(document, fold);
      graphs.put(graphs.isEmpty() ? "whole" : id(fold), GraphSvg.of(graph));
      graph.boxes().stream()
          .filter(box -> box.fold().size() > 1)
          .sorted(Comparator.comparingDouble(box -> box.grade().cell()))
          .forEach(box -> waiting.add(box.fold()));
    }
    return graphs;
  }

  static String id(Fold fold) {
    return fold.from() + "-" + fold.to();
  }

  private String html(ObjectNode data) {
    String script = resource("dev/layerscope/view/page.js");
    Packed plotly = PACKED_PLOTLY.get();
    return """
        <!DOCTYPE html>
        <html lang="en">
        <head>
        <meta charset="utf-8">
        <meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src %s %s; style-src 'unsafe-inline'; img-src data: blob:">
        <meta name="viewport" content="width=device-width, initial-scale=1">
        <link rel="icon" href="data:,">
        <title>%s</title>
        <style>%s</style>
        </head>
        <body>
        <nav><b>Layerscope</b>%s<button id="theme">Light / dark</button></nav>
        <main>
        <noscript><p>The plots and the graph need JavaScript. The rest is here without it.</p></noscript>
        %s</main>
        <!-- Plotly.js 3.6.0, copyright Plotly, Inc., under the MIT licence. It is packed with gzip, as the data is. -->
        <script type="application/gzip" id="plotly">%s</script>
        <script type="application/gzip" id="data">%s</script>
        <script>%s</script>
        </body>
        </html>
        """
        .formatted(
            hash(script),
            plotly.hash(),
            Html.escape(document.title()),
            resource("dev/layerscope/view/page.css"),
            links,
            sections,
            plotly.base64(),
            Packed.of(data.toString()).base64(),
            script);
  }

  private static String hash(String script) {
    return "'sha256-"
        + Base64.getEncoder().encodeToString(Hashing.sha256().hashString(script, UTF_8).asBytes())
        + "'";
  }

  /** A browser takes the carriage returns out of a script before it hashes it. */
  private static String resource(String path) {
    return Io.get(
            "read " + path,
            () -> Resources.toString(Resources.getResource(Page.class, "/" + path), UTF_8))
        .replace("\r", "");
  }
}
