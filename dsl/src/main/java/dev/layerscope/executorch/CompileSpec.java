package dev.layerscope.executorch;

import com.google.common.collect.Lists;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Soc;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * What a QNN partition was compiled for.
 *
 * @param engine the part of the chip
 * @param chips QNN's number of the chip; from ExecuTorch 1.6 there may be several
 * @param dumps whether every tensor is an output
 * @param halfPrecision whether HTP computes in fp16
 * @param environment for LPAI, where the program can run
 * @param preparesOnline whether the device compiles it
 * @param sharesBuffers whether its inputs and outputs are in shared memory
 * @param namesGraphs whether it has the names of the graphs, as up to ExecuTorch 1.0
 */
public record CompileSpec(
    Engine engine,
    List<Integer> chips,
    boolean dumps,
    boolean halfPrecision,
    Environment environment,
    boolean preparesOnline,
    boolean sharesBuffers,
    boolean namesGraphs) {
  private static final Map<Integer, Engine> ENGINES =
      Map.of(1, Engine.GPU, 2, Engine.HTP, 4, Engine.LPAI);

  private static final List<Environment> ENVIRONMENTS =
      List.of(Environment.X86, Environment.ARM, Environment.ADSP);

  static CompileSpec read(Region region) {
    FlatTable options = FlatTable.root(region);
    FlatTable backend = options.required(1, "the backend's options");
    Engine engine = ENGINES.get(backend.i32(0, 0));
    int environment = backend.table(3).map(lpai -> lpai.i32(5, 0)).orElse(0);
    if (engine == null || environment < 0 || environment >= ENVIRONMENTS.size()) {
      throw new LayerscopeException(
          "Cannot read %s: it is for QNN's backend %s, in environment %s, which Layerscope does not know. Lower it with a release of ExecuTorch that docs/setup.md names, or copy it again."
              .formatted(region.file(), backend.i32(0, 0), environment));
    }
    // The graphs' names were in slot 2, and moved every later field up by one. So slot 10, which
    // now always has the saver's folder, had a flag that is absent, and slot 12 a table.
    boolean namesGraphs = !options.has(10) && options.has(12);
    int shift = namesGraphs ? 1 : 0;
    List<FlatTable> targets = options.table(13).map(all -> all.tables(0)).orElse(List.of());
    List<Integer> chips =
        (targets.isEmpty() ? List.of(options) : targets)
            .stream().map(target -> target.required(0, "the chip").i32(0, 0)).toList();
    return new CompileSpec(
        engine,
        chips,
        options.u8(5 + shift) != 0,
        engine == Engine.HTP && backend.table(1).filter(htp -> htp.i32(2, 0) == 1).isPresent(),
        ENVIRONMENTS.get(environment),
        options.u8(4 + shift) != 0,
        options.u8(7 + shift) != 0,
        namesGraphs);
  }

  /** Its first chip, unless that is newer than Layerscope. */
  public Optional<Soc> knownSoc() {
    return Chips.withNumber(chips.getFirst());
  }

  /** Its first chip. */
  public Soc soc() {
    return knownSoc()
        .orElseThrow(
            () ->
                new LayerscopeException(
                    "The program is for QNN's %s, which Layerscope does not know. Lower it for another chip, or use a later Layerscope."
                        .formatted(chipNames())));
  }

  public boolean isFor(Soc soc) {
    return chips.stream().anyMatch(number -> Chips.withNumber(number).equals(Optional.of(soc)));
  }

  public String chipNames() {
    return String.join(
        ", ",
        Lists.transform(
            chips, number -> Chips.withNumber(number).map(Soc::name).orElse("chip " + number)));
  }
}
