package dev.layerscope.view;

import com.google.common.collect.Lists;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.graph.OpKind;
import dev.layerscope.report.Document;
import dev.layerscope.report.LayerFindings;
import dev.layerscope.view.chart.Chart;
import dev.layerscope.view.chart.Grade;
import dev.layerscope.view.chart.GradePanel;
import dev.layerscope.view.chart.LayerAxis;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.Predicate;

/** Gives layers their places along a plot. Hidden layers take no room there. */
final class DepthAxis {
  private final LayerFindings findings;
  private final List<Placed> shown = new ArrayList<>();
  private final List<Placed> hidden = new ArrayList<>();
  private final LayerAxis axis;

  private record Placed(double x, Layer layer) {}

  DepthAxis(LayerFindings findings, List<Layer> layers, Predicate<Layer> isHidden) {
    this.findings = findings;
    boolean hidesAll = layers.stream().allMatch(isHidden);
    for (Layer layer : layers) {
      if (!hidesAll && isHidden.test(layer)) {
        hidden.add(new Placed(shown.size() - 0.5, layer));
      } else {
        shown.add(new Placed(shown.size(), layer));
      }
    }
    axis = LayerAxis.of(Lists.transform(layers(), Layer::info));
  }

  /** Whether a layer only rearranges its input, and nothing is wrong with it. */
  static boolean isPlainReshape(Layer layer, LayerFindings findings) {
    return OpKind.is(
            layer.info().op(), OpKind.RESHAPE, OpKind.PERMUTE, OpKind.EXPAND, OpKind.EDGE_CLONE)
        && layer.recipeError().oneHop().isEmpty()
        && layer.alarm().isEmpty()
        && !findings.has(layer);
  }

  static String title(Document document) {
    return "Graph order: " + document.subtitle();
  }

  /** The layers that are not hidden. The position of each is its place on the axis. */
  List<Layer> layers() {
    return Lists.transform(shown, Placed::layer);
  }

  /** Labels the axis under the lowest panel. The other panels follow it. */
  void addTo(Chart.Panel lowest, List<Chart.Panel> above) {
    axis.label(lowest);
    axis.shade(lowest);
    for (Chart.Panel panel : above) {
      panel.follow(lowest);
      axis.shade(panel);
    }
  }

  List<GradePanel.Mark> marks(Function<Layer, Grade> grade) {
    return marks(_ -> true, grade);
  }

  List<GradePanel.Mark> marks(Predicate<Layer> test, Function<Layer, Grade> grade) {
    return marks(shown.stream().filter(one -> test.test(one.layer())).toList(), grade);
  }

  List<GradePanel.Mark> hiddenMarks(Function<Layer, Grade> grade) {
    return marks(hidden, grade);
  }

  private List<GradePanel.Mark> marks(List<Placed> placed, Function<Layer, Grade> grade) {
    return placed.stream()
        .map(one -> new GradePanel.Mark(one.x(), grade.apply(one.layer()), hover(one.layer())))
        .toList();
  }

  /** The lines that describe a layer under the pointer. */
  List<String> hover(Layer layer) {
    LayerInfo info = layer.info();
    String labels = findings.labels(layer);
    return List.of(
        info.name(), info.module(), info.source(), labels.isEmpty() ? "" : "Finding " + labels);
  }
}
