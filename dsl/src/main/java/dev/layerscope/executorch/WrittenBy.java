package dev.layerscope.executorch;

import java.util.Map;
import java.util.Optional;

/**
 * The release of ExecuTorch that wrote a run's files. No file names it, so it is told from their
 * formats, as closely as those allow.
 *
 * @param release a release or a range, such as {@code 1.3, 1.4 or 1.5}
 * @param mapsTensors whether it records the node of each of QNN's tensors, as from 1.3
 */
public record WrittenBy(String release, boolean mapsTensors) {
  private static final int SCHEMA_UNTIL_1_2 = 3;
  private static final int SCHEMA_OF_1_6 = 6;

  /** Empty if the files do not tell. */
  public static Optional<WrittenBy> of(Optional<Pte> program, Optional<EtRecord> etRecord) {
    Optional<CompileSpec> spec = program.flatMap(Pte::spec);
    if (spec.filter(CompileSpec::namesGraphs).isPresent()) {
      return Optional.of(new WrittenBy("1.0 or earlier", false));
    }
    if (program.filter(Pte::shortHeads).isPresent()) {
      return Optional.of(new WrittenBy("1.1", false));
    }
    return etRecord
        .flatMap(
            known ->
                known.schemaVersion().stream()
                    .mapToObj(schema -> of(known, schema, spec.isPresent()))
                    .findFirst())
        .or(() -> spec.map(_ -> new WrittenBy("1.2 or later", true)));
  }

  private static WrittenBy of(EtRecord etRecord, int schema, boolean hasLongHeads) {
    if (schema > SCHEMA_UNTIL_1_2) {
      return new WrittenBy(
          schema < SCHEMA_OF_1_6
              ? "1.3, 1.4 or 1.5"
              : schema == SCHEMA_OF_1_6 ? "1.6" : "1.6 or later",
          true);
    }
    if (!etRecord.tensorHandles().values().stream().allMatch(Map::isEmpty)) {
      return new WrittenBy("between 1.2 and 1.3", true);
    }
    return new WrittenBy(hasLongHeads || etRecord.hasQnnGraph() ? "1.2" : "1.2 or earlier", false);
  }
}
