package dev.layerscope.graph;

import com.google.common.collect.Sets;
import dev.layerscope.api.Backend;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Target;
import dev.layerscope.options.RecipeOption;
import dev.layerscope.options.RecipeValues;
import dev.layerscope.text.Numbers;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/**
 * An operator of the user's model that a program for LPAI leaves to the CPU, against the user's
 * wish.
 *
 * @param op its name, as the model has it
 * @param nodes the nodes on the CPU that it has become, in graph order
 * @param why what is known against it
 * @param rewrites the arguments of the call of {@code Recipe.rewriteOps} that replaces it, if there
 *     is one
 * @param constant whether it gives the same in every inference, so that it can be computed ahead
 */
public record LackedOperator(
    String op, List<Node> nodes, String why, List<String> rewrites, boolean constant) {
  private static final Set<String> RECURRENT = Set.of("lstm", "gru", "rnn_tanh", "rnn_relu");

  /** The operators whose exact form in the worker has only operators that LPAI takes. */
  private static final Set<String> REWRITABLE =
      Set.of(
          "abs",
          "channel_shuffle",
          "elu",
          "expand",
          "expand_as",
          "group_norm",
          "gru_cell",
          "instance_norm",
          "linalg_vector_norm",
          "lstm_cell",
          "max_pool1d",
          "mish",
          "neg",
          "pad",
          "repeat",
          "rnn_relu_cell",
          "rnn_tanh_cell",
          "rsqrt",
          "softplus",
          "stack",
          "std",
          "unbind",
          "upsample_linear1d",
          "upsample_nearest1d",
          "var");

  /**
   * Those of a network, in graph order, if it is for LPAI. A method that runs twice counts once.
   */
  public static List<LackedOperator> in(Network network, Recipe recipe, Target target) {
    if (target.backend() != Backend.LPAI) {
      return List.of();
    }
    RecipeValues values = RecipeValues.of(recipe.options());
    Predicate<String> rewritten = op -> values.has(RecipeOption.REWRITE_OPS, op);
    Graph graph = network.graph();
    var byOrigin = new LinkedHashMap<List<String>, List<Node>>();
    for (Node node : graph.nodes()) {
      if (node.kind() == Node.Kind.OPERATOR
          && graph.steps().isFirstOfItsMethod(SampleSteps.indexOf(node.name()))) {
        String origin = node.origin().atenNode().isEmpty() ? node.name() : node.origin().atenNode();
        byOrigin
            .computeIfAbsent(
                List.of(graph.steps().methodOf(node.name()), origin), _ -> new ArrayList<>())
            .add(node);
      }
    }
    var lacked = new ArrayList<LackedOperator>();
    for (List<Node> all : byOrigin.values()) {
      List<Node> onCpu = all.stream().filter(node -> fallback(network, node).isPresent()).toList();
      if (!onCpu.stream().allMatch(node -> onlyFollows(network, node))) {
        String op = name(onCpu.getFirst());
        List<String> forms = forms(op);
        boolean helps =
            all.getLast().outputs().getFirst().isFloat() && !forms.stream().allMatch(rewritten);
        boolean constant = all.stream().noneMatch(node -> graph.varies(node.result()));
        lacked.add(
            new LackedOperator(
                op, onCpu, why(network, op, onCpu), helps ? forms : List.of(), constant));
      }
    }
    return lacked;
  }

  /** Why LPAI does not take a node, unless it does or the recipe has asked for the CPU. */
  private static Optional<Placement.Fallback> fallback(Network network, Node node) {
    return Optional.ofNullable(network.placement().fallbacks().get(node.name()))
        .filter(why -> !why.isAskedFor());
  }

  /** A reshape, a cast or a constant is on the CPU only because the operators around it are. */
  private static boolean onlyFollows(Network network, Node node) {
    Placement.Fallback why = fallback(network, node).orElseThrow();
    return why.reason().equals("lpai follows")
        || (why.isByLpaisRules()
            && node.moves()
            && LpaiOperators.TAKEN.contains(node.op())
            && LpaiOperators.against(name(node)).isEmpty());
  }

  private static String name(Node node) {
    return node.origin().atenNode().isEmpty()
        ? node.op()
        : node.origin().atenOp().replaceAll("^_+|_+$", "");
  }

  /** The form of a recurrent layer has stacks and unbinds, which LPAI lacks too. */
  private static List<String> forms(String op) {
    if (RECURRENT.contains(op)) {
      return List.of(op, "stack", "unbind");
    }
    return REWRITABLE.contains(op) ? List.of(op) : List.of();
  }

  private static String why(Network network, String op, List<Node> nodes) {
    Optional<Placement.Fallback> bySdk =
        nodes.stream()
            .flatMap(node -> fallback(network, node).stream())
            .filter(fallback -> !fallback.isByLpaisRules())
            .findFirst();
    if (bySdk.isPresent()) {
      return bySdk.get().explanation();
    }
    List<String> parts =
        nodes.stream()
            .map(Node::op)
            .filter(one -> !LpaiOperators.TAKEN.contains(one))
            .distinct()
            .toList();
    // The mode of a pad decides, and only the edge graph shows it.
    Optional<String> known = LpaiOperators.against(op.equals("pad") ? nodes.getFirst().op() : op);
    if (known.isPresent()) {
      return known.get();
    }
    if (!parts.isEmpty()) {
      return (parts.equals(List.of(op))
              ? "it is"
              : "it is computed with " + Numbers.some(parts) + ", which is")
          + " in none of the models that pass Qualcomm's tests of LPAI v6";
    }
    return nodes.stream().allMatch(node -> node.outputs().stream().allMatch(Value::isFloat))
        ? "it is left in float here, and LPAI computes only in fixed point"
        : "it computes integers or booleans, which stay on the CPU in Qualcomm's tests of LPAI v6";
  }

  /** The operators for which {@code rewriteOps} has a form in simpler ones. */
  public static Set<String> rewritable() {
    return Sets.union(RECURRENT, REWRITABLE);
  }

  /** Where the model calls it. */
  public Node.Origin origin() {
    return nodes.getFirst().origin();
  }

  /** The call of a recipe that takes it off the CPU without changing the model's results. */
  public Optional<String> rewrite() {
    return constant
        ? Optional.of("foldConstants()")
        : rewrites.isEmpty()
            ? Optional.empty()
            : Optional.of("rewriteOps(\"" + String.join("\", \"", rewrites) + "\")");
  }
}
