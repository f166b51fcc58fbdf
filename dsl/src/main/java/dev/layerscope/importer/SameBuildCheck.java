package dev.layerscope.importer;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Sets;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Range;
import dev.layerscope.compare.stats.TensorSummary;
import dev.layerscope.executorch.CompileSpec;
import dev.layerscope.executorch.CompiledEncoding;
import dev.layerscope.executorch.Dump;
import dev.layerscope.executorch.EtRecord;
import dev.layerscope.executorch.Pte;
import dev.layerscope.graph.DumpLayout;
import dev.layerscope.graph.Network;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * Checks that an ETDump, a program and an ETRecord come from one lowering. None of them names the
 * others.
 */
public final class SameBuildCheck {
  // HTP dequantizes through fp16.
  private static final double SAME_RANGE = 0.003;
  private static final double ON_GRID = 0.02;

  private SameBuildCheck() {}

  /** Every logged tensor must be one that its instruction has. */
  public static void require(Pte program, Dump dump) {
    program
        .foreignIn(dump)
        .ifPresent(
            entry -> {
              throw differ(
                  "the ETDump",
                  program.file(),
                  "the program logs no %s at instruction %s"
                      .formatted(
                          entry.name().isEmpty() ? entry.logicalType() : entry.name(),
                          entry.instruction()));
            });
  }

  public static void require(Pte program, EtRecord etRecord) {
    if (!etRecord.describes(program)) {
      throw differ(
          String.valueOf(etRecord.file().getFileName()),
          program.file(),
          "they have other partitions");
    }
  }

  /** The ETRecord's graph must have the dumped tensors, in their sizes. */
  public static void require(EtRecord etRecord, Network network, Dump dump) {
    for (Dump.Entry entry : dump.all(Dump.Kind.DELEGATE)) {
      var meaning = network.layout().meaning(entry.instruction(), entry.name()).orElse(null);
      if (meaning == null
          || (meaning.role() == DumpLayout.Role.RESULT
              && network.type(meaning.value()).size() != entry.tensor().type().size())) {
        throw differ(
            "the ETDump",
            etRecord.file(),
            "the graph has no %s of %s".formatted(entry.name(), entry.tensor().type()));
      }
    }
  }

  /**
   * The context binaries must have the dumped tensors, with the scales that the ETRecord's
   * calibration gave.
   */
  public static void require(
      Pte program, List<CompiledEncoding> compiled, Dump dump, Optional<EtRecord> etRecord) {
    for (Dump.Entry entry : dump.all(Dump.Kind.DELEGATE)) {
      if (compiled.stream().noneMatch(tensor -> tensor.describes(entry))) {
        throw differ("the ETDump", program.file(), "the program has no tensor " + entry.name());
      }
    }
    for (CompiledEncoding tensor : compiled) {
      if (tensor.bytes() > 0 && dump.entries().stream().noneMatch(tensor::describes)) {
        throw differ("the ETDump", program.file(), "the dump has no tensor " + tensor.name());
      }
    }
    Set<Float> scales =
        compiled.stream()
            .map(tensor -> (float) tensor.scale())
            .filter(scale -> scale > 0)
            .collect(toSet());
    etRecord.ifPresent(
        found -> {
          int shared = Sets.intersection(scales, found.scales()).size();
          // A few may differ by a fault of the backend, which is to be found and not refused.
          if (2 * shared < scales.size()
              || (scales.isEmpty()
                  && !found.scales().isEmpty()
                  && !program.spec().map(CompileSpec::halfPrecision).equals(Optional.of(false)))) {
            throw differ(
                String.valueOf(found.file().getFileName()),
                program.file(),
                "they share %s of the program's %s scales".formatted(shared, scales.size()));
          }
        });
  }

  /** What was dequantized in the run must follow from the program's scales. */
  public static void requireScales(Pte program, List<CompiledEncoding> compiled, Dump dump) {
    List<Boolean> follows =
        dump.entries().stream()
            .filter(entry -> entry.tensor().type().dtype().isFloat())
            .flatMap(entry -> follows(program, compiled, dump, entry).stream())
            .toList();
    if (!follows.isEmpty() && !follows.contains(true)) {
      throw differ(
          "the ETDump",
          program.file(),
          "the dumped results were not dequantized with the program's scales");
    }
  }

  private static Optional<Boolean> follows(
      Pte program, List<CompiledEncoding> compiled, Dump dump, Dump.Entry floats) {
    boolean onCpu =
        floats.kind() == Dump.Kind.VALUE
            && program
                .instructions()
                .get(floats.instruction())
                .operator()
                .contains("dequantize_per_tensor");
    if (!onCpu && !floats.name().contains("dequantize_per_tensor")) {
      return Optional.empty();
    }
    return TensorSummary.of(List.of(floats.tensor()))
        .range(Optional.empty())
        .filter(range -> size(range) > 0)
        .map(
            range ->
                onCpu
                    ? compiled.stream()
                        .anyMatch(
                            tensor ->
                                Math.abs(Math.IEEEremainder(size(range) / tensor.scale(), 1))
                                    < ON_GRID)
                    : dump.all(Dump.Kind.DELEGATE).reversed().stream()
                        .filter(
                            codes ->
                                codes.instruction() == floats.instruction()
                                    && codes.tensor().type().size()
                                        == floats.tensor().type().size())
                        .anyMatch(
                            codes ->
                                CompiledEncoding.of(compiled, codes)
                                    .flatMap(
                                        encoding ->
                                            TensorSummary.of(List.of(codes.tensor()))
                                                .range(Optional.of(encoding)))
                                    .filter(
                                        other ->
                                            Math.abs(other.low() - range.low())
                                                    + Math.abs(other.high() - range.high())
                                                <= SAME_RANGE * size(range))
                                    .isPresent()));
  }

  private static double size(Range range) {
    return Math.max(Math.abs(range.low()), Math.abs(range.high()));
  }

  public static LayerscopeException differ(String one, Path other, String finding) {
    return new LayerscopeException(
        "Cannot use %s with %s: %s. They are from different builds, or one is damaged. Give the files of one lowering and one run."
            .formatted(one, other, finding));
  }
}
