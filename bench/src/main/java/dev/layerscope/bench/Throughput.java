package dev.layerscope.bench;

import dev.layerscope.Layerscope;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Place;
import dev.layerscope.api.Progress;
import dev.layerscope.api.RanOn;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Soc;
import dev.layerscope.device.Runner;
import dev.layerscope.evaluate.Evaluator;
import dev.layerscope.executorch.Binary;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.SampleSteps;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.graph.TensorType;
import dev.layerscope.io.Io;
import dev.layerscope.io.progress.Job;
import dev.layerscope.model.ModelExport;
import dev.layerscope.pipeline.ModelSource;
import dev.layerscope.program.ModelProgram;
import dev.layerscope.run.CheckedEmulator;
import dev.layerscope.run.Executable;
import dev.layerscope.samples.SampleSource;
import dev.layerscope.session.Session;
import dev.layerscope.task.Chunk;
import dev.layerscope.tensor.DType;
import dev.layerscope.worker.Installation;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;

/** The parts of the speed benchmark that have many samples or many recipes. */
record Throughput(SpeedRuns runs) {
  private static final int SAMPLES = 200;
  private static final List<Long> PICTURE = List.of(1L, 3L, 224L, 224L);
  // The samples of a task of ResNet-50, and those that come before a task has more than one.
  private static final int SAMPLES_OF_A_TASK = 4;
  private static final int FIRST_SAMPLES = 16;

  void evaluate() {
    String source =
        """
        var program = model("%s").export().quantize(A8W8).lower(htp(SM8850));
        program.writePte("shipped.pte", emulator());
        { mark("begin"); program.run(emulator(), samples("subjects.py:crops").first(%s)).evaluate(); mark("done"); }
        """
            .formatted(SpeedRuns.RESNET, SAMPLES);
    double ours = runs.script("evaluate", source).seconds("begin", "done");
    runs.python(
        "-c",
        "import subjects, numpy, itertools; numpy.stack([x for x, in itertools.islice(subjects.crops(), %s)]).tofile('crops.raw')"
            .formatted(SAMPLES));
    double bare = bareEmulators();
    runs.addTime(
        "Evaluating %s samples, against the bare emulator on all cores".formatted(SAMPLES),
        ours,
        bare,
        1.15);
    memory();
    double task = bare * Runtime.getRuntime().availableProcessors() / SAMPLES * SAMPLES_OF_A_TASK;
    sparkTasks(task);
  }

  /** One bridge on each core, which are fed from a file and whose outputs nobody reads. */
  private double bareEmulators() {
    Installation tools = Installation.from(System.getenv());
    Binary program = Binary.of(runs.folder.resolve("shipped.pte"));
    var type = new TensorType(DType.FLOAT32, PICTURE);
    List<Sample> samples =
        IntStream.range(0, SAMPLES)
            .mapToObj(
                i ->
                    new Sample(
                        List.of(
                            new StoredTensor(
                                runs.folder.resolve("crops.raw"), i * type.bytes(), type)),
                        ""))
            .toList();
    var emulators = new CheckedEmulator(new Session(tools), Soc.SM8850, RanOn.HTP_EMULATOR);
    var executable = new Executable(program, SampleSteps.of("forward"), 0, Optional.empty(), true);
    var next = new AtomicInteger();
    Runnable serve =
        () -> {
          Path folder = Io.get("create a folder", () -> Files.createTempDirectory(runs.folder, ""));
          try (Runner runner = emulators.start(executable)) {
            for (int i; (i = next.getAndIncrement()) < SAMPLES; ) {
              runner.run(samples, i, i + 1, (_, fill) -> fill.accept(folder));
            }
          }
        };
    long start = System.nanoTime();
    IntStream.range(0, Runtime.getRuntime().availableProcessors())
        .mapToObj(_ -> CompletableFuture.runAsync(serve, work -> new Thread(work).start()))
        .toList()
        .forEach(CompletableFuture::join);
    return (System.nanoTime() - start) / 1e9;
  }

  private void memory() {
    String source =
        """
        var program = model("subjects.py:small_classifier").export().quantize(A8W8).lower(htp(SM8850));
        program.writePte("small.pte", emulator());
        { mark("begin"); program.run(emulator(), samples("subjects.py:small_pictures").first(%s)).evaluate(); mark("done"); }
        """;
    double few = runs.script("few", source.formatted(1_000)).gigabytes("begin", "done");
    double many = runs.script("many", source.formatted(10_000)).gigabytes("begin", "done");
    runs.addMemory(
        "Evaluating 10,000 samples, against 1,000: peak memory, in all processes", many, few, 1.1);
  }

  /**
   * Runs tasks with ResNet-50's inputs and next to no work on one executor core. The time in which
   * the call does not wait for them is the part that more executors cannot share.
   */
  private void sparkTasks(double realTask) {
    int tasks = 0;
    int end = FIRST_SAMPLES;
    for (; Chunk.length(end, Integer.MAX_VALUE) < 2 * SAMPLES_OF_A_TASK; tasks++) {
      end += Chunk.length(end, Integer.MAX_VALUE);
    }
    Session session = new Session(Installation.from(System.getenv())).uncached();
    String file = runs.folder.resolve("subjects.py") + ":";
    var model = new ModelExport(() -> session, ModelSource.parse(file + "pooling"), List.of());
    ModelProgram program =
        ModelProgram.of(model.quantize(Recipe.A8W8, Optional.empty()), Layerscope.htp(Soc.SM8850));
    SampleSource samples =
        SampleSource.ofLoader(file + "crops", session::worker, session::cache).first(end);
    var clock = new TaskClock();
    try (Job job = clock.job) {
      var _ =
          Evaluator.evaluate(
              program.shipped(Place.EMULATOR, job),
              samples,
              List.of(),
              Optional.of(Layerscope.spark("local[1]")),
              job);
    }
    runs.addTime(
        "A Spark task with next to no work, against a task of ResNet-50",
        clock.all / tasks,
        realTask,
        Ratio.NO_TARGET);
    runs.addTime(
        "  the part of it that the calling thread does",
        (clock.all - clock.waiting) / tasks,
        realTask,
        Ratio.NO_TARGET);
  }

  /**
   * The seconds of an evaluation after its first samples, and those of them in which it waits for
   * tasks.
   */
  private static final class TaskClock implements Progress.Listener {
    final Job job = new Job(this);
    double all;
    double waiting;
    private boolean started;

    @Override
    public void update(Progress progress) {
      boolean starts = !started && progress.done() >= FIRST_SAMPLES;
      if (starts || progress.stage().equals("score")) {
        started = true;
        all = job.elapsed().toNanos() / 1e9 - all;
        waiting = job.seconds().getOrDefault("evaluate", 0.0) - waiting;
      }
    }
  }

  void sweep() {
    List<String> precisions = List.of("8a8w", "8a4w", "16a8w", "16a4w", "16a16w");
    runs.launch("unused", "compare", SpeedRuns.RESNET, "--samples", "1");
    double theirs =
        runs.python("executorch_flow.py", "resnet50", "8a8w", "1", "min-max")
            .seconds("start", "compared 1");
    var words =
        new ArrayList<>(
            List.of(
                "sweep",
                SpeedRuns.RESNET,
                "--samples",
                "1",
                "--csv",
                "-",
                "--recipe",
                "A8W8.observer(MIN_MAX)"));
    for (String precision : precisions) {
      theirs +=
          runs.python("executorch_flow.py", "resnet50", precision, "1")
              .seconds("start", "compared 1");
      words.addAll(List.of("--recipe", precision));
    }
    Watched ours = runs.launch("sweep", words.toArray(String[]::new));
    if (ours.says(",failed,")) {
      throw new LayerscopeException("A row of the sweep failed, so its time means nothing.");
    }
    runs.addTime(
        "A sweep of 6 recipes, against 6 runs of ExecuTorch's debugger",
        ours.seconds("start", "end"),
        theirs,
        0.35);
  }
}
