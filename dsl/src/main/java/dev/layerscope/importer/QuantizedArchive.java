package dev.layerscope.importer;

import dev.layerscope.analysis.BuiltProgram;
import dev.layerscope.analysis.ResolvedProgram;
import dev.layerscope.api.Target;
import dev.layerscope.graph.Network;
import dev.layerscope.io.progress.Job;
import dev.layerscope.model.ModelExport;
import dev.layerscope.pipeline.Lowered;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A .pt2 that is quantized already. As for a dump, its float weights come from another model. */
public final class QuantizedArchive {
  private static final String NOTE =
      "The model is quantized already, so of the recipe only onCpu, opsOnCpu and stateOnCpu apply.";

  private QuantizedArchive() {}

  /** The program to compare: {@code built} itself, unless its model is such an archive. */
  public static ResolvedProgram orBuilt(BuiltProgram built, Job job) {
    if (!built.plan().model().quantized()) {
      return built;
    }
    Lowered lowered = built.lowerExactly(job);
    Target target = built.plan().target();
    Optional<ModelExport> floats = built.quantized().export().floatModel();
    Network network =
        floats
            .map(given -> FloatWeights.add(lowered.network(), given, target, job))
            .orElse(lowered.network());
    return new ImportedProgram(
        built.session(),
        built.model(),
        new Lowered(network, List.of(), lowered.binary(), Optional.empty()),
        target,
        floats.map(given -> given.resolve(job)),
        Map.of(),
        List.of(NOTE));
  }
}
