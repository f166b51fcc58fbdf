package dev.layerscope.bench;

import com.google.common.collect.Lists;
import com.google.common.io.MoreFiles;
import com.google.common.math.Quantiles;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.Layerscope;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.io.Io;
import dev.layerscope.io.Json;
import dev.layerscope.io.OwnCode;
import dev.layerscope.tensor.Npy;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.text.Numbers;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.concurrent.Callable;
import java.util.function.DoubleSupplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import tools.jackson.databind.JsonNode;

/** {@code layerscope bench speed}. docs/speed.md has the method. */
@Command(
    name = "speed",
    description = "Times Layerscope beside ExecuTorch's own debugger, and prints the ratios.",
    footer = "%nExit status: 0 if every target is met, 1 if not.")
final class SpeedCommand implements Callable<Integer> {
  private static final int STARTS = 7;
  private static final String RESNET = "subjects.py:resnet50";

  enum Part {
    LOOP,
    TENSORS,
    WHISPER,
    KERNEL,
    SAMPLES,
    TUNING,
    LLM
  }

  @Option(
      names = "--only",
      paramLabel = "PART",
      split = ",",
      description = "Some of: loop, tensors, whisper, kernel, samples, tuning, llm.")
  List<Part> parts = List.of(Part.values());

  private final List<Ratio> ratios = new ArrayList<>();
  private final List<String> profiles = new ArrayList<>();
  private Path folder = Path.of("");

  @Override
  public Integer call() {
    try (var sources =
        Unpacked.of(
            "speed",
            "subjects.py",
            "executorch_flow.py",
            "executorch_llm.py",
            "comparators.py",
            "kernel_start.py")) {
      folder = sources.folder();
      for (Part part : parts) {
        switch (part) {
          case LOOP -> loop();
          case TENSORS -> tensors();
          case WHISPER -> whisper();
          case KERNEL -> kernel();
          case SAMPLES -> samples();
          case TUNING -> tuning();
          case LLM -> languageModel();
        }
      }
    }
    System.out.println(Ratio.HEADING);
    ratios.forEach(System.out::println);
    System.out.println("\nSeconds by stage:");
    profiles.forEach(System.out::println);
    return ratios.stream().allMatch(Ratio::isMet) ? 0 : 1;
  }

  @CanIgnoreReturnValue
  private Watched launch(String cache, String... arguments) {
    // No run pays for writing out what the one before it left.
    Io.get("sync the disk", new ProcessBuilder("sync")::start).onExit().join();
    return Watched.run(
        folder,
        Map.of("LAYERSCOPE_CACHE", folder.resolve(cache).toString()),
        Lists.asList(System.getenv("LAYERSCOPE_LAUNCHER"), arguments));
  }

  @CanIgnoreReturnValue
  private Watched python(String... arguments) {
    return launch(
        "none",
        Stream.concat(Stream.of("python", "-B"), Stream.of(arguments)).toArray(String[]::new));
  }

  private Watched script(String cache, String source) {
    Io.writeText(
        folder.resolve("timed.jsh"),
        "void mark(String name) { System.out.println(\"mark \" + name); }\n" + source);
    return launch(cache, "run", "timed.jsh");
  }

  /** The command line, as a new process. */
  private double compare(String name, String cache, int samples) {
    double seconds =
        launch(cache, "compare", RESNET, "--samples", "" + samples, "--json", "report.json")
            .seconds("start", "end");
    profile("Layerscope, " + name);
    return seconds;
  }

  private void profile(String name) {
    JsonNode seconds = Json.read(folder.resolve("report.json")).path("seconds");
    var stages = new StringJoiner(", ", name + ": ", "");
    seconds.forEachEntry(
        (stage, time) -> stages.add(stage + " " + Numbers.fixed(time.asDouble(), 1)));
    profiles.add(stages.toString());
  }

  private void profile(String name, Watched flow) {
    profile(name, flow, List.of("start", "loaded", "quantized", "lowered", "ran 1", "compared 1"));
  }

  private void profile(String name, Watched flow, List<String> marks) {
    var stages = new StringJoiner(", ", "ExecuTorch, " + name + ": ", "");
    for (int i = 1; i < marks.size(); i++) {
      double seconds = flow.seconds(marks.get(i - 1), marks.get(i));
      stages.add(marks.get(i).replace(" 1", "") + " " + Numbers.fixed(seconds, 1));
    }
    profiles.add(stages.toString());
  }

  private void addTime(String work, double ours, double against, double target) {
    ratios.add(new Ratio(work, ours, against, "s", target));
  }

  private void addMemory(String work, double ours, double against, double target) {
    ratios.add(new Ratio(work, ours, against, "GB", target));
  }

  private void loop() {
    // Neither side pays for the download, or for the first use of the machine's memory.
    launch("unused", "compare", RESNET, "--samples", "1");
    Watched theirs = python("executorch_flow.py", "resnet50", "8a8w", "16");
    profile("1 sample", theirs);
    double first = theirs.seconds("start", "compared 1");
    double one = compare("1 sample", "one", 1);
    addTime("A new process, model to full report, 1 sample", one, first, 0.85);
    double sixteen = compare("16 samples", "sixteen", 16);
    addTime("The same, 16 samples", sixteen, theirs.seconds("start", "compared 16"), 0.5);
    addTime("Unchanged, in a new process", compare("unchanged", "one", 1), first, 0.25);
    Watched kernel =
        script(
            "one",
            """
        var quantized = model("%s").export().quantize(A8W8);
        var run = quantized.lower(htp(SM8850)).run(emulator(), quantized.samples().first(1));
        var report = run.compare();
        { mark("again"); run.compare().toString(); mark("what if"); report.whatIf(A16W8).toString(); mark("verdict"); }
        """
                .formatted(RESNET));
    addTime("Unchanged, in the same kernel", kernel.seconds("again", "what if"), first, 0.02);
    double whatIf = kernel.seconds("what if", "verdict");
    addTime(
        "A what-if, to the host's verdict", whatIf, theirs.seconds("loaded", "compared 1"), 0.05);
  }

  private void tensors() {
    Watched theirs = python("comparators.py");
    double comparators =
        IntStream.range(0, 3)
            .mapToDouble(round -> theirs.seconds("start " + round, "end " + round))
            .min()
            .orElseThrow();
    Tensor reference = Npy.read(folder.resolve("reference.npy"));
    Tensor actual = Npy.read(folder.resolve("actual.npy"));
    double ours = best(() -> Layerscope.deviation(reference, actual).sqnr());
    double sqnr = Layerscope.deviation(reference, actual).sqnr();
    if (Math.abs(sqnr - Double.parseDouble(theirs.said("sqnr"))) > 0.5) {
      throw new LayerscopeException(
          "The two sides disagree on the SQNR, so their times mean nothing.");
    }
    addTime("SQNR, cosine and MSE of two 1 GB tensors", ours, comparators, 0.05);
    double reading = best(() -> (double) (read(reference) + read(actual)));
    addTime("  against merely reading them", ours, reading, 2);
  }

  /** Adds up all words, on all cores. */
  private static long read(Tensor tensor) {
    int parts = 1000;
    long bytes = tensor.bytes().byteSize() / parts;
    return IntStream.range(0, parts)
        .parallel()
        .mapToLong(
            part -> {
              MemorySegment block = tensor.bytes().asSlice(part * bytes, bytes);
              int words = (int) (bytes / Long.BYTES);
              long sum = 0;
              for (int i = 0; i < words; i++) {
                sum += block.getAtIndex(ValueLayout.JAVA_LONG_UNALIGNED, i);
              }
              return sum;
            })
        .sum();
  }

  private static double best(DoubleSupplier work) {
    double best = Double.POSITIVE_INFINITY;
    for (int round = 0; round < 10; round++) {
      long start = System.nanoTime();
      if (Double.isNaN(work.getAsDouble())) {
        return Double.NaN;
      }
      best = Math.min(best, (System.nanoTime() - start) / 1e9);
    }
    return best;
  }

  private void whisper() {
    Watched theirs = python("executorch_flow.py", "whisper", "16a8w", "1");
    profile("whisper", theirs);
    Watched ours =
        script(
            "whisper",
            """
        var run = model("subjects.py:whisper").export().quantize(A16W8).lower(htp(SM8850)).run(emulator());
        run.dump("dumped");
        onProgress(progress -> mark(progress.stage()));
        { mark("ran"); run.compare().writeJson("report.json"); }
        """);
    profile("Layerscope, whisper");
    double seconds = ours.seconds("ran", "diagnose");
    addTime(
        "Comparing the whisper-tiny encoder", seconds, theirs.seconds("ran 1", "compared 1"), 1);
    double peak = ours.gigabytes("ran", "diagnose");
    addMemory(
        "  its peak memory, in all processes", peak, theirs.gigabytes("ran 1", "compared 1"), 0.33);
  }

  private void kernel() {
    String programs = System.getenv("LAYERSCOPE_ENV") + "/bin";
    Watched starts =
        Watched.run(
            folder,
            Map.of("PATH", programs + ":" + System.getenv("PATH")),
            List.of(programs + "/python", "kernel_start.py", "" + STARTS));
    double ours = medianStart(starts, "layerscope");
    double bare = medianStart(starts, "java");
    addTime("Kernel start to the first frame, against bare IJava's to 1+1", ours, bare, 1.2);
  }

  private static double medianStart(Watched starts, String kernel) {
    double[] seconds = new double[STARTS];
    for (int round = 0; round < STARTS; round++) {
      String mark = kernel + " " + round;
      seconds[round] = starts.seconds("start " + mark, "end " + mark);
    }
    return Quantiles.median().compute(seconds);
  }

  /** Each count has samples that no run before it had, and a program that is lowered already. */
  private void samples() {
    launch("one", "compare", RESNET, "--samples", "1");
    python(
        "-c",
        "import subjects, numpy; s = numpy.stack([x for x, in subjects.resnet50()[2]]); numpy.save('2.npy', s[2:4]); numpy.save('20.npy', s[4:])");
    String source =
        """
        var program = model("%s").export().quantize(A8W8).lower(htp(SM8850));
        program.run(emulator(), program.samples().first(1)).compare();
        { mark("begin"); program.run(emulator(), samples("%s.npy")).compare(); mark("done"); }
        """;
    Watched few = script("one", source.formatted(RESNET, 2));
    Watched many = script("one", source.formatted(RESNET, 20));
    double seconds = many.seconds("begin", "done");
    addTime("20 samples, against our own 2", seconds, few.seconds("begin", "done"), 11);
    double peak = many.gigabytes("begin", "done");
    addMemory("  their peak memory, in all processes", peak, few.gigabytes("begin", "done"), 1.2);
  }

  private void tuning() {
    String source =
        """
        var recipe = A16W8.equalize().tuneRanges().tuneWeights().correctBiases();
        var quantized = model("subjects.py:convolutions").export().quantize(recipe, samples("%s.npy"));
        onProgress(progress -> mark(progress.stage()));
        quantized.inspect(htp(SM8850));
        """;
    python(
        "-c",
        "import numpy; s = numpy.random.default_rng(0).standard_normal((256, 1, 3, 64, 64), 'f'); numpy.save('16.npy', s[:16]); numpy.save('256.npy', s)");
    double few = script("tuning", source.formatted(16)).gigabytes("quantize", "inspect");
    double many = script("tuning", source.formatted(256)).gigabytes("quantize", "inspect");
    addMemory("Tuning on 256 samples, against 16: peak memory, in all processes", many, few, 1.1);
  }

  /** By default, four samples of 128 tokens have eight decode steps each. */
  private void languageModel() {
    String name = "HuggingFaceTB/SmolLM2-135M-Instruct";
    String text = "dev/layerscope/default-text.txt";
    Stream.of("layerscope_worker/", text)
        .flatMap(prefix -> OwnCode.files(prefix).entrySet().stream())
        .forEach(
            file ->
                Io.run(
                    "unpack " + file.getKey(),
                    () -> {
                      Path path = folder.resolve(file.getKey());
                      MoreFiles.createParentDirectories(path);
                      Files.write(path, file.getValue());
                    }));
    python(
        "-c", "import transformers; transformers.AutoModel.from_pretrained('%s')".formatted(name));
    Watched theirs = python("executorch_llm.py", folder.toString(), name, text, "8");
    profile("SmolLM2", theirs, List.of("start", "exported", "quantized", "lowered"));
    Watched ours =
        launch("llm", "compare", "llm:" + name, "--recipe", "16a8w", "--json", "report.json");
    profile("Layerscope, SmolLM2");
    addTime(
        "SmolLM2's first report, against the stock flow up to its program",
        ours.seconds("start", "end"),
        theirs.seconds("start", "lowered"),
        0.5);
    addMemory(
        "  its peak memory, in all processes, against 8 GB", ours.gigabytes("start", "end"), 8, 1);
  }
}
