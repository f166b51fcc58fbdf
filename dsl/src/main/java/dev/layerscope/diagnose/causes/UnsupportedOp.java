package dev.layerscope.diagnose.causes;

import static java.util.stream.Collectors.joining;

import dev.layerscope.api.Blame;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.api.Recipe;
import dev.layerscope.finding.FindingData;
import dev.layerscope.finding.Remedy;
import dev.layerscope.graph.LackedOperator;
import dev.layerscope.graph.LayerInfos;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.SampleSteps;
import dev.layerscope.pipeline.BuildSpec;
import dev.layerscope.text.Numbers;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.Set;
import java.util.StringJoiner;
import java.util.stream.Collectors;

/** Operators that LPAI lacks. They cost no accuracy, but keep the program from staying on LPAI. */
public final class UnsupportedOp extends Cause {
  private static final int MOST_NODES_NAMED = 6;

  public UnsupportedOp() {
    super("unsupported-op", Trait.COSTS_NO_ACCURACY);
  }

  public Optional<FindingData> find(Network network, BuildSpec spec) {
    List<LackedOperator> lacked = LackedOperator.in(network, spec.recipe(), spec.target());
    if (lacked.isEmpty()) {
      return Optional.empty();
    }
    Set<String> nodes =
        lacked.stream()
            .flatMap(one -> one.nodes().stream())
            .map(Node::name)
            .collect(Collectors.toSet());
    List<LayerInfo> layers =
        LayerInfos.of(network).stream().filter(layer -> nodes.contains(layer.node())).toList();
    Recipe rewritten = rewritten(spec.recipe(), lacked);
    List<Remedy> remedies =
        rewritten.equals(spec.recipe())
            ? List.of()
            : List.of(new Remedy("rewrite what LPAI lacks exactly", rewritten));
    return Optional.of(
        new FindingData(
            id(),
            Blame.RECIPE,
            layers.getFirst(),
            layers.stream().map(LayerInfo::name).toList(),
            OptionalDouble.empty(),
            evidence(lacked),
            advice(lacked, remedies),
            remedies,
            true));
  }

  /** A sentence for each reason, with its operators and their places. */
  private static String evidence(List<LackedOperator> lacked) {
    var byReason = new LinkedHashMap<String, Map<String, Set<String>>>();
    for (LackedOperator one : lacked) {
      Node.Origin origin = one.origin();
      String source = origin.source().isEmpty() ? "" : " (" + origin.source() + ")";
      byReason
          .computeIfAbsent(one.why(), _ -> new LinkedHashMap<>())
          .computeIfAbsent(one.op(), _ -> new LinkedHashSet<>())
          .add(LayerInfos.module(origin) + source);
    }
    var sentences = new StringJoiner(" ");
    byReason.forEach(
        (why, places) ->
            sentences.add(
                places.entrySet().stream()
                    .map(op -> op.getKey() + " in " + Numbers.some(List.copyOf(op.getValue())))
                    .collect(
                        joining(
                            "; ",
                            "LPAI does not run ",
                            (places.size() > 1 ? ". For each: " : ": ") + why + "."))));
    return sentences.toString();
  }

  private static Recipe rewritten(Recipe recipe, List<LackedOperator> lacked) {
    String[] ops =
        lacked.stream()
            .filter(one -> !one.constant())
            .flatMap(one -> one.rewrites().stream())
            .distinct()
            .toArray(String[]::new);
    Recipe changed = ops.length == 0 ? recipe : recipe.rewriteOps(ops);
    return lacked.stream().anyMatch(LackedOperator::constant) ? changed.foldConstants() : changed;
  }

  private static String advice(List<LackedOperator> lacked, List<Remedy> remedies) {
    var sentences = new ArrayList<String>();
    Map<Boolean, List<LackedOperator>> rewritable =
        lacked.stream().collect(Collectors.partitioningBy(one -> one.rewrite().isPresent()));
    List<LackedOperator> without = rewritable.getOrDefault(false, List.of());
    if (!without.isEmpty()) {
      sentences.add(
          "There is no exact rewrite of %s: change the model, or move that step out of it. To accept the CPU, %s."
              .formatted(ops(without), accepting(without)));
    }
    remedies.forEach(
        remedy ->
            sentences.add(
                "A recipe can rewrite %s exactly. Try: %s"
                    .formatted(ops(rewritable.getOrDefault(true, List.of())), remedy.recipe())));
    return String.join(" ", sentences);
  }

  private static String ops(List<LackedOperator> lacked) {
    return lacked.stream().map(LackedOperator::op).distinct().collect(joining(", "));
  }

  private static String accepting(List<LackedOperator> lacked) {
    List<String> nodes =
        lacked.stream()
            .flatMap(one -> one.nodes().stream())
            .map(node -> SampleSteps.plain(node.name()))
            .distinct()
            .toList();
    return nodes.size() > MOST_NODES_NAMED
        ? "give onCpu(...) the nodes that are among this finding's layers"
        : nodes.stream().collect(joining("\", \"", "add onCpu(\"", "\") to the recipe"));
  }
}
