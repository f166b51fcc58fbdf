package dev.layerscope.importer;

import dev.layerscope.analysis.ResolvedProgram;
import dev.layerscope.api.Backend;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Target;
import dev.layerscope.compare.SelfCheck;
import dev.layerscope.executorch.Binary;
import dev.layerscope.executorch.CompileSpec;
import dev.layerscope.executorch.Engine;
import dev.layerscope.executorch.Pte;
import dev.layerscope.graph.Constant;
import dev.layerscope.graph.Grid;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.OpKind;
import dev.layerscope.io.progress.Job;
import dev.layerscope.pipeline.BuildSpec;
import dev.layerscope.pipeline.ExportedModel;
import dev.layerscope.pipeline.Lowered;
import dev.layerscope.session.Session;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.worker.Torch;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.stream.Stream;

/**
 * A program that is known from ExecuTorch's own files.
 *
 * @param model the name of its folder or its .pte
 * @param exported the model, if the user gave it
 * @param axes the inferred order of each layer's axes
 * @param remarks notes for the user about its inputs and its release
 */
record ImportedProgram(
    Session session,
    String model,
    Lowered lowered,
    Target target,
    Optional<ExportedModel> exported,
    Map<String, List<Integer>> axes,
    List<String> remarks)
    implements ResolvedProgram {

  /** Only LPAI's passes leave a quantize or a dequantize of activations in the graph. */
  static Target target(Pte program, Network network) {
    CompileSpec spec = program.spec().orElseThrow();
    if (spec.engine() == Engine.LPAI) {
      return Target.of(Backend.LPAI, spec.soc());
    }
    boolean boundaries =
        network.graph().nodes().stream().anyMatch(node -> node.kind() == Node.Kind.BOUNDARY);
    return boundaries && spec.soc().hasLpai()
        ? Target.of(Backend.LPAI, spec.soc()).rehearsal()
        : Target.of(Backend.HTP, spec.soc());
  }

  static boolean isQuantized(Network network) {
    return !network.encodings().values().isEmpty()
        || network.constants().values().stream().anyMatch(Constant.Derived.class::isInstance);
  }

  /** The plain recipe that most of the encodings suggest. */
  static Recipe recipe(Network network) {
    Collection<Encoding> encodings = network.encodings().values().values();
    if (!isQuantized(network)) {
      return Recipe.FP16;
    }
    if (2 * encodings.stream().filter(encoding -> encoding.bits() > Byte.SIZE).count()
        <= encodings.size()) {
      return Recipe.A8W8;
    }
    List<Integer> weights =
        network.graph().nodes().stream()
            .filter(node -> node.is(OpKind.CONVOLUTION, OpKind.LINEAR))
            .flatMap(node -> Grid.of(network, node.inputs().get(1)).stream())
            .map(Grid::bits)
            .toList();
    return 2 * weights.stream().filter(bits -> bits > Byte.SIZE).count() > weights.size()
        ? Recipe.A16W16
        : Recipe.A16W8;
  }

  @Override
  public BuildSpec spec() {
    return new BuildSpec(recipe(lowered.network()), target, List.of());
  }

  @Override
  public String recipe() {
    return spec().recipe() + " (inferred)";
  }

  @Override
  public Lowered lower(Job job) {
    return lowered;
  }

  @Override
  public Optional<Binary> plain(Job job) {
    return Optional.empty();
  }

  @Override
  public Optional<String> key() {
    return Optional.empty();
  }

  @Override
  public SelfCheck check(Torch torch, Lowered unused, Job job) {
    OptionalDouble none = OptionalDouble.empty();
    return exported
        .map(given -> SelfCheck.run(torch, given.example(), given.outputs(), lowered))
        .orElse(new SelfCheck(none, none, none, Map.of()))
        .withInferred(axes);
  }

  @Override
  public boolean hasFloats() {
    return exported.isPresent() || !isQuantized(lowered.network());
  }

  @Override
  public List<String> notes() {
    String noFloats =
        "The reference is W, which has the quantized weights, so what quantizing them lost is not seen. Give the model too for F.";
    return hasFloats() ? remarks : Stream.concat(remarks.stream(), Stream.of(noFloats)).toList();
  }
}
