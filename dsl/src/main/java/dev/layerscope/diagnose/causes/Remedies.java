package dev.layerscope.diagnose.causes;

import com.google.common.collect.Lists;
import dev.layerscope.api.Recipe;
import dev.layerscope.finding.Remedy;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.OpKind;
import dev.layerscope.graph.Weights;
import dev.layerscope.options.Precision;
import dev.layerscope.text.Numbers;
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
    return List.of(
        new Remedy(
            "Leave " + Numbers.some(names) + " on the CPU",
            context.recipe().onCpu(names.toArray(String[]::new))));
  }

  /** Leaves them on the CPU and does not round them. */
  static List<Remedy> inFloat(DiagnosisContext context, List<String> values) {
    return onCpu(context, values.stream()).stream()
        .map(
            remedy ->
                new Remedy(
                    remedy.description() + ", in float",
                    context.recipe().isQuantized()
                        ? remedy.recipe().unquantized(atenNodes(context, values.stream()))
                        : remedy.recipe()))
        .toList();
  }

  /** Gives the nodes behind some values the bits of {@code precision}. */
  static List<Remedy> withBits(DiagnosisContext context, Recipe precision, Stream<String> values) {
    return withBits(context, context.recipe(), precision, values);
  }

  private static List<Remedy> withBits(
      DiagnosisContext context, Recipe from, Recipe precision, Stream<String> values) {
    // ExecuTorch cannot lower an input of the model that is read at two widths.
    String[] names =
        atenNodes(
            context,
            producers(context, values)
                .flatMap(
                    node -> Stream.concat(Stream.of(node), context.graph().sharingInputsWith(node)))
                .filter(
                    node -> precision.equals(Recipe.A8W8) || context.capabilities().canWiden(node))
                .map(node -> node.result()));
    if (names.length == 0
        || !context.recipe().isQuantized()
        || (precision.equals(Recipe.A16W16) && !context.capabilities().hasWideWeights())) {
      return List.of();
    }
    Recipe recipe = context.capabilities().forWideCodes(from.atenNodes(precision, names));
    return List.of(new Remedy(precision + " for " + Numbers.some(List.of(names)), recipe));
  }

  /** 16 bits for values, for what is folded into them, and for their readers, which round again. */
  static List<Remedy> wider(DiagnosisContext context, Set<String> values) {
    List<String> narrow =
        context
            .values()
            .filter(values::contains)
            .filter(
                value ->
                    context.encoding(value).filter(encoding -> encoding.bits() <= 8).isPresent())
            .toList();
    List<String> near =
        narrow.stream()
            .flatMap(
                value ->
                    Stream.of(
                            context.producer(value).inputs().stream()
                                .filter(
                                    input ->
                                        context.graph().computes(input)
                                            && context.whatIfs().folds(input)),
                            Stream.of(value),
                            context.readers(value))
                        .flatMap(part -> part))
            .distinct()
            .toList();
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
            one.node().is(OpKind.LINEAR)
                ? perChannel.perChannelLinear()
                : perChannel.perChannelConv(true);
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
    List<Remedy> moreBits =
        !gains
            ? List.of()
            : values.size() <= MOST_NODES
                    && (bits.equals(Recipe.A16W8) || weights.size() == values.size())
                ? withBits(context, perChannel, bits, values.stream())
                : List.of(
                    new Remedy(
                        bits + " throughout",
                        context
                            .capabilities()
                            .wideThroughout(perChannel.withPrecision(bits), context.graph())));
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
