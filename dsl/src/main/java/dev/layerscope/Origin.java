package dev.layerscope;

import dev.layerscope.compare.SelfCheck;
import dev.layerscope.diagnose.Case;
import dev.layerscope.executorch.Binary;
import dev.layerscope.io.Job;
import dev.layerscope.io.Pace;
import dev.layerscope.toolchain.Lowered;
import dev.layerscope.toolchain.Torch;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Where a trial's program comes from: a model, a saved program, or the files of a run. */
interface Origin {
  Workbench workbench();

  /** The model's name. */
  String model();

  Case.Making making();

  /** The recipe, for titles. */
  default String recipe() {
    return making().recipe().toString();
  }

  Lowered lower(Job job);

  /** The program without dumps or taps, if it can be had. */
  Optional<Binary> plain(Job job);

  /** The digest of all that decides the program, if results may be cached under it. */
  Optional<String> key();

  SelfCheck check(Torch torch, Lowered lowered);

  /** Whether the constants are known as they were before quantization. */
  default boolean hasFloats() {
    return true;
  }

  List<String> notes();

  /** The digests of what the program was made from; or, if that is not known, of the program. */
  default Map<String, String> hashes(Job job) {
    return Map.of("program", lower(job).binary().orElseThrow().sha256());
  }

  default Pace pace() {
    return workbench().pace(model(), 0);
  }

  default Map<String, String> seeds() {
    return Map.of();
  }
}
