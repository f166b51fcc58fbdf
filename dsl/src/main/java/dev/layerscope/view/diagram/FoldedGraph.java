package dev.layerscope.view.diagram;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Joiner;
import com.google.common.collect.Lists;
import com.google.common.graph.GraphBuilder;
import com.google.common.graph.Graphs;
import com.google.common.graph.MutableGraph;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.report.Document;
import dev.layerscope.report.LayerFinder;
import dev.layerscope.report.LayerFindings;
import dev.layerscope.report.Modules;
import dev.layerscope.report.Ranking;
import dev.layerscope.text.Numbers;
import dev.layerscope.text.Suggestions;
import dev.layerscope.text.Terminal;
import dev.layerscope.view.Fields;
import dev.layerscope.view.TextTable;
import dev.layerscope.view.chart.Grade;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import tech.tablesaw.api.StringColumn;
import tech.tablesaw.api.Table;

/** A graph, or a part of one, as a few boxes. The folds with the worst layers are opened first. */
public final class FoldedGraph {
  private static final int MOST_LINKS = 4;
  private static final int BOXES = 24;
  private static final int BOXES_FOR_THE_WORST = 48;

  private final Document document;
  private final LayerFindings findings;
  private final Fold root;
  private final List<Box> boxes;

  /**
   * A fold that stays closed.
   *
   * @param worst the position of its layer with the largest own error
   * @param findings the numbers of the findings that have a layer in it
   */
  public record Box(
      Fold fold,
      List<Layer> layers,
      int worst,
      List<Integer> findings,
      UnaryOperator<String> shortening) {
    Layer worstLayer() {
      return layers.get(worst - fold.from());
    }

    public Grade grade() {
      return Grade.own(worstLayer());
    }

    String name() {
      String module = Modules.path(worstLayer().info());
      return fold.size() > 1 || module.isEmpty() ? fold.name() : module;
    }

    /** The name, without the start that the whole model has. */
    String label() {
      return fold.isStretch() ? name() : shortening.apply(name());
    }

    /** What it is: an operator, or how many layers. */
    String kind() {
      return fold.size() > 1
          ? "+" + Numbers.count(fold.size(), "layer")
          : Modules.path(worstLayer().info()).isEmpty() ? "" : worstLayer().info().op();
    }

    /** The partition that holds all of it, if one does. */
    OptionalInt partition() {
      OptionalInt first = layers.getFirst().info().partition();
      return layers.stream().allMatch(layer -> layer.info().partition().equals(first))
          ? first
          : OptionalInt.empty();
    }

    String remark() {
      String numbers =
          (findings.size() > 1 ? "findings " : "finding ") + Joiner.on(", ").join(findings);
      return Stream.concat(
              Stream.of("beyond limits").filter(_ -> worstLayer().alarm().isPresent()),
              Stream.of(numbers).filter(_ -> !findings.isEmpty()))
          .collect(joining(", "));
    }
  }

  /** From one box to another, by position. */
  record Link(int from, int to) {}

  public FoldedGraph(Document document, Fold root) {
    document.requireCompared("a graph");
    this.document = document;
    this.root = root;
    findings = new LayerFindings(document);
    List<Layer> layers = document.layers().subList(root.from(), root.to());
    var positions = new HashMap<String, Integer>();
    layers.forEach(layer -> positions.put(layer.name(), root.from() + positions.size()));
    var open = new TreeMap<>(Map.of(root.from(), root));
    unfold(open, root);
    // A layer that a finding names may have no large error of its own, as with a mask.
    Stream<String> urgent =
        Stream.concat(
            document.findings().stream().map(finding -> finding.at().name()),
            Ranking.worstFirst(layers).stream().map(Layer::name));
    int budget = BOXES_FOR_THE_WORST;
    for (int position : urgent.map(positions::get).filter(Objects::nonNull).toList()) {
      for (Fold fold = open.floorEntry(position).getValue();
          !fold.parts().isEmpty() && open.size() - 1 + fold.parts().size() <= budget;
          fold = open.floorEntry(position).getValue()) {
        unfold(open, fold);
      }
      budget = BOXES;
    }
    UnaryOperator<String> shortening =
        Modules.withoutSharedStart(
            Lists.transform(document.layers(), layer -> Modules.path(layer.info())));
    boxes = open.values().stream().map(fold -> box(fold, shortening)).toList();
  }

  private static void unfold(Map<Integer, Fold> open, Fold fold) {
    fold.parts().forEach(part -> open.put(part.from(), part));
  }

  private Box box(Fold fold, UnaryOperator<String> shortening) {
    List<Layer> layers = document.layers().subList(fold.from(), fold.to());
    int worst = fold.from() + layers.indexOf(Ranking.worstFirst(layers).getFirst());
    return new Box(fold, layers, worst, findings.numbers(layers), shortening);
  }

  public static FoldedGraph whole(Document document) {
    return new FoldedGraph(document, Fold.of(document));
  }

  /**
   * The fold of this name or whose path ends in it; or else the smallest around the layer of this
   * name.
   */
  public static FoldedGraph of(Document document, String name) {
    List<Fold> folds = Fold.of(document).all().filter(fold -> !fold.parts().isEmpty()).toList();
    List<Fold> named = folds.stream().filter(fold -> fold.name().equals(name)).toList();
    List<Fold> matches =
        named.isEmpty()
            ? folds.stream()
                .filter(fold -> !fold.isStretch() && fold.name().endsWith("." + name))
                .toList()
            : named;
    if (matches.stream().map(Fold::name).distinct().count() > 1) {
      throw new LayerscopeException(
          "Several modules end in '%s'. Name one, such as: %s."
              .formatted(name, Suggestions.nearest(name, Lists.transform(matches, Fold::name))));
    }
    if (!matches.isEmpty()) {
      return new FoldedGraph(
          document, Collections.max(matches, Comparator.comparingInt(Fold::size)));
    }
    List<LayerInfo> layers = Lists.transform(document.layers(), Layer::info);
    int position =
        IntStream.range(0, layers.size())
            .filter(i -> layers.get(i).module().startsWith(name + "."))
            .findFirst()
            .orElseGet(() -> LayerFinder.position(layers, name));
    List<Fold> around =
        folds.stream().filter(fold -> fold.from() <= position && position < fold.to()).toList();
    return new FoldedGraph(document, around.getLast());
  }

  public List<Box> boxes() {
    return boxes;
  }

  List<Link> links() {
    var owners = new TreeMap<Integer, Integer>();
    boxes.forEach(box -> owners.put(box.fold().from(), owners.size()));
    var links = new LinkedHashSet<Link>();
    for (int to = root.from(); to < root.to(); to++) {
      for (int from : document.details().get(to).inputs()) {
        if (from >= root.from() && from < root.to()) {
          links.add(new Link(owners.floorEntry(from).getValue(), owners.floorEntry(to).getValue()));
        }
      }
    }
    return withoutShortcuts(links.stream().filter(link -> link.from() != link.to()).toList());
  }

  /**
   * A mask or a cache is linked to every block, and so many arrows would spread the boxes far
   * apart. At such a box, a link is left out if other links lead the same way.
   */
  private static List<Link> withoutShortcuts(List<Link> links) {
    MutableGraph<Integer> graph = GraphBuilder.directed().build();
    links.forEach(link -> graph.putEdge(link.from(), link.to()));
    return links.stream()
        .filter(
            link ->
                Math.max(graph.outDegree(link.from()), graph.inDegree(link.to())) <= MOST_LINKS
                    || graph.successors(link.from()).stream()
                        .filter(next -> next != link.to())
                        .noneMatch(next -> Graphs.reachableNodes(graph, next).contains(link.to())))
        .toList();
  }

  String title() {
    return root.size() == document.layers().size()
        ? document.title()
        : root.name() + " in " + document.title();
  }

  String subtitle() {
    return "Own error of %s, on %s"
        .formatted(Numbers.count(root.size(), "layer"), document.results().ranOn().description());
  }

  public String text() {
    Table table =
        new TextTable("")
            .addColumns(
                StringColumn.create("module", boxes.stream().map(Box::name)),
                StringColumn.create("is", boxes.stream().map(Box::kind)),
                StringColumn.create("where", boxes.stream().map(box -> Fields.where(box.layers()))),
                StringColumn.create("own error", boxes.stream().map(box -> box.grade().toString())),
                StringColumn.create("note", boxes.stream().map(Box::remark)));
    var lines = new ArrayList<>(List.of(title(), subtitle()));
    lines.addAll(TextTable.lines(table, Integer.MAX_VALUE));
    return Terminal.join(lines);
  }
}
