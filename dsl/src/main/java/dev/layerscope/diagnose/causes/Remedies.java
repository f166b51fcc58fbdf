package dev.layerscope.diagnose.causes;

import com.google.common.collect.Lists;
import dev.layerscope.api.Recipe;
import dev.layerscope.finding.Remedy;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.OpKind;
import dev.layerscope.graph.Parts;
import dev.layerscope.graph.Weights;
import dev.layerscope.options.Precision;
import dev.layerscope.text.Numbers;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Remedies that several causes share. Each list is empty if the target cannot compile it. */
final class Remedies {
  // Beyond this, a list of nodes is unreadable, and mixed bits are more likely not to compile.
  private static final int MOST_NODES = 12;

  private Remedies() {}

  /** Leaves the nodes behind some values on the CPU, with their roundings as they are. */
  static List<Remedy> onCpu(DiagnosisContext context, Stream<String> values) {
    List<Node> nodes =
        producers(context, values)
            .filter(node -> context.network().partition(node).isPresent())
            .toList();
    if (nodes.isEmpty()
        || !nodes.stream()
            .allMatch(node -> context.capabilities().canLeaveOnCpu(context.network(), node))) {
      return List.of();
    }
    List<String> names = Lists.transform(nodes, Node::name);
    Recipe recipe = context.recipe().onCpu(names.toArray(String[]::new));
    return List.of(new Remedy("Leave " + Numbers.some(names) + " on the CPU", recipe));
  }

  /** Leaves the nodes behind some values on the CPU, and does not round them. */
  static List<Remedy> inFloat(DiagnosisContext context, List<String> values) {
    List<Remedy> onCpu = onCpu(context, values.stream());
    if (onCpu.isEmpty()) {
      return onCpu;
    }
    Recipe recipe = onCpu.getFirst().recipe();
    if (context.recipe().isQuantized()) {
      recipe = recipe.unquantized(atenNodes(context, values.stream()));
    }
    return List.of(new Remedy(onCpu.getFirst().description() + ", in float", recipe));
  }

  /** Gives the nodes behind some values the bits of {@code precision}. */
  static List<Remedy> withBits(DiagnosisContext context, Recipe precision, Stream<String> values) {
    return withBits(context, context.recipe(), precision, values);
  }

  private static List<Remedy> withBits(
      DiagnosisContext context, Recipe from, Recipe precision, Stream<String> values) {
    // ExecuTorch cannot lower an input of the model that is read at two widths.
    List<Node> nodes =
        producers(context, values)
            .flatMap(
                node -> Stream.concat(Stream.of(node), context.graph().sharingInputsWith(node)))
            .filter(node -> precision.equals(Recipe.A8W8) || context.capabilities().canWiden(node))
            .filter(node -> node.kind() == Node.Kind.OPERATOR)
            .toList();
    String[] names = atenNodes(context, nodes.stream().map(Node::result));
    if (names.length == 0
        || !context.recipe().isQuantized()
        || (precision.equals(Recipe.A16W16) && !context.capabilities().hasWideWeights())) {
      return List.of();
    }
    Recipe recipe =
        context
            .capabilities()
            .forWideCodes(Parts.withBits(from, precision, Lists.transform(nodes, Node::origin)));
    return List.of(new Remedy(precision + " for " + Numbers.some(List.of(names)), recipe));
  }

  /** 16 bits for values, for what is folded into them, and for their readers, which round again. */
  static List<Remedy> wider(DiagnosisContext context, Set<String> values) {
    var near = new LinkedHashSet<String>();
    for (String value :
        context.values().filter(values::contains).filter(context::isNarrow).toList()) {
      context.producer(value).inputs().stream()
          .filter(input -> context.graph().computes(input) && context.whatIfs().folds(input))
          .forEach(near::add);
      context.withReaders(value).forEach(near::add);
    }
    if (near.isEmpty()) {
      return List.of();
    }
    Recipe throughout = context.capabilities().wideThroughout(context.recipe(), context.graph());
    // QNN wants the second operand of a 16-bit product symmetric, which mixed bits may not give it.
    boolean few =
        atenNodes(context, near.stream()).length <= MOST_NODES
            && producers(context, near.stream()).noneMatch(one -> one.is(OpKind.MATRIX_PRODUCT));
    return either(
        few ? withBits(context, Recipe.A16W8, near.stream()) : List.of(),
        List.of(new Remedy("16-bit activations throughout", throughout)));
  }

  /** For the weights behind some values: a scale for each channel, and then more bits as well. */
  static List<Remedy> finerWeights(DiagnosisContext context, List<String> values) {
    List<Weights> weights =
        context.weights().stream()
            .filter(one -> one.hasChannels() && values.contains(one.node().result()))
            .toList();
    Recipe perChannel = context.recipe();
    for (Weights one : weights) {
      if (!one.grid().isPerChannel() && one.channels() > 1) {
        perChannel =
            one.node().isLinear() ? perChannel.perChannelLinear() : perChannel.perChannelConv(true);
      }
    }
    boolean underAByte = weights.stream().anyMatch(one -> one.grid().bits() < Byte.SIZE);
    // Other constants have the bits of the activations.
    Recipe bits =
        weights.isEmpty() || underAByte || !context.capabilities().hasWideWeights()
            ? Recipe.A16W8
            : Recipe.A16W16;
    boolean gains =
        underAByte
            || bits.equals(Recipe.A16W16)
            || Precision.of(context.recipe().precision()).activationBits() == 8;
    boolean few =
        values.size() <= MOST_NODES
            && (bits.equals(Recipe.A16W8) || weights.size() == values.size());
    List<Remedy> moreBits = List.of();
    if (gains && few) {
      moreBits = withBits(context, perChannel, bits, values.stream());
    } else if (gains) {
      Recipe wide =
          context.capabilities().wideThroughout(perChannel.withPrecision(bits), context.graph());
      moreBits = List.of(new Remedy(bits + " throughout", wide));
    }
    return perChannel.equals(context.recipe())
        ? moreBits
        : either(List.of(new Remedy("Per-channel weights", perChannel)), moreBits);
  }

  static List<Remedy> either(List<Remedy> first, List<Remedy> second) {
    return Stream.concat(first.stream(), second.stream()).toList();
  }

  private static String[] atenNodes(DiagnosisContext context, Stream<String> values) {
    return producers(context, values)
        .map(node -> node.origin().atenNode())
        .filter(name -> !name.isEmpty())
        .distinct()
        .toArray(String[]::new);
  }

  private static Stream<Node> producers(DiagnosisContext context, Stream<String> values) {
    return values
        .map(context.graph()::producer)
        .filter(node -> node.kind() == Node.Kind.OPERATOR)
        .distinct();
  }
}
