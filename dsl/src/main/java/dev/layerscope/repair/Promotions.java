package dev.layerscope.repair;

import static java.util.stream.Collectors.toSet;

import dev.layerscope.api.Layer;
import dev.layerscope.api.Recipe;
import dev.layerscope.graph.Graph;
import dev.layerscope.graph.ModulePaths;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Parts;
import dev.layerscope.options.Precision;
import dev.layerscope.repair.Trials.NoiseSource;
import dev.layerscope.text.Numbers;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Chooses the noisiest parts of a model, and gives them more bits or the CPU. */
record Promotions(Baseline baseline) {
  /** More names than this make a recipe that nobody would write. */
  private static final int MOST_NAMES = 6;

  /** The ATen nodes of the noisiest sources, until at most {@code share} of the noise is left. */
  static Set<String> noisiest(List<NoiseSource> sources, double share) {
    double allowed = share * sources.stream().mapToDouble(NoiseSource::noise).sum();
    var chosen = new HashSet<String>();
    for (NoiseSource source :
        sources.stream()
            .sorted(Comparator.comparingDouble(NoiseSource::noise).reversed())
            .toList()) {
      double left =
          sources.stream()
              .filter(one -> !chosen.containsAll(one.atenNodes()))
              .mapToDouble(NoiseSource::noise)
              .sum();
      if (left <= allowed) {
        break;
      }
      chosen.addAll(source.atenNodes());
    }
    return chosen;
  }

  /** Empty if no few names take these nodes in, even with the same modules of other blocks. */
  Optional<Change> toBits(Set<String> atenNodes, Recipe bits) {
    boolean wide = Precision.of(bits.precision()).activationBits() == 16;
    List<Node> own =
        nodes(node -> atenNodes.contains(node.origin().atenNode()))
            .flatMap(node -> Stream.concat(Stream.of(node), graph().sharingInputsWith(node)))
            .toList();
    Set<String> leaves = modules(own.stream().filter(this::isInLeaf));
    Set<String> modules = modules(own.stream());
    Set<String> kinds = modules.stream().map(ModulePaths::inAnyBlock).collect(toSet());
    return Stream.<Predicate<String>>of(
            leaves::contains,
            modules::contains,
            module -> kinds.contains(ModulePaths.inAnyBlock(module)))
        .map(taken -> nodes(node -> own.contains(node) || taken.test(node.origin().module())))
        .map(some -> some.filter(node -> !wide || baseline.capabilities().canWiden(node)).toList())
        .map(some -> new PartNames(graph(), some))
        .filter(names -> !names.names().isEmpty() && names.names().size() <= MOST_NAMES)
        .findFirst()
        .map(names -> change(names, own.getFirst(), bits));
  }

  /** The bits that a finding's recipe gives to some nodes, under shorter names. */
  Optional<Change> advisedBy(Recipe advice) {
    List<Node.Origin> changed =
        nodes(_ -> true)
            .map(Node::origin)
            .filter(one -> !Parts.bits(advice, one).equals(Parts.bits(baseline.recipe(), one)))
            .toList();
    Set<String> names = changed.stream().map(Node.Origin::atenNode).collect(toSet());
    return changed.stream().findFirst().flatMap(first -> toBits(names, Parts.bits(advice, first)));
  }

  private Change change(PartNames names, Node first, Recipe bits) {
    return new Change(
        bits + " for " + Numbers.some(names.names()),
        Change.Kind.PARTS,
        recipe -> {
          Recipe mixed = names.addTo(recipe, Parts.forBits(recipe, first.origin(), bits));
          boolean wide = Precision.of(bits.precision()).activationBits() == 16;
          return wide ? baseline.capabilities().forWideCodes(mixed) : mixed;
        });
  }

  /** Float on the CPU. {@code layers} are those of the recipe that it is added to. */
  Optional<Change> toCpu(Set<String> atenNodes, List<Layer> layers) {
    Set<String> refused =
        nodes(node -> !baseline.capabilities().canLeaveOnCpu(baseline.network(), node))
            .map(node -> node.origin().atenNode())
            .collect(toSet());
    String[] names =
        atenNodes.stream().filter(one -> !refused.contains(one)).sorted().toArray(String[]::new);
    String[] nodes =
        layers.stream()
            .map(Layer::info)
            .filter(info -> List.of(names).contains(info.atenNode()))
            .map(info -> info.node())
            .toArray(String[]::new);
    if (nodes.length == 0 || names.length > 2 * MOST_NAMES) {
      return Optional.empty();
    }
    return Optional.of(
        new Change(
            "Float on the CPU for " + Numbers.some(List.of(names)),
            Change.Kind.CPU,
            recipe -> recipe.onCpu(nodes).unquantized(names)));
  }

  private Graph graph() {
    return baseline.network().graph();
  }

  private Stream<Node> nodes(Predicate<Node> wanted) {
    return graph().nodes().stream()
        .filter(node -> node.kind() == Node.Kind.OPERATOR && !node.origin().atenNode().isEmpty())
        .filter(wanted);
  }

  /** Whether a node's module has no submodules. */
  private boolean isInLeaf(Node node) {
    return nodes(other -> other.origin().module().startsWith(node.origin().module() + "."))
        .findAny()
        .isEmpty();
  }

  private static Set<String> modules(Stream<Node> nodes) {
    return nodes.map(node -> node.origin().module()).filter(one -> !one.isEmpty()).collect(toSet());
  }
}
