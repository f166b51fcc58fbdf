package dev.layerscope.diagnose.causes;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.Lists;
import dev.layerscope.api.Blame;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.api.Recipe;
import dev.layerscope.finding.FindingData;
import dev.layerscope.finding.Remedy;
import dev.layerscope.graph.LayerInfos;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.OpKind;
import dev.layerscope.pipeline.Obstacle;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.OptionalDouble;

/** A recipe on which ExecuTorch or QNN fails. The report is then of the nearest one that lowers. */
public final class DoesNotLower extends Cause {
  public DoesNotLower() {
    super("does-not-lower", Trait.REPLACES_THE_RECIPE);
  }

  /** {@code layers} are those of the recipe that does lower, which is the remedy's. */
  public FindingData finding(
      Recipe asked, List<Obstacle> obstacles, String advice, Remedy remedy, List<Layer> layers) {
    List<Obstacle.Operator> operators =
        obstacles.stream().flatMap(obstacle -> obstacle.operators().stream()).toList();
    List<LayerInfo> nearest = Lists.transform(operators, one -> nearest(layers, one.origin()));
    String why = obstacles.stream().map(Obstacle::description).collect(joining(" After that: "));
    return new FindingData(
        id(),
        Blame.RECIPE,
        LayerInfos.at(nearest.getFirst(), operators.getFirst().origin()),
        nearest.stream().map(LayerInfo::name).distinct().toList(),
        OptionalDouble.empty(),
        asked + " does not lower. " + why,
        advice,
        List.of(remedy),
        true);
  }

  /** The operator at fault may be gone from the graph, so the layer most like it stands for it. */
  private static LayerInfo nearest(List<Layer> layers, Node.Origin origin) {
    return Collections.max(
        Lists.transform(layers, Layer::info),
        Comparator.comparing(
                (LayerInfo layer) -> !OpKind.moves(layer.op()) && !layer.where().equals("input"))
            .thenComparing(layer -> layer.atenNode().equals(origin.atenNode()))
            .thenComparing(layer -> layer.source().equals(origin.source()))
            .thenComparing(layer -> layer.module().startsWith(origin.module()))
            .thenComparing(layer -> layer.partition().isPresent()));
  }
}
