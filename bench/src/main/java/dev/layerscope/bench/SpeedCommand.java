package dev.layerscope.bench;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.Lists;
import com.google.common.math.Quantiles;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.Layerscope;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.io.Io;
import dev.layerscope.io.Json;
import dev.layerscope.tensor.Npy;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.text.Numbers;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.DoubleSupplier;
import java.util.function.ToDoubleFunction;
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
  private static final String RESNET = "subjects.py:resnet50";

  enum Part {
    LOOP,
    TENSORS,
    WHISPER,
    KERNEL,
    SAMPLES
  }

  @Option(
      names = "--only",
      paramLabel = "PART",
      split = ",",
      description = "Some of: loop, tensors, whisper, kernel, samples.")
  List<Part> parts = List.of(Part.values());

  private final List<Ratio> ratios = new ArrayList<>();
  private final List<String> profiles = new ArrayList<>();
  private Path folder = Path.of("");

  @Override
  public Integer call() {
    try (var sources =
        Unpacked.of(
            "speed", "subjects.py", "executorch_flow.py", "comparators.py", "kernel_start.py")) {
      folder = sources.folder();
      for (Part part : parts) {
        switch (part) {
          case LOOP -> loop();
          case TENSORS -> tensors();
          case WHISPER -> whisper();
          case KERNEL -> kernel();
          case SAMPLES -> samples();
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
    profiles.add(
        name
            + ": "
            + Json.read(folder.resolve("report.json"))
                .path("seconds")
                .propertyStream()
                .map(stage -> stage.getKey() + " " + Numbers.fixed(stage.getValue().asDouble(), 1))
                .collect(joining(", ")));
  }

  private void profile(String name, Watched flow) {
    List<String> marks = List.of("start", "loaded", "quantized", "lowered", "ran 1", "compared 1");
    profiles.add(
        "ExecuTorch, "
            + name
            + ": "
            + IntStream.range(1, marks.size())
                .mapToObj(
                    i ->
                        marks.get(i).replace(" 1", "")
                            + " "
                            + Numbers.fixed(flow.seconds(marks.get(i - 1), marks.get(i)), 1))
                .collect(joining(", ")));
  }

  private void loop() {
    // Neither side pays for the download, or for the first use of the machine's memory.
    launch("unused", "compare", RESNET, "--samples", "1");
    Watched theirs = python("executorch_flow.py", "resnet50", "8a8w", "16");
    profile("1 sample", theirs);
    double first = theirs.seconds("start", "compared 1");
    ratios.add(
        new Ratio(
            "A new process, model to full report, 1 sample",
            compare("1 sample", "one", 1),
            first,
            "s",
            0.85));
    ratios.add(
        new Ratio(
            "The same, 16 samples",
            compare("16 samples", "sixteen", 16),
            theirs.seconds("start", "compared 16"),
            "s",
            0.5));
    ratios.add(
        new Ratio("Unchanged, in a new process", compare("unchanged", "one", 1), first, "s", 0.25));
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
    ratios.add(
        new Ratio(
            "Unchanged, in the same kernel", kernel.seconds("again", "what if"), first, "s", 0.02));
    ratios.add(
        new Ratio(
            "A what-if, to the host's verdict",
            kernel.seconds("what if", "verdict"),
            theirs.seconds("loaded", "compared 1"),
            "s",
            0.05));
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
    if (Math.abs(
            Layerscope.deviation(reference, actual).sqnr()
                - Double.parseDouble(theirs.said("sqnr")))
        > 0.5) {
      throw new LayerscopeException(
          "The two sides disagree on the SQNR, so their times mean nothing.");
    }
    ratios.add(new Ratio("SQNR, cosine and MSE of two 1 GB tensors", ours, comparators, "s", 0.05));
    ratios.add(
        new Ratio(
            "  against merely reading them",
            ours,
            best(() -> (double) (read(reference) + read(actual))),
            "s",
            2));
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
    return IntStream.range(0, 10)
        .mapToDouble(
            _ -> {
              long start = System.nanoTime();
              return Double.isNaN(work.getAsDouble())
                  ? Double.NaN
                  : (System.nanoTime() - start) / 1e9;
            })
        .min()
        .orElseThrow();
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
    ratios.add(
        new Ratio(
            "Comparing the whisper-tiny encoder",
            ours.seconds("ran", "diagnose"),
            theirs.seconds("ran 1", "compared 1"),
            "s",
            1));
    ratios.add(
        new Ratio(
            "  its peak memory, in all processes",
            ours.gigabytes("ran", "diagnose"),
            theirs.gigabytes("ran 1", "compared 1"),
            "GB",
            0.33));
  }

  private void kernel() {
    Watched starts =
        Watched.run(
            folder,
            Map.of("PATH", System.getenv("LAYERSCOPE_ENV") + "/bin:" + System.getenv("PATH")),
            List.of(
                System.getenv("LAYERSCOPE_ENV") + "/bin/python", "kernel_start.py", "" + STARTS));
    ToDoubleFunction<String> median =
        kernel ->
            Quantiles.median()
                .compute(
                    IntStream.range(0, STARTS)
                        .mapToDouble(
                            round ->
                                starts.seconds(
                                    "start %s %s".formatted(kernel, round),
                                    "end %s %s".formatted(kernel, round)))
                        .toArray());
    ratios.add(
        new Ratio(
            "Kernel start to the first frame, against bare IJava's to 1+1",
            median.applyAsDouble("layerscope"),
            median.applyAsDouble("java"),
            "s",
            1.2));
  }

  /** Each count has samples that no run before it had, and a program that is lowered already. */
  private void samples() {
    launch("one", "compare", RESNET, "--samples", "1");
    python(
        "-c",
        "import subjects, numpy; s = numpy.stack([x for x, in subjects.resnet50()[2]]); numpy.save('2.npy', s[2:4]); numpy.save('20.npy', s[4:])");
    List<Watched> runs =
        Stream.of(2, 20)
            .map(
                count ->
                    script(
                        "one",
                        """
        var program = model("%s").export().quantize(A8W8).lower(htp(SM8850));
        program.run(emulator(), program.samples().first(1)).compare();
        { mark("begin"); program.run(emulator(), samples("%s.npy")).compare(); mark("done"); }
        """
                            .formatted(RESNET, count)))
            .toList();
    ratios.add(
        new Ratio(
            "20 samples, against our own 2",
            runs.getLast().seconds("begin", "done"),
            runs.getFirst().seconds("begin", "done"),
            "s",
            11));
    ratios.add(
        new Ratio(
            "  their peak memory, in all processes",
            runs.getLast().gigabytes("begin", "done"),
            runs.getFirst().gigabytes("begin", "done"),
            "GB",
            1.2));
  }
}
