package dev.layerscope.bench;

import com.google.common.collect.Lists;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.io.Io;
import dev.layerscope.io.Json;
import dev.layerscope.text.Numbers;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/**
 * Starts the processes of the speed benchmark in one folder, and collects its ratios and profiles.
 */
final class SpeedRuns {
  static final String RESNET = "subjects.py:resnet50";

  final Path folder;
  final List<Ratio> ratios = new ArrayList<>();
  final List<String> profiles = new ArrayList<>();

  SpeedRuns(Path folder) {
    this.folder = folder;
  }

  @CanIgnoreReturnValue
  Watched launch(String cache, String... arguments) {
    // No run pays for writing out what the one before it left.
    Io.get("sync the disk", new ProcessBuilder("sync")::start).onExit().join();
    return Watched.run(
        folder,
        Map.of("LAYERSCOPE_CACHE", folder.resolve(cache).toString()),
        Lists.asList(System.getenv("LAYERSCOPE_LAUNCHER"), arguments));
  }

  @CanIgnoreReturnValue
  Watched python(String... arguments) {
    return launch(
        "none",
        Stream.concat(Stream.of("python", "-B"), Stream.of(arguments)).toArray(String[]::new));
  }

  Watched script(String cache, String source) {
    Io.writeText(
        folder.resolve("timed.jsh"),
        "void mark(String name) { System.out.println(\"mark \" + name); }\n" + source);
    return launch(cache, "run", "timed.jsh");
  }

  /** The command line, as a new process. */
  double compare(String name, String cache, int samples, String... more) {
    List<String> words =
        List.of("compare", RESNET, "--samples", "" + samples, "--json", "report.json");
    double seconds =
        launch(cache, Stream.concat(words.stream(), Stream.of(more)).toArray(String[]::new))
            .seconds("start", "end");
    profile("Layerscope, " + name);
    return seconds;
  }

  void profile(String name) {
    JsonNode seconds = Json.read(folder.resolve("report.json")).path("seconds");
    var stages = new StringJoiner(", ", name + ": ", "");
    seconds.forEachEntry(
        (stage, time) -> stages.add(stage + " " + Numbers.fixed(time.asDouble(), 1)));
    profiles.add(stages.toString());
  }

  void profile(String name, Watched flow) {
    profile(name, flow, List.of("start", "loaded", "quantized", "lowered", "ran 1", "compared 1"));
  }

  void profile(String name, Watched flow, List<String> marks) {
    var stages = new StringJoiner(", ", "ExecuTorch, " + name + ": ", "");
    for (int i = 1; i < marks.size(); i++) {
      double seconds = flow.seconds(marks.get(i - 1), marks.get(i));
      stages.add(marks.get(i).replace(" 1", "") + " " + Numbers.fixed(seconds, 1));
    }
    profiles.add(stages.toString());
  }

  void addTime(String work, double ours, double against, double target) {
    ratios.add(new Ratio(work, ours, against, "s", target));
  }

  void addMemory(String work, double ours, double against, double target) {
    ratios.add(new Ratio(work, ours, against, "GB", target));
  }
}
