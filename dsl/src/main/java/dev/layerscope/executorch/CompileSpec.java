package dev.layerscope.executorch;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Soc;
import java.util.List;
import java.util.Map;

/**
 * What a QNN partition was compiled for.
 *
 * @param engine the part of the chip
 * @param soc the chip
 * @param dumps whether every tensor is an output
 * @param halfPrecision whether HTP computes in fp16
 * @param environment for LPAI, where the program can run
 * @param preparesOnline whether the device compiles it
 * @param sharesBuffers whether its inputs and outputs are in shared memory
 */
public record CompileSpec(
    Engine engine,
    Soc soc,
    boolean dumps,
    boolean halfPrecision,
    Environment environment,
    boolean preparesOnline,
    boolean sharesBuffers) {
  private static final Map<Integer, Engine> ENGINES =
      Map.of(1, Engine.GPU, 2, Engine.HTP, 4, Engine.LPAI);

  private static final List<Environment> ENVIRONMENTS =
      List.of(Environment.X86, Environment.ARM, Environment.ADSP);

  static CompileSpec read(Region region) {
    FlatTable options = FlatTable.root(region);
    int model = options.required(0, "the chip").i32(0, 0);
    FlatTable backend = options.required(1, "the backend's options");
    Engine engine = ENGINES.get(backend.i32(0, 0));
    Soc soc = Chips.withNumber(model).orElse(null);
    int environment = backend.table(3).map(lpai -> lpai.i32(5, 0)).orElse(0);
    if (engine == null || soc == null || environment < 0 || environment >= ENVIRONMENTS.size()) {
      throw new LayerscopeException(
          "Cannot read %s: it is for QNN's backend %s and chip %s, in environment %s, which Layerscope does not know. Lower it with ExecuTorch 1.5.1, or copy it again."
              .formatted(region.file(), backend.i32(0, 0), model, environment));
    }
    return new CompileSpec(
        engine,
        soc,
        options.u8(5) != 0,
        engine == Engine.HTP && backend.table(1).filter(htp -> htp.i32(2, 0) == 1).isPresent(),
        ENVIRONMENTS.get(environment),
        options.u8(4) != 0,
        options.u8(7) != 0);
  }
}
