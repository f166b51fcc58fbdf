package dev.layerscope.diagnose.causes;

import static java.util.stream.Collectors.toSet;

import dev.layerscope.api.Blame;
import dev.layerscope.finding.Remedy;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Value;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** A quantize or dequantize on the CPU that has 16-bit codes in int32, where QNN has uint16. */
final class BoundaryType extends LayerCause {

  BoundaryType() {
    super("boundary-type");
  }

  @Override
  List<Suspect> suspects(DiagnosisContext context) {
    List<Suspect> suspects =
        context.graph().nodes().stream()
            .filter(node -> isMistyped(context, node))
            .map(node -> suspect(context, node))
            .toList();
    boolean confirmed =
        context.device().isEmpty()
            || Suspect.covered(suspects).stream().anyMatch(context::hasAlarm);
    return confirmed ? suspects : List.of();
  }

  private static boolean isMistyped(DiagnosisContext context, Node node) {
    return node.kind() == Node.Kind.BOUNDARY
        && context.network().partition(node).isEmpty()
        && node.call().args().path(5).path("torch").asString("").equals("int32")
        && context.encoding(node.result()).filter(encoding -> encoding.bits() <= 16).isPresent()
        && !context.network().delegatedNeighbours(node).isEmpty();
  }

  private static Suspect suspect(DiagnosisContext context, Node node) {
    Set<String> covers =
        Stream.concat(Stream.of(node), context.network().delegatedNeighbours(node).stream())
            .flatMap(near -> near.outputs().stream())
            .map(Value::name)
            .collect(toSet());
    String evidence =
        "The CPU holds these 16-bit codes in int32, and the delegate takes the same bytes for uint16: every other value that it reads is zero.";
    return new Suspect(
        node.result(), Double.NEGATIVE_INFINITY, true, () -> evidence, Map.of(), covers);
  }

  @Override
  public Advice advice(DiagnosisContext context, Suspect top, List<Suspect> suspects) {
    return new Advice(
        Blame.BACKEND,
        "Type the codes as uint16 on both sides.",
        List.of(new Remedy("uint16 codes at the CPU boundary", context.recipe().unsignedCodes())));
  }
}
