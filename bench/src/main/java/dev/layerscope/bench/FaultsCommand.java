package dev.layerscope.bench;

import com.google.common.collect.Sets;
import dev.layerscope.Exported;
import dev.layerscope.Layerscope;
import dev.layerscope.Program;
import dev.layerscope.Repair;
import dev.layerscope.Report;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.text.Numbers;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.TreeSet;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** {@code layerscope bench faults}. docs/benchmark.md describes it. */
@Command(
    name = "faults",
    sortOptions = false,
    description =
        "Scores the findings and the repairs on models with known faults, and on healthy ones.",
    footer =
        "%nExit status: 0 if 95%% of the layers and 90%% of the causes are right, with no false alarm; or else 1.")
final class FaultsCommand implements Callable<Integer> {

  @Option(
      names = "--seed",
      paramLabel = "N",
      description = "Draws the models; a new one by default.")
  long seed = new Random().nextInt(1_000_000);

  @Option(
      names = "--only",
      paramLabel = "NAME",
      split = ",",
      description =
          "Only these causes, controls or architectures; 'controls' is all controls, and 'pairs' the models with two faults.")
  List<String> only = new ArrayList<>();

  @Option(names = "--no-repair", description = "Score the findings alone, which is faster.")
  boolean noRepair;

  @Option(names = "--verbose", description = "Print every report and repair.")
  boolean verbose;

  @Override
  public Integer call() {
    List<Subject> subjects = subjects();
    System.out.println("Seed " + seed + ", " + Numbers.count(subjects.size(), "model") + "\n");
    Layerscope.onProgress(_ -> {});
    try (var sources =
        Unpacked.of("faults", "backbones.py", "blocks.py", "cases.py", "planting.py")) {
      var scores = new ArrayList<Score>();
      for (Subject subject : subjects) {
        scores.add(score(subject, sources.folder()));
        System.out.println(scores.getLast());
      }
      Tally tally = Tally.of(scores);
      System.out.print("\n" + tally);
      return tally.passes() ? 0 : 1;
    }
  }

  /** Names of causes and controls add up; names of architectures narrow them. */
  private List<Subject> subjects() {
    List<Subject> chosen = new ArrayList<>(Subject.all());
    var knownKinds = new TreeSet<String>();
    var architectures = new TreeSet<String>();
    for (Subject subject : chosen) {
      knownKinds.addAll(kinds(subject));
      if (!subject.architecture().isEmpty()) {
        architectures.add(subject.architecture());
      }
    }
    if (!Collections.disjoint(only, knownKinds)) {
      chosen.removeIf(subject -> Collections.disjoint(only, kinds(subject)));
    }
    if (!Collections.disjoint(only, architectures)) {
      chosen.removeIf(subject -> !only.contains(subject.architecture()));
    }
    if (chosen.isEmpty() || !Sets.union(knownKinds, architectures).containsAll(only)) {
      throw new LayerscopeException(
          "--only %s names no model. It takes some of %s, and some of %s."
              .formatted(String.join(",", only), knownKinds, architectures));
    }
    return chosen;
  }

  /** The names, other than its architecture's, by which {@code --only} chooses a model. */
  private static List<String> kinds(Subject subject) {
    return subject.faulty()
        ? List.of(subject.causes().size() == 1 ? subject.kind() : "pairs")
        : List.of(subject.kind(), "controls");
  }

  private Score score(Subject subject, Path folder) {
    try {
      Exported model = subject.model(folder, seed).uncached().export();
      Program program = model.quantize(subject.recipe()).lower(subject.target());
      Report report = program.run(Layerscope.emulator()).compare();
      Optional<Repair> repair =
          subject.faulty() && !noRepair ? Optional.of(report.repair()) : Optional.empty();
      if (verbose) {
        System.out.println(report + repair.map(done -> "\n\n" + done).orElse(""));
      }
      return Score.of(subject, report, repair);
    } catch (LayerscopeException failure) {
      return Score.failed(subject, failure);
    }
  }
}
