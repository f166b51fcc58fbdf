package dev.layerscope.bench;

import com.google.common.io.MoreFiles;
import com.google.common.math.Quantiles;
import dev.layerscope.Layerscope;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.io.Io;
import dev.layerscope.io.Json;
import dev.layerscope.io.OwnCode;
import dev.layerscope.tensor.Npy;
import dev.layerscope.tensor.Tensor;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.DoubleSupplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** {@code layerscope bench speed}. docs/speed.md has the method. */
@Command(
    name = "speed",
    description = "Times Layerscope beside ExecuTorch's own debugger, and prints the ratios.",
    footer = "%nExit status: 0 if every target is met, 1 if not.")
final class SpeedCommand implements Callable<Integer> {
  private static final int STARTS = 7;

  enum Part {
    LOOP,
    LOWERING,
    EVALUATE,
    SWEEP,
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
      description =
          "Some of: loop, lowering, evaluate, sweep, tensors, whisper, samples, tuning, llm. The part kernel runs only if it is named.")
  List<Part> parts = Stream.of(Part.values()).filter(part -> part != Part.KERNEL).toList();

  @Override
  public Integer call() {
    try (var sources =
        Unpacked.of(
            "speed",
            "subjects.py",
            "executorch_flow.py",
            "executorch_llm.py",
            "executorch_lowering.py",
            "comparators.py",
            "kernel_start.py")) {
      var runs = new SpeedRuns(sources.folder());
      parts.forEach(part -> run(part, runs));
      System.out.println(Ratio.HEADING);
      runs.ratios.forEach(System.out::println);
      System.out.println("\nSeconds by stage:");
      runs.profiles.forEach(System.out::println);
      return runs.ratios.stream().allMatch(Ratio::isMet) ? 0 : 1;
    }
  }

  private static void run(Part part, SpeedRuns runs) {
    switch (part) {
      case LOOP -> loop(runs);
      case LOWERING -> lowering(runs);
      case EVALUATE -> new Throughput(runs).evaluate();
      case SWEEP -> new Throughput(runs).sweep();
      case TENSORS -> tensors(runs);
      case WHISPER -> whisper(runs);
      case KERNEL -> kernel(runs);
      case SAMPLES -> samples(runs);
      case TUNING -> tuning(runs);
      case LLM -> languageModel(runs);
    }
  }

  private static void lowering(SpeedRuns runs) {
    double theirs = runs.python("executorch_lowering.py").seconds("quantized", "lowered");
    double few = lowering(runs, "short_transformer");
    double many = lowering(runs, "transformer");
    int layers = Json.read(runs.folder.resolve("report.json")).path("layers").size();
    runs.addTime("Lowering a transformer of %s nodes".formatted(layers), many, theirs, 0.4);
    runs.addTime("  against our own for a tenth of its blocks", many, few, 11);
  }

  private static double lowering(SpeedRuns runs, String model) {
    runs.launch(model, "compare", "subjects.py:" + model, "--json", "report.json");
    runs.profile("Layerscope, " + model);
    return Json.read(runs.folder.resolve("report.json")).at("/seconds/lower").asDouble();
  }

  private static void loop(SpeedRuns runs) {
    // Neither side pays for the download, or for the first use of the machine's memory.
    runs.launch("unused", "compare", SpeedRuns.RESNET, "--samples", "1");
    Watched theirs = runs.python("executorch_flow.py", "resnet50", "8a8w", "16");
    runs.profile("1 sample", theirs);
    double first = theirs.seconds("start", "compared 1");
    double one = runs.compare("1 sample", "one", 1);
    runs.addTime("A new process, model to full report, 1 sample", one, first, 0.7);
    double sixteen = runs.compare("16 samples", "sixteen", 16);
    runs.addTime("The same, 16 samples", sixteen, theirs.seconds("start", "compared 16"), 0.45);
    runs.addTime("Unchanged, in a new process", runs.compare("unchanged", "one", 1), first, 0.08);
    runs.addTime(
        "A host-only report, against our own full one",
        runs.compare("host only", "host", 1, "--host-only"),
        one,
        0.5);
    Watched kernel =
        runs.script(
            "one",
            """
        var quantized = model("%s").export().quantize(A8W8);
        var run = quantized.lower(htp(SM8850)).run(emulator(), quantized.samples().first(1));
        var report = run.compare();
        { mark("again"); run.compare().toString(); mark("what if"); report.whatIf(A16W8).toString(); mark("verdict"); }
        """
                .formatted(SpeedRuns.RESNET));
    runs.addTime("Unchanged, in the same kernel", kernel.seconds("again", "what if"), first, 0.02);
    double whatIf = kernel.seconds("what if", "verdict");
    runs.addTime(
        "A what-if, to the host's verdict", whatIf, theirs.seconds("loaded", "compared 1"), 0.05);
  }

  private static void tensors(SpeedRuns runs) {
    Watched theirs = runs.python("comparators.py");
    double comparators =
        IntStream.range(0, 3)
            .mapToDouble(round -> theirs.seconds("start " + round, "end " + round))
            .min()
            .orElseThrow();
    Tensor reference = Npy.read(runs.folder.resolve("reference.npy"));
    Tensor actual = Npy.read(runs.folder.resolve("actual.npy"));
    double ours = best(() -> Layerscope.deviation(reference, actual).sqnr());
    double sqnr = Layerscope.deviation(reference, actual).sqnr();
    if (Math.abs(sqnr - Double.parseDouble(theirs.said("sqnr"))) > 0.5) {
      throw new LayerscopeException(
          "The two sides disagree on the SQNR, so their times mean nothing.");
    }
    runs.addTime("SQNR, cosine and MSE of two 1 GB tensors", ours, comparators, 0.05);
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

  private static void whisper(SpeedRuns runs) {
    Watched theirs = runs.python("executorch_flow.py", "whisper", "16a8w", "1");
    runs.profile("whisper", theirs);
    Watched ours =
        runs.script(
            "whisper",
            """
        var run = model("subjects.py:whisper").export().quantize(A16W8).lower(htp(SM8850)).run(emulator());
        run.dump("dumped");
        onProgress(progress -> mark(progress.stage()));
        { mark("ran"); run.compare().writeJson("report.json"); }
        """);
    runs.profile("Layerscope, whisper");
    double seconds = ours.seconds("ran", "diagnose");
    runs.addTime(
        "Comparing the whisper-tiny encoder", seconds, theirs.seconds("ran 1", "compared 1"), 1);
    double peak = ours.gigabytes("ran", "diagnose");
    runs.addMemory(
        "  its peak memory, in all processes", peak, theirs.gigabytes("ran 1", "compared 1"), 0.33);
  }

  private static void kernel(SpeedRuns runs) {
    String programs = System.getenv("LAYERSCOPE_ENV") + "/bin";
    Watched starts =
        Watched.run(
            runs.folder,
            Map.of("PATH", programs + ":" + System.getenv("PATH")),
            List.of(programs + "/python", "kernel_start.py", "" + STARTS));
    double ours = medianStart(starts, "layerscope");
    double bare = medianStart(starts, "java");
    runs.addTime(
        "Kernel start to the first frame, against bare IJava's to 1+1",
        ours,
        bare,
        Ratio.NO_TARGET);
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
  private static void samples(SpeedRuns runs) {
    runs.launch("one", "compare", SpeedRuns.RESNET, "--samples", "1");
    runs.python(
        "-c",
        "import subjects, numpy; s = numpy.stack([x for x, in subjects.resnet50()[2]]); numpy.save('2.npy', s[2:4]); numpy.save('20.npy', s[4:])");
    String source =
        """
        var program = model("%s").export().quantize(A8W8).lower(htp(SM8850));
        program.run(emulator(), program.samples().first(1)).compare();
        { mark("begin"); program.run(emulator(), samples("%s.npy")).compare(); mark("done"); }
        """;
    Watched few = runs.script("one", source.formatted(SpeedRuns.RESNET, 2));
    Watched many = runs.script("one", source.formatted(SpeedRuns.RESNET, 20));
    double seconds = many.seconds("begin", "done");
    runs.addTime("20 samples, against our own 2", seconds, few.seconds("begin", "done"), 11);
    double peak = many.gigabytes("begin", "done");
    runs.addMemory(
        "  their peak memory, in all processes", peak, few.gigabytes("begin", "done"), 1.2);
  }

  private static void tuning(SpeedRuns runs) {
    String source =
        """
        var recipe = A16W8.equalize().tuneRanges().tuneWeights().correctBiases();
        var quantized = model("subjects.py:convolutions").export().quantize(recipe, samples("%s.npy"));
        onProgress(progress -> mark(progress.stage()));
        quantized.inspect(htp(SM8850));
        """;
    runs.python(
        "-c",
        "import numpy; s = numpy.random.default_rng(0).standard_normal((256, 1, 3, 64, 64), 'f'); numpy.save('16.npy', s[:16]); numpy.save('256.npy', s)");
    double few = runs.script("tuning", source.formatted(16)).gigabytes("quantize", "inspect");
    double many = runs.script("tuning", source.formatted(256)).gigabytes("quantize", "inspect");
    runs.addMemory(
        "Tuning on 256 samples, against 16: peak memory, in all processes", many, few, 1.1);
  }

  /** By default, four samples of 128 tokens have eight decode steps each. */
  private static void languageModel(SpeedRuns runs) {
    String name = "HuggingFaceTB/SmolLM2-135M-Instruct";
    String text = "dev/layerscope/default-text.txt";
    Stream.of("layerscope_worker/", text)
        .flatMap(prefix -> OwnCode.files(prefix).entrySet().stream())
        .forEach(
            file ->
                Io.run(
                    "unpack " + file.getKey(),
                    () -> {
                      Path path = runs.folder.resolve(file.getKey());
                      MoreFiles.createParentDirectories(path);
                      Files.write(path, file.getValue());
                    }));
    runs.python(
        "-c", "import transformers; transformers.AutoModel.from_pretrained('%s')".formatted(name));
    Watched theirs = runs.python("executorch_llm.py", runs.folder.toString(), name, text, "8");
    runs.profile("SmolLM2", theirs, List.of("start", "exported", "quantized", "lowered"));
    Watched ours =
        runs.launch("llm", "compare", "llm:" + name, "--recipe", "16a8w", "--json", "report.json");
    runs.profile("Layerscope, SmolLM2");
    runs.addTime(
        "SmolLM2's first report, against the stock flow up to its program",
        ours.seconds("start", "end"),
        theirs.seconds("start", "lowered"),
        0.5);
    runs.addMemory(
        "  its peak memory, in all processes, against 8 GB", ours.gigabytes("start", "end"), 8, 1);
  }
}
