package dev.layerscope.program;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Place;
import dev.layerscope.executorch.CompileSpec;
import dev.layerscope.executorch.Engine;
import dev.layerscope.executorch.Environment;
import dev.layerscope.executorch.Pte;
import dev.layerscope.run.CheckedPlace;
import dev.layerscope.session.Session;
import dev.layerscope.worker.Releases;
import dev.layerscope.worker.Sdk;
import java.util.List;
import java.util.Optional;

/**
 * Whether a finished program can run in a place.
 *
 * @param builtFor what the program was compiled for, if more is known than the .pte says
 */
record Portability(Pte program, Optional<Environment> builtFor, Place place) {
  /**
   * LPAI's programs are bound to one place. HTP's only plan their memory differently in direct
   * mode.
   */
  Portability {
    Environment wanted = CheckedPlace.environment(place);
    boolean direct = wanted == Environment.ADSP;
    Environment found =
        program
            .spec()
            .filter(spec -> spec.engine() == Engine.LPAI)
            .map(CompileSpec::environment)
            .or(() -> builtFor.filter(built -> (built == Environment.ADSP) != direct))
            .orElse(wanted);
    if (found != wanted) {
      throw new LayerscopeException(
          "Cannot run %s on %s: it was compiled for %s. Run it there, or compile it again for this place, as with program.run(%s).save(folder)."
              .formatted(program.file(), place, found.description(), place));
    }
    if (direct && program.plansInputsOrOutputs()) {
      throw new LayerscopeException(
          "Cannot run %s in direct mode: it plans the memory of its inputs or outputs, and the DSP would return zeros with no error. Leave direct(...) out, or build it with MemoryPlanningPass(alloc_graph_input=False, alloc_graph_output=False)."
              .formatted(program.file()));
    }
  }

  /** QNN loads what an older SDK compiled, and not what a newer one did. */
  List<String> notes(Session session) {
    String compiled = program.sdkVersion().orElse(null);
    if (compiled == null) {
      return List.of();
    }
    String running = session.toolchain().versions().getOrDefault("qnn", compiled);
    int order = Sdk.compareVersions(compiled, running);
    if (order > 0) {
      throw new LayerscopeException(
          "Cannot run %s: QNN %s compiled it, and the libraries here are of the older %s. Use the tools that compiled it, by LAYERSCOPE_PYTHON or QNN_SDK_ROOT, or compile it again. %s"
              .formatted(program.file(), compiled, running, Releases.tested()));
    }
    return order == 0
        ? List.of()
        : List.of(
            "QNN %s compiled the program, and the libraries of %s ran it."
                .formatted(compiled, running));
  }
}
