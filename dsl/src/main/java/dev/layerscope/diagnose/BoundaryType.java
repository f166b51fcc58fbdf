package dev.layerscope.diagnose;

import static java.util.stream.Collectors.toSet;

import dev.layerscope.api.Blame;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Value;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** A quantize or dequantize on the CPU that has 16-bit codes in int32, where QNN has uint16. */
final class BoundaryType implements Cause {
  @Override
  public String id() {
    return "boundary-type";
  }

  @Override
  public List<Site> sites(Case study) {
    List<Site> sites =
        study.graph().nodes().stream()
            .filter(node -> isMistyped(study, node))
            .map(node -> site(study, node))
            .toList();
    boolean confirmed =
        study.device().isEmpty()
            || sites.stream()
                .flatMap(site -> site.covers().stream())
                .anyMatch(value -> study.layer(value).alarm().isPresent());
    return confirmed ? sites : List.of();
  }

  private static boolean isMistyped(Case study, Node node) {
    return node.kind() == Node.Kind.BOUNDARY
        && study.network().partition(node).isEmpty()
        && node.call().args().path(5).path("torch").asString("").equals("int32")
        && study
            .encoding(node.outputs().getFirst().name())
            .filter(encoding -> encoding.bits() <= 16)
            .isPresent()
        && !study.network().delegatedNeighbours(node).isEmpty();
  }

  private static Site site(Case study, Node node) {
    String value = node.outputs().getFirst().name();
    Set<String> covers =
        Stream.concat(Stream.of(node), study.network().delegatedNeighbours(node).stream())
            .flatMap(near -> near.outputs().stream())
            .map(Value::name)
            .collect(toSet());
    return new Site(
        value,
        Double.NEGATIVE_INFINITY,
        true,
        () ->
            "The CPU holds these 16-bit codes in int32, and the delegate takes the same bytes for uint16: every other value that it reads is zero.",
        Map.of(),
        covers);
  }

  @Override
  public Fix fix(Case study, Site top, List<Site> sites) {
    return new Fix(
        Blame.BACKEND,
        "Type the codes as uint16 on both sides.",
        List.of(new Remedy("uint16 codes at the CPU boundary", study.recipe().unsignedCodes())));
  }
}
