package dev.layerscope.view.html;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.google.common.base.Suppliers;
import com.google.common.collect.Iterables;
import com.google.common.hash.Hashing;
import dev.layerscope.api.Layer;
import dev.layerscope.compare.LayerHistograms;
import dev.layerscope.disk.Format;
import dev.layerscope.io.Cancellation;
import dev.layerscope.io.Io;
import dev.layerscope.io.Json;
import dev.layerscope.io.OutputFile;
import dev.layerscope.report.Document;
import dev.layerscope.report.LayerFindings;
import dev.layerscope.report.Ranking;
import dev.layerscope.report.RepairDocument;
import dev.layerscope.view.BudgetViews;
import dev.layerscope.view.DepthPlot;
import dev.layerscope.view.Frames;
import dev.layerscope.view.HeatMap;
import dev.layerscope.view.LayerPlot;
import dev.layerscope.view.ModuleFrame;
import dev.layerscope.view.Overview;
import dev.layerscope.view.PairDocument;
import dev.layerscope.view.RepairPlot;
import dev.layerscope.view.TokenFrame;
import dev.layerscope.view.chart.Plotly;
import dev.layerscope.view.diagram.Fold;
import dev.layerscope.view.diagram.FoldedGraph;
import dev.layerscope.view.diagram.GraphSvg;
import java.io.ByteArrayOutputStream;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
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
import org.jspecify.annotations.Nullable;
import tech.tablesaw.api.Table;
import tech.tablesaw.plotly.components.Figure;
import tools.jackson.databind.node.ObjectNode;

/**
 * A report as one HTML file with every view. Its content security policy forbids the network, and
 * any script but its own two.
 */
public final class Page {
  private static final String PLOTLY = "/META-INF/resources/webjars/plotly.js-dist/3.6.0/plotly.js";
  private static final List<String> SCRIPTS = List.of("page-plots.js", "page-table.js", "page.js");
  private static final int MOST_LAYER_VIEWS = 1000;
  private static final int MOST_GRAPHS = 80;

  private static final Supplier<Packed> PACKED_PLOTLY =
      Suppliers.memoize(() -> Packed.of(Templates.resource(PLOTLY)));

  private final Document document;
  private final ObjectNode figures = Json.object();
  private final List<Section> sections = new ArrayList<>();

  /** {@code figure} is the id of the plot under its HTML, or an empty string. */
  record Section(String id, String heading, String html, String figure) {}

  /** Gzipped text that the page unpacks, and its hash for the page's content security policy. */
  record Packed(String base64, String hash) {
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

  /**
   * Writes the page. {@code histograms} may be slow, so it is called once the file is known to be
   * writable.
   */
  public static Path write(
      String name,
      Document document,
      Supplier<List<LayerHistograms>> histograms,
      Optional<RepairDocument> repair) {
    return OutputFile.of(name, Format.HTML).writeText(of(document, histograms.get(), repair));
  }

  /** {@code histograms} are those of the worst sample, or none. */
  public static String of(
      Document document, List<LayerHistograms> histograms, Optional<RepairDocument> repair) {
    var page = new Page(document);
    boolean compared = !document.isListing();
    String overview = Html.overview(document, Overview.allFacts(document));
    page.section("Verdict", overview, compared ? DepthPlot.deviations(document) : null);
    BudgetViews.find(document).ifPresent(budget -> page.section("Budget", "", budget.plot()));
    repair.ifPresent(page::addRepair);
    document
        .tokens()
        .ifPresent(_ -> page.section("Tokens", Html.table(TokenFrame.of(document)), null));
    page.section("Layers", PageTable.of(document), null);
    page.section("One layer", "", null);
    if (compared) {
      page.section("Graph", "", null);
      page.section("Samples", "", HeatMap.of(document));
      Table modules =
          document.tokens().isPresent()
              ? ModuleFrame.blocks(document)
              : ModuleFrame.of(document, ModuleFrame.fittingDepth(document));
      page.section("Modules", Html.table(modules), null);
    }
    page.section("Provenance", Html.table(Frames.provenance(document.provenance())), null);
    ObjectNode data = Json.object("figures", page.figures, "layers", page.layers(histograms));
    data.put("first", page.byUrgency().getFirst());
    data.set("graphs", compared ? page.graphs() : Json.object());
    return page.html(data);
  }

  private void addRepair(RepairDocument repair) {
    PairDocument pair = PairDocument.of(repair.before(), repair.after());
    boolean hasCurve =
        repair.outcome().curve().stream().anyMatch(point -> Double.isFinite(point.accuracy()));
    section("Repair", Html.repair(repair), hasCurve ? RepairPlot.of(repair) : null);
    section("Before and after", Html.pair(pair), pair.plot());
  }

  private void section(String heading, String html, @Nullable Figure figure) {
    String figureId = figure == null ? "" : "figure-" + figures.size();
    if (figure != null) {
      figures.set(figureId, Plotly.of(figure));
    }
    sections.add(
        new Section(heading.toLowerCase(Locale.ROOT).replace(' ', '-'), heading, html, figureId));
  }

  /** The positions of the findings' layers, and then those of the other layers, worst first. */
  private List<Integer> byUrgency() {
    var findings = new LayerFindings(document);
    var positions = new HashMap<String, Integer>();
    document.layers().forEach(layer -> positions.put(layer.name(), positions.size()));
    return Stream.concat(
            document.findings().stream().map(finding -> finding.at().name()),
            Ranking.worstFirst(document.layers()).stream()
                .sorted(Comparator.comparing(layer -> !findings.has(layer)))
                .map(Layer::name))
        .map(positions::get)
        .filter(Objects::nonNull)
        .distinct()
        .toList();
  }

  private ObjectNode layers(List<LayerHistograms> histograms) {
    ObjectNode views = Json.object();
    for (int position : Iterables.limit(byUrgency(), MOST_LAYER_VIEWS)) {
      Cancellation.check();
      ObjectNode view = views.putObject(String.valueOf(position));
      view.put("card", Html.layer(document, document.layers().get(position)));
      if (!histograms.isEmpty()) {
        int sample = document.results().worstSample();
        Figure plot = LayerPlot.of(document, position, sample, histograms.get(position));
        view.put("plot", Plotly.of(plot).toString());
      }
    }
    return views;
  }

  /** The whole graph, and the folds that a reader can reach from it by clicking. */
  private ObjectNode graphs() {
    ObjectNode graphs = Json.object();
    var waiting = new ArrayDeque<>(List.of(Fold.of(document)));
    while (!waiting.isEmpty() && graphs.size() < MOST_GRAPHS) {
      Cancellation.check();
      Fold fold = waiting.remove();
      var graph = new FoldedGraph(document, fold);
      graphs.put(graphs.isEmpty() ? "whole" : fold.id(), GraphSvg.of(graph));
      graph.boxes().stream()
          .filter(box -> box.fold().size() > 1)
          .sorted(Comparator.comparingDouble(box -> box.grade().cell()))
          .forEach(box -> waiting.add(box.fold()));
    }
    return graphs;
  }

  private String html(ObjectNode data) {
    String script = SCRIPTS.stream().map(Templates::resource).collect(joining("\n"));
    return Templates.render(
        "page",
        Map.of(
            "title", document.title(),
            "sections", sections,
            "css", Templates.resource("page.css"),
            "script", script,
            "scriptHash", hash(script),
            "plotly", PACKED_PLOTLY.get(),
            "data", Packed.of(data.toString())));
  }

  private static String hash(String script) {
    return "sha256-"
        + Base64.getEncoder().encodeToString(Hashing.sha256().hashString(script, UTF_8).asBytes());
  }
}
