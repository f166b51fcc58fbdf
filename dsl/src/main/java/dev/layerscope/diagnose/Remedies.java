package dev.layerscope.diagnose;

import com.google.common.collect.Lists;
import dev.layerscope.api.Recipe;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Ops;
import dev.layerscope.graph.Weights;
import dev.layerscope.io.Numbers;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Remedies that several causes share. Each list is empty if the target cannot compile it. */
final class Remedies {
  // Beyond this, a list of nodes is unreadable, and mixed bits are more likely not to compile.
  private static final int MOST_NODES = 12;

  private Remedies() {}

  /** Leaves the nodes behind some values on the CPU, with their roundings as they are. */
  static List<Remedy> onCpu(Case study, Stream<String> values) {
    List<Node> nodes =
        producers(study, values)
            .filter(node -> study.network().partition(node).isPresent())
            .toList();
    if (nodes.isEmpty()
        || !nodes.stream()
            .allMatch(node -> study.abilities().canLeaveOnCpu(study.network(), node))) {
      return List.of();
    }
    List<String> names = Lists.transform(nodes, Node::name);
    return List.of(
        new Remedy(
            "Leave " + Numbers.some(names) + " on the CPU",
            study.recipe().onCpu(names.toArray(String[]::new))));
  }

  /** Leaves them on the CPU and does not round them. */
  static List<Remedy> inFloat(Case study, List<String> values) {
    return onCpu(study, values.stream()).stream()
        .map(
            remedy ->
                new Remedy(
                    remedy.description() + ", in float",
                    study.recipe().isQuantized()
                        ? remedy.recipe().unquantized(atenNodes(study, values.stream()))
                        : remedy.recipe()))
        .toList();
  }

  /** Gives the nodes behind some values the bits of {@code precision}. */
  static List<Remedy> withBits(Case study, Recipe precision, Stream<String> values) {
    return withBits(study, study.recipe(), precision, values);
  }

  private static List<Remedy> withBits(
      Case study, Recipe from, Recipe precision, Stream<String> values) {
    // ExecuTorch cannot lower an input of the model that is read at two widths.
    String[] names =
        atenNodes(
            study,
            producers(study, values)
                .flatMap(
                    node -> Stream.concat(Stream.of(node), study.graph().sharingInputsWith(node)))
                .filter(node -> precision.equals(Recipe.A8W8) || study.abilities().canWiden(node))
                .map(node -> node.outputs().getFirst().name()));
    if (names.length == 0
        || !study.recipe().isQuantized()
        || (precision.equals(Recipe.A16W16) && !study.abilities().hasWideWeights())) {
      return List.of();
    }
    Recipe recipe = study.abilities().forWideCodes(from.atenNodes(precision, names));
    return List.of(new Remedy(precision + " for " + Numbers.some(List.of(names)), recipe));
  }

  /** 16 bits for values, for what is folded into them, and for their readers, which round again. */
  static List<Remedy> wider(Case study, Set<String> values) {
    List<String> narrow =
        study
            .values()
            .filter(values::contains)
            .filter(
                value -> study.encoding(value).filter(encoding -> encoding.bits() <= 8).isPresent())
            .toList();
    List<String> near =
        narrow.stream()
            .flatMap(
                value ->
                    Stream.of(
                            study.graph().producer(value).inputs().stream()
                                .filter(
                                    input ->
                                        study.graph().computes(input) && study.lab().folds(input)),
                            Stream.of(value),
                            study.readers(value))
                        .flatMap(part -> part))
            .distinct()
            .toList();
    if (near.isEmpty()) {
      return List.of();
    }
    Recipe throughout = study.abilities().wideThroughout(study.recipe(), study.graph());
    // QNN wants the second operand of a 16-bit product symmetric, which mixed bits may not give it.
    boolean few =
        atenNodes(study, near.stream()).length <= MOST_NODES
            && producers(study, near.stream()).noneMatch(Ops::isMatrixProduct);
    return either(
        few ? withBits(study, Recipe.A16W8, near.stream()) : List.of(),
        List.of(new Remedy("16-bit activations throughout", throughout)));
  }

  /** For the weights behind some values: a scale for each channel, and then more bits as well. */
  static List<Remedy> finerWeights(Case study, List<String> values) {
    List<Weights> weights =
        study.weights().stream()
            .filter(
                one -> one.hasChannels() && values.contains(one.node().outputs().getFirst().name()))
            .toList();
    Recipe perChannel = study.recipe();
    for (Weights one : weights) {
      if (!one.grid().isPerChannel() && one.channels() > 1) {
        perChannel =
            Ops.isLinear(one.node())
                ? perChannel.perChannelLinear()
                : perChannel.perChannelConv(true);
      }
    }
    boolean underAByte = weights.stream().anyMatch(one -> one.grid().bits() < Byte.SIZE);
    // Other constants have the bits of the activations.
    Recipe bits =
        weights.isEmpty() || underAByte || !study.abilities().hasWideWeights()
            ? Recipe.A16W8
            : Recipe.A16W16;
    boolean gains =
        underAByte || bits.equals(Recipe.A16W16) || study.recipe().precision().startsWith("8a");
    List<Remedy> moreBits =
        !gains
            ? List.of()
            : values.size() <= MOST_NODES
                    && (bits.equals(Recipe.A16W8) || weights.size() == values.size())
                ? withBits(study, perChannel, bits, values.stream())
                : List.of(
                    new Remedy(
                        bits + " throughout",
                        study
                            .abilities()
                            .wideThroughout(perChannel.withPrecision(bits), study.graph())));
    return perChannel.equals(study.recipe())
        ? moreBits
        : either(List.of(new Remedy("Per-channel weights", perChannel)), moreBits);
  }

  static List<Remedy> either(List<Remedy> first, List<Remedy> second) {
    return Stream.concat(first.stream(), second.stream()).toList();
  }

  private static String[] atenNodes(Case study, Stream<String> values) {
    return producers(study, values)
        .map(node -> node.origin().atenNode())
        .filter(name -> !name.isEmpty())
        .distinct()
        .toArray(String[]::new);
  }

  private static Stream<Node> producers(Case study, Stream<String> values) {
    return values
        .map(study.graph()::producer)
        .filter(node -> node.kind() == Node.Kind.OPERATOR)
        .distinct();
  }
}
