package dev.layerscope.program;

import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import dev.layerscope.api.Backend;
import dev.layerscope.api.Lowering;
import dev.layerscope.api.LpaiOptions;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Soc;
import dev.layerscope.api.Target;
import dev.layerscope.executorch.Environment;
import dev.layerscope.pipeline.TargetValues;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalDouble;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * {@code layerscope.json}, which describes a saved program. Users keep these files, so components
 * may be added but never changed.
 *
 * @param format the version of the file format
 * @param recipe how the model was quantized
 * @param backend the engine of the target
 * @param soc the chip of the target
 * @param rehearsal whether the target is LPAI's rehearsal
 * @param lpai LPAI's options
 * @param environment where it was compiled to run
 * @param floatSqnr the self-check of F, which needs the model
 * @param quantizedSqnr the self-check of Q, which needs the converted model
 * @param notes what every report says
 * @param files the SHA-256 of every other file
 * @param options the options of the lowering
 */
record Manifest(
    int format,
    String model,
    Recipe recipe,
    Backend backend,
    Soc soc,
    boolean rehearsal,
    LpaiOptions lpai,
    Environment environment,
    OptionalDouble floatSqnr,
    OptionalDouble quantizedSqnr,
    List<String> notes,
    Map<String, String> files,
    @JsonSetter(nulls = Nulls.AS_EMPTY) List<Lowering> options) {
  static final int FORMAT = 1;
  static final String FILE = "layerscope.json";
  static final String PLAIN = "plain.pte";
  static final String CALIBRATION = "calibration_list.txt";

  Manifest {
    Stream.of(model, recipe, backend, soc, lpai, environment).forEach(Objects::requireNonNull);
    notes = List.copyOf(notes);
    files = new TreeMap<>(Map.copyOf(files));
  }

  Target target() {
    return new TargetValues(backend, soc, rehearsal, lpai, options).target();
  }
}
