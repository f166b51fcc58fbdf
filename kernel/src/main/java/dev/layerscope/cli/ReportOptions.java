package dev.layerscope.cli;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.Layerscope;
import dev.layerscope.Repair;
import dev.layerscope.Report;
import dev.layerscope.analysis.CompareRequest;
import dev.layerscope.api.CompareOption;
import dev.layerscope.api.Goal;
import dev.layerscope.api.Include;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Side;
import dev.layerscope.bundle.Bundle;
import dev.layerscope.disk.Format;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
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

  @Mixin GoalOptions goals = new GoalOptions();

  @Option(
      names = "--json",
      paramLabel = "FILE",
      description = "Write the report as JSON; - is standard output.")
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
    var options = new ArrayList<CompareOption>();
    if (reference != null) {
      Map<String, Side> sides = Map.of("float", Side.FLOAT, "weights", Side.WEIGHTS);
      options.add(Layerscope.against(Choices.choose("--reference", reference, sides)));
    }
    goal().ifPresent(options::add);
    CompareOption[] all = options.toArray(CompareOption[]::new);
    var _ = CompareRequest.of(all);
    return all;
  }

  /** Checks the report's files. Every input must have been named to the DSL by now. */
  Outputs outputs() {
    var outputs = new Outputs();
    Optional.ofNullable(json).ifPresent(file -> outputs.addFile("--json", file, Format.JSON));
    Optional.ofNullable(csv).ifPresent(file -> outputs.addFile("--csv", file, Format.CSV));
    Optional.ofNullable(html).ifPresent(file -> outputs.addFile("--html", file, Format.HTML));
    bundle().ifPresent(file -> outputs.addFile("--save", file, Format.BUNDLE));
    return outputs;
  }

  Optional<Goal> goal() {
    return goals.goal();
  }

  /** Prints and writes a report. */
  void show(Report report, Outputs outputs) {
    begin(report, outputs, _ -> true);
  }

  /**
   * As {@link #show(Report, Outputs)}, with a repair. Files get the report first, so that a repair
   * that fails or is interrupted loses nothing. A stream can take only one document, so it waits.
   */
  @CanIgnoreReturnValue
  Repair show(Report report, Outputs outputs, Supplier<Repair> repairing) {
    begin(report, outputs, option -> !outputs.isStream(option));
    Repair repair;
    try {
      repair = repairing.get();
    } catch (RuntimeException e) {
      write(report, outputs::isStream);
      throw e;
    }
    outputs.console().println("\n" + repair);
    Optional.ofNullable(json).ifPresent(repair::writeJson);
    Optional.ofNullable(html).ifPresent(repair::writeHtml);
    bundle().ifPresent(file -> repair.save(file, included.toArray(Include[]::new)));
    return repair;
  }

  static int status(Report report) {
    return report.findings().isEmpty() ? Main.NOTHING_WRONG : Main.FINDINGS;
  }

  private void begin(Report report, Outputs outputs, Predicate<String> options) {
    outputs.console().println(report);
    Optional.ofNullable(csv).ifPresent(report::writeCsv);
    write(report, options);
  }

  /** Writes those of the outputs that a repair adds to whose option is among {@code options}. */
  private void write(Report report, Predicate<String> options) {
    Optional.ofNullable(json).filter(_ -> options.test("--json")).ifPresent(report::writeJson);
    Optional.ofNullable(html).filter(_ -> options.test("--html")).ifPresent(report::writeHtml);
    bundle()
        .filter(_ -> options.test("--save"))
        .ifPresent(file -> report.save(file, included.toArray(Include[]::new)));
  }
}
