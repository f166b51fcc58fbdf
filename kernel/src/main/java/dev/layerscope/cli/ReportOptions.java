package dev.layerscope.cli;

import dev.layerscope.Layerscope;
import dev.layerscope.Repair;
import dev.layerscope.Report;
import dev.layerscope.api.CompareOption;
import dev.layerscope.api.Goal;
import dev.layerscope.api.Include;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Side;
import dev.layerscope.bundle.Bundle;
import dev.layerscope.io.Io;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options of every command that gives a report. */
final class ReportOptions {
  static final String EXIT_STATUS =
      "%nExit status: 0 nothing wrong, 1 findings, 2 could not do the job.";

  @Option(
      names = "--reference",
      paramLabel = "SIDE",
      description = "float (default, where it is known), or weights as in ExecuTorch's debugger.")
  @Nullable String reference;

  @Option(
      names = "--goal",
      paramLabel = "NUMBER",
      description =
          "The least SQNR in dB (20 by default, 30 for a repair), or the least score in --metric.")
  @Nullable Double goal;

  @Option(
      names = "--metric",
      paramLabel = "METRIC",
      description = "A task metric for --goal: top1, or file.py:function.")
  @Nullable String metric;

  @Option(names = "--json", paramLabel = "FILE", description = "Write the report as JSON.")
  @Nullable String json;

  @Option(names = "--csv", paramLabel = "FILE", description = "Write the table of layers as CSV.")
  @Nullable String csv;

  @Option(
      names = "--html",
      paramLabel = "FILE",
      description = "Write one offline page with every view.")
  @Nullable String html;

  @Option(
      names = "--save",
      paramLabel = "FILE",
      description =
          "Write a .scope bundle. For compare, any other name is a folder for the program, repaired if it was, to be compared on a device elsewhere.")
  @Nullable String save;

  @Option(
      names = "--include",
      paramLabel = "WHAT",
      split = ",",
      description = "Put tensors, weights or both into the bundle.")
  List<Include> included = new ArrayList<>();

  /** The file for a bundle, if {@code --save} names one. */
  Optional<String> bundle() {
    return Optional.ofNullable(save).filter(Bundle::isOne);
  }

  /** The folder for a program, if {@code --save} names one. */
  Optional<String> programFolder() {
    return Optional.ofNullable(save).filter(_ -> bundle().isEmpty());
  }

  /** The comparison's options. What would fail after a long run fails now. */
  CompareOption[] checked() {
    if (!included.isEmpty() && bundle().isEmpty()) {
      throw new LayerscopeException("--include is for a bundle. Add --save FILE.scope.");
    }
    Stream.of(json, csv, html, bundle().orElse(null))
        .filter(Objects::nonNull)
        .forEach(file -> Io.requireWritable(Io.path(file)));
    if (metric != null && goal == null) {
      throw new LayerscopeException(
          "--metric needs a --goal, the least score that is good enough. Add one, such as --goal 0.99.");
    }
    var options = new ArrayList<CompareOption>();
    if (reference != null) {
      Map<String, Side> sides = Map.of("float", Side.FLOAT, "weights", Side.WEIGHTS);
      options.add(Layerscope.against(Choices.choose("--reference", reference, sides)));
    }
    goal().ifPresent(options::add);
    return options.toArray(CompareOption[]::new);
  }

  Optional<Goal> goal() {
    return Optional.ofNullable(goal).map(least -> new Goal(least, Optional.ofNullable(metric)));
  }

  /** Prints and writes a report, and returns the exit status for it. */
  int show(Report report) {
    System.out.println(report);
    Optional.ofNullable(json).ifPresent(report::writeJson);
    Optional.ofNullable(csv).ifPresent(report::writeCsv);
    Optional.ofNullable(html).ifPresent(report::writeHtml);
    bundle().ifPresent(file -> report.save(file, included.toArray(Include[]::new)));
    return report.findings().isEmpty() ? Main.NOTHING_WRONG : Main.FINDINGS;
  }

  /** Prints a repair, and adds it to the files that {@link #show(Report)} wrote. */
  void show(Repair repair) {
    System.out.println("\n" + repair);
    Optional.ofNullable(json).ifPresent(repair::writeJson);
    Optional.ofNullable(html).ifPresent(repair::writeHtml);
    bundle().ifPresent(file -> repair.save(file, included.toArray(Include[]::new)));
  }
}
