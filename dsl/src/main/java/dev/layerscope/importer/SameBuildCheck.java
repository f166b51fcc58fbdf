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
import dev.layerscope.tensor.Encoding;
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
  private static final String DEQUANTIZE = "dequantize_per_tensor";

  private SameBuildCheck() {}

  /** Every logged tensor must be one that its instruction has. */
  public static void require(Pte program, Dump dump) {
    Dump.Entry entry = program.foreignIn(dump).orElse(null);
    if (entry != null) {
      String tensor = entry.name().isEmpty() ? entry.logicalType().toString() : entry.name();
      String reason =
          "the program logs no %s at instruction %s".formatted(tensor, entry.instruction());
      throw differ("the ETDump", program.file(), reason);
    }
  }

  public static void require(Pte program, EtRecord etRecord) {
    if (!etRecord.describes(program)) {
      throw differ(etRecord, program, "they have other partitions");
    }
  }

  /** The ETRecord's graph must have the dumped tensors, in their sizes. */
  public static void require(EtRecord etRecord, Network network, Dump dump) {
    for (Dump.Entry entry : dump.all(Dump.Kind.DELEGATE)) {
      var meaning = network.layout().meaning(entry.instruction(), entry.name()).orElse(null);
      if (meaning == null
          || (meaning.role() == DumpLayout.Role.RESULT
              && network.type(meaning.value()).size() != entry.tensor().type().size())) {
        String reason = "the graph has no %s of %s".formatted(entry.name(), entry.tensor().type());
        throw differ("the ETDump", etRecord.file(), reason);
      }
    }
  }

  /** The context binaries must have the dumped tensors, and the ETRecord's calibrated scales. */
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
    etRecord.ifPresent(found -> requireSharedScales(program, compiled, found));
  }

  private static void requireSharedScales(
      Pte program, List<CompiledEncoding> compiled, EtRecord etRecord) {
    Set<Float> scales =
        compiled.stream()
            .map(tensor -> (float) tensor.scale())
            .filter(scale -> scale > 0)
            .collect(toSet());
    int shared = Sets.intersection(scales, etRecord.scales()).size();
    boolean mayBeHalf = program.spec().map(CompileSpec::halfPrecision).orElse(true);
    // A few scales may differ by a fault of the backend, which is to be found and not refused.
    if (2 * shared < scales.size()
        || (scales.isEmpty() && !etRecord.scales().isEmpty() && mayBeHalf)) {
      String reason = "they share %s of the program's %s scales".formatted(shared, scales.size());
      throw differ(etRecord, program, reason);
    }
  }

  /** What was dequantized in the run must follow from the program's scales. */
  public static void requireScales(Pte program, List<CompiledEncoding> compiled, Dump dump) {
    List<Boolean> follows =
        dump.entries().stream()
            .filter(entry -> entry.tensor().type().dtype().isFloat())
            .flatMap(entry -> follows(program, compiled, dump, entry).stream())
            .toList();
    if (!follows.isEmpty() && !follows.contains(true)) {
      String reason = "the dumped results were not dequantized with the program's scales";
      throw differ("the ETDump", program.file(), reason);
    }
  }

  /** Whether a dequantized tensor fits the program's scales. Other tensors give no answer. */
  private static Optional<Boolean> follows(
      Pte program, List<CompiledEncoding> compiled, Dump dump, Dump.Entry floats) {
    boolean onCpu =
        floats.kind() == Dump.Kind.VALUE
            && program.instructions().get(floats.instruction()).operator().contains(DEQUANTIZE);
    if (!onCpu && !floats.name().contains(DEQUANTIZE)) {
      return Optional.empty();
    }
    Range range =
        range(floats, Optional.empty()).filter(found -> found.magnitude() > 0).orElse(null);
    if (range == null) {
      return Optional.empty();
    }
    if (onCpu) {
      return Optional.of(compiled.stream().anyMatch(tensor -> isOnGrid(range, tensor.scale())));
    }
    return Optional.of(
        dump.all(Dump.Kind.DELEGATE).reversed().stream()
            .filter(codes -> codes.instruction() == floats.instruction())
            .filter(codes -> codes.tensor().type().size() == floats.tensor().type().size())
            .anyMatch(codes -> hasRange(codes, compiled, range)));
  }

  private static boolean isOnGrid(Range range, double scale) {
    return Math.abs(Math.IEEEremainder(range.magnitude() / scale, 1)) < ON_GRID;
  }

  private static boolean hasRange(Dump.Entry codes, List<CompiledEncoding> compiled, Range range) {
    return CompiledEncoding.of(compiled, codes)
        .flatMap(encoding -> range(codes, Optional.of(encoding)))
        .map(own -> Math.abs(own.low() - range.low()) + Math.abs(own.high() - range.high()))
        .filter(distance -> distance <= SAME_RANGE * range.magnitude())
        .isPresent();
  }

  private static Optional<Range> range(Dump.Entry entry, Optional<Encoding> encoding) {
    return TensorSummary.of(List.of(entry.tensor())).range(encoding);
  }

  static LayerscopeException differ(EtRecord etRecord, Pte program, String reason) {
    return differ(String.valueOf(etRecord.file().getFileName()), program.file(), reason);
  }

  public static LayerscopeException differ(String one, Path other, String reason) {
    return new LayerscopeException(
        "Cannot use %s with %s: %s. They are from different builds, or one is damaged. Give the files of one lowering and one run."
            .formatted(one, other, reason));
  }
}
