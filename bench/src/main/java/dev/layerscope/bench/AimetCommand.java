package dev.layerscope.bench;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.util.stream.Collectors.joining;

import dev.layerscope.Exported;
import dev.layerscope.Layerscope;
import dev.layerscope.Report;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Results;
import dev.layerscope.api.Soc;
import dev.layerscope.io.Io;
import dev.layerscope.io.Json;
import dev.layerscope.io.process.Tool;
import dev.layerscope.tensor.Npy;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.text.Numbers;
import dev.layerscope.worker.Installation;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import tools.jackson.databind.JsonNode;

/** {@code layerscope bench aimet}. docs/aimet.md has the method. */
@Command(
    name = "aimet",
    sortOptions = false,
    description = "Runs AIMET's equalization and AdaRound beside Layerscope's tuning.",
    footer =
        "%nExit status: 0 if in each row ours is at least as accurate in at most a fifth of the time; or else 1.")
final class AimetCommand implements Callable<Integer> {
  private static final String VERSION = "2.42.0";
  // Not Whisper's encoder, since AdaRound skips 1-D convolutions.
  private static final List<String> MODELS = List.of("resnet18", "dinov2");
  private static final List<Integer> BITS = List.of(8, 4);
  private static final double MOST_TIME = 0.2;

  @Option(names = "--only", paramLabel = "NAME", split = ",", description = "Only these models.")
  List<String> only = MODELS;

  @Option(names = "--bits", paramLabel = "N", split = ",", description = "The weights' bits: 8, 4.")
  List<Integer> bits = BITS;

  @Option(
      names = "--iterations",
      paramLabel = "N",
      description = "AdaRound's iterations for each layer. Default: ${DEFAULT-VALUE}.")
  int iterations = 600;

  /** The SQNR of the worst output: in its worst sample, and over all samples. */
  private record Accuracy(double worst, double overall) {
    static Accuracy of(Results results) {
      double overall =
          results
              .judged()
              .mapToDouble(output -> output.overall().orElseThrow().sqnr())
              .min()
              .orElseThrow();
      return new Accuracy(results.worstSqnr(), overall);
    }

    /** From two archives of outputs, whose first axis is the sample. */
    static Accuracy of(Path references, Path actuals) {
      double worst = Double.POSITIVE_INFINITY;
      double overall = Double.POSITIVE_INFINITY;
      Map<String, Tensor> outputs = Npy.readArchive(actuals);
      for (Map.Entry<String, Tensor> output : Npy.readArchive(references).entrySet()) {
        Tensor reference = output.getValue();
        Tensor actual = Objects.requireNonNull(outputs.get(output.getKey()));
        overall = Math.min(overall, Layerscope.deviation(reference, actual).sqnr());
        for (long i = 0; i < reference.shape().getFirst(); i++) {
          double sqnr = Layerscope.deviation(sample(reference, i), sample(actual, i)).sqnr();
          worst = Math.min(worst, sqnr);
        }
      }
      return new Accuracy(worst, overall);
    }

    private static Tensor sample(Tensor all, long index) {
      List<Long> shape = all.shape();
      long bytes = all.bytes().byteSize() / shape.getFirst();
      return Tensor.wrap(
          all.bytes().asSlice(index * bytes, bytes), all.dtype(), shape.subList(1, shape.size()));
    }

    boolean isAtLeast(Accuracy other) {
      return worst >= other.worst && overall >= other.overall;
    }

    @Override
    public String toString() {
      return Numbers.fixed(worst, 1) + " / " + Numbers.fixed(overall, 1);
    }
  }

  private record Ours(Accuracy accuracy, double seconds) {}

  /** What AIMET made of a model; {@code nearest} is after its equalization, without AdaRound. */
  private record Theirs(
      Accuracy nearest,
      Accuracy accuracy,
      double seconds,
      String scheme,
      int layers,
      int threads) {}

  private record Row(String model, int bits, Ours ours, Theirs theirs) {
    static final String HEADING =
        """
        | Model | Bits | Nearest | AIMET | Ours | AIMET's time | Our time | Ratio | AIMET's scheme | Layers | Target |
        |---|---|---|---|---|---|---|---|---|---|---|""";

    double ratio() {
      return ours.seconds / theirs.seconds;
    }

    List<String> misses() {
      var misses = new ArrayList<String>();
      if (!ours.accuracy.isAtLeast(theirs.accuracy)) {
        misses.add("accuracy");
      }
      if (ratio() > MOST_TIME) {
        misses.add("time");
      }
      return misses;
    }

    @Override
    public String toString() {
      return Stream.of(
              "`" + model + "`",
              bits,
              theirs.nearest,
              theirs.accuracy,
              ours.accuracy,
              Numbers.fixed(theirs.seconds, 0) + " s",
              Numbers.fixed(ours.seconds, 1) + " s",
              Numbers.fixed(ratio(), 3),
              "`" + theirs.scheme + "`",
              theirs.layers,
              misses().isEmpty() ? "met" : "MISSED: " + String.join(", ", misses()))
          .map(Object::toString)
          .collect(joining(" | ", "| ", " |"));
    }
  }

  @Override
  public Integer call() {
    checkOptions();
    Layerscope.onProgress(_ -> {});
    Installation tools = Installation.from(System.getenv());
    Path python = provideAimet(tools);
    System.out.println(settings());
    System.out.println(Row.HEADING);
    var rows = new ArrayList<Row>();
    try (var models = Unpacked.of("models", "inputs.py", "pretrained.py")) {
      for (String name : only) {
        for (int width : bits) {
          Ours ours = ours(name, width, models.folder());
          rows.add(new Row(name, width, ours, theirs(name, width, models.folder(), python, tools)));
          System.out.println(rows.getLast());
        }
      }
    }
    long met = rows.stream().filter(row -> row.misses().isEmpty()).count();
    // Both sides inherit this process's environment, and neither sets a number of its own.
    String threads = Numbers.count(rows.getFirst().theirs.threads, "thread");
    System.out.printf(
        "%n%s of %s rows meet the target. Each side had %s.%n", met, rows.size(), threads);
    return met == rows.size() ? 0 : 1;
  }

  private String settings() {
    return """
        AIMET: aimet-torch %s, with the configuration htp_v81.
          equalize_model folds the batch norms and equalizes across layers.
          AdaRound takes %s a layer, each on all 16 calibration samples.
          Its defaults are 10,000 iterations at 8 bits and 15,000 at 4.
          The rest is at its defaults: regularization 0.01, beta from 20 to 2, warm start 20%%.
          The weights of linears and convolutions are symmetric and per channel. All else is float.
          The ranges are those of the scheme that is better on the calibration samples.
        Ours: %s, and the same with A16W4.
        Accuracy is the SQNR in dB of the worst sample / over all samples.
        """
        .formatted(VERSION, Numbers.count(iterations, "iteration"), recipe(8));
  }

  private void checkOptions() {
    if (only.isEmpty() || !MODELS.containsAll(only)) {
      throw new LayerscopeException(
          "--only is '%s'. It takes some of %s."
              .formatted(String.join(",", only), String.join(", ", MODELS)));
    }
    if (bits.isEmpty() || !BITS.containsAll(bits)) {
      throw new LayerscopeException("--bits is %s. It takes 8, 4 or both.".formatted(bits));
    }
    if (iterations < 1) {
      throw new LayerscopeException("--iterations is %s. Give 1 or more.".formatted(iterations));
    }
  }

  private static Recipe recipe(int bits) {
    return (bits == 8 ? Recipe.A16W8 : Recipe.A16W4)
        .foldConstants()
        .perChannelLinear()
        .equalize()
        .tuneRanges()
        .fitBiases()
        .tuneWeights()
        .correctBiases();
  }

  private static Ours ours(String name, int bits, Path models) {
    Exported model =
        Layerscope.model(models.resolve("pretrained.py") + ":" + name).uncached().export();
    Report report = model.quantize(recipe(bits)).compare(Layerscope.htp(Soc.SM8850));
    Path json = models.resolve("report.json");
    report.writeJson(json.toString());
    double seconds = Json.read(json).required("seconds").required("quantize").asDouble();
    return new Ours(Accuracy.of(report.results()), seconds);
  }

  private Theirs theirs(String name, int bits, Path models, Path python, Installation tools) {
    try (var script = Unpacked.of("aimet", "adaround.py")) {
      Path folder = script.folder();
      Tool.run(
          "Cannot run AIMET on " + name,
          List.of(python.toString(), "-s", "adaround.py", name, "" + bits, "" + iterations),
          Map.of("PYTHONPATH", models.toString()),
          folder,
          tools.newLog("aimet"));
      JsonNode result = Json.read(folder.resolve("result.json"));
      JsonNode layers = result.required("adarounded");
      List<String> skipped =
          layers.propertyNames().stream().filter(path -> !layers.path(path).asBoolean()).toList();
      if (!skipped.isEmpty()) {
        throw new LayerscopeException(
            "AdaRound left %s of %s as they were, so the comparison would be unfair. Give it more --iterations."
                .formatted(Numbers.some(skipped), name));
      }
      Path references = folder.resolve("float.npz");
      return new Theirs(
          Accuracy.of(references, folder.resolve("nearest.npz")),
          Accuracy.of(references, folder.resolve("tuned.npz")),
          result.required("seconds").asDouble(),
          result.required("scheme").asString(),
          layers.size(),
          result.required("threads").asInt());
    }
  }

  /**
   * The Python of AIMET's environment, which is made on first use. It reads the packages of
   * Layerscope's, so that both sides have the same PyTorch, and writes nothing there.
   */
  private static Path provideAimet(Installation tools) {
    Path base = Path.of(Objects.requireNonNull(tools.variables().get("LAYERSCOPE_ENV")));
    Path folder = tools.home().resolve("envs/aimet-" + VERSION + "-" + base.getFileName());
    Io.run(
        "make AIMET's environment in " + folder,
        () -> {
          try (var lock = FileChannel.open(tools.home().resolve("aimet.lock"), CREATE, WRITE);
              var _ = lock.lock()) {
            if (!Files.exists(folder.resolve("ready"))) {
              install(base, folder, tools);
              Files.createFile(folder.resolve("ready"));
            }
          }
        });
    return folder.resolve("bin/python");
  }

  private static void install(Path base, Path folder, Installation tools) {
    System.err.println("layerscope: installing AIMET in " + folder + " (about 700 MB)");
    runModule(base, tools, "venv", "--clear", "--system-site-packages", folder.toString());
    String pinned = "--constraint=" + base.resolve("pinned.txt");
    runModule(folder, tools, "pip", "install", pinned, "aimet-torch==" + VERSION);
  }

  private static void runModule(Path environment, Installation tools, String... arguments) {
    var command = new ArrayList<>(List.of(environment + "/bin/python", "-I", "-m"));
    command.addAll(List.of(arguments));
    Tool.run("Cannot install AIMET", command, Map.of(), tools.home(), tools.newLog("aimet"));
  }
}
