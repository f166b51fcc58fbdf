package dev.layerscope.device;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.google.common.base.Joiner;
import com.google.common.collect.Lists;
import com.google.common.io.ByteSource;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.cache.Cache;
import dev.layerscope.cache.Scratch;
import dev.layerscope.executorch.CompileSpec;
import dev.layerscope.executorch.Dump;
import dev.layerscope.executorch.InputList;
import dev.layerscope.executorch.Pte;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.io.Io;
import dev.layerscope.io.process.Log;
import dev.layerscope.text.Numbers;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Runs one method on a device through ExecuTorch's runner, in batches that fit. */
final class AdbRunner implements AutoCloseable {
  // The runner allocates its buffer at once, and takes the size as an int.
  private static final long COMFORTABLE_BYTES = 256L << 20;
  private static final long MOST_BYTES = Integer.MAX_VALUE;
  private static final int MOST_SAMPLES = 64;
  private static final long SPARE_BYTES = 256 << 10;
  private static final int SIGNALLED = 128;
  private static final Duration LOGCAT_TIMEOUT = Duration.ofSeconds(10);

  private final Deployment device;
  private final Workspace workspace;
  private final Pte program;
  private final Workspace.Item pushed;
  private final List<Workspace.Item> libraries;
  private final boolean shortened;
  private final Cache cache;
  private final Log log;
  private final String run = Workspace.RUN + UUID.randomUUID().toString().substring(0, 8);
  private long bytesPerSample;

  /**
   * If {@code shortened}, the shapes in {@code program} are those of one sample, and the runner is
   * told them.
   */
  AdbRunner(
      Deployment device,
      Pte program,
      boolean shortened,
      AdbProgram.Spec spec,
      Cache cache,
      Log log) {
    this.device = device;
    this.shortened = shortened;
    libraries =
        spec.libraries().entrySet().stream()
            .map(library -> Workspace.Item.of(library.getKey(), library.getValue()))
            .toList();
    this.program = program;
    this.cache = cache;
    this.log = log;
    workspace = device.workspace();
    String sha256 = spec.binary().sha256();
    pushed =
        new Workspace.Item(
            Workspace.PROGRAM + sha256.substring(0, 16) + ".pte", program.file(), sha256);
    long qnnBytes = spec.qnnBytes() / spec.steps().running().size();
    var logged = new ArrayList<>(program.outputs());
    for (Pte.Instruction instruction : program.instructions()) {
      List<Pte.Argument> tensors = instruction.tensors();
      int first = instruction.delegated() ? 0 : Math.max(0, tensors.size() - 3);
      logged.addAll(tensors.subList(first, tensors.size()));
    }
    long executions = RunnerCommand.executions(device.options().flags());
    bytesPerSample = program.dumps() ? (qnnBytes + bytes(logged)) * executions : 0;
  }

  private static long bytes(List<Pte.Argument> tensors) {
    return tensors.stream()
        .mapToLong(tensor -> tensor.type().bytes() + StoredTensor.ALIGNMENT)
        .sum();
  }

  /** As {@link Runner#run}. */
  void run(List<Sample> samples, int first, int end, Runner.Sink sink) {
    log.mark();
    requireFit(samples.get(first));
    // Samples of other shapes get a runner of their own.
    List<Sample> alike =
        samples.subList(first, end).stream().limit(MOST_SAMPLES).takeWhile(this::fits).toList();
    var finished = new AtomicInteger(first);
    Runner.Sink counting =
        (_, fill) -> {
          sink.accept(finished.get(), fill);
          finished.incrementAndGet();
        };
    try {
      inTurn(
          () -> {
            runBatch(alike, 1, counting);
            return true;
          });
    } catch (IOException e) {
      int done = finished.get();
      String kept =
          done == 0
              ? ""
              : " The %s before it %s kept: the same call goes on from there, and samples.first(%s) compares them alone."
                  .formatted(Numbers.count(done, "sample"), done == 1 ? "is" : "are", done);
      throw new LayerscopeException(
          "Cannot run sample %s on %s: %s.%s%s"
              .formatted(done, device.adb().serial(), reason(e), kept, logs()),
          e);
    }
  }

  /** Runs steps of the {@code index}th sample in one process, which keeps their state. */
  void runTogether(List<Sample> steps, int index, Runner.Sink sink) {
    explaining(
        "run sample " + index,
        steps,
        () -> {
          runBatch(steps, steps.size(), sink);
          return true;
        });
  }

  Timed time(Sample sample, Timed.Rounds rounds) {
    return explaining(
        "time the program",
        List.of(sample),
        () -> {
          push(List.of(sample));
          var timing =
              new AdbTiming(command((int) (1L + rounds.warmUp() + rounds.iterations())), rounds);
          executeOne(timing.timing());
          double milliseconds = timing.milliseconds();
          executeOne(timing.profiling());
          try (Scratch.Folder folder = cache.newFolder()) {
            return new Timed(milliseconds, timing.events(folder.path()), timing.heap());
          }
        });
  }

  private void executeOne(RunnerCommand command) throws IOException {
    String failure = execute(command, 1);
    if (failure != null) {
      throw new IOException(failure);
    }
  }

  @CanIgnoreReturnValue
  private <T> T explaining(String doing, List<Sample> samples, Io.Source<T> work) {
    log.mark();
    samples.forEach(this::requireFit);
    try {
      return inTurn(work);
    } catch (IOException e) {
      throw new LayerscopeException(
          "Cannot %s on %s: %s.%s".formatted(doing, device.adb().serial(), reason(e), logs()), e);
    }
  }

  /** The end of the runner's log, and the DSP's errors. All that the DSP said joins the log. */
  private String logs() {
    String tail = log.tail();
    try {
      DspLog dsp = Deadline.within(LOGCAT_TIMEOUT, () -> command(0).dspLog());
      Files.write(log.file(), dsp.lines(), StandardOpenOption.APPEND);
      return tail + dsp.errors();
    } catch (IOException e) {
      return tail; // The device is gone, which the error says.
    }
  }

  @CanIgnoreReturnValue
  private <T> T inTurn(Io.Source<T> work) throws IOException {
    List<Workspace.Item> files =
        Stream.of(device.files(), libraries, List.of(pushed)).flatMap(List::stream).toList();
    return DeviceLock.of(device.adb().serial())
        .holding(run, () -> workspace.provide(files, run), work);
  }

  private boolean fits(Sample sample) {
    return Lists.transform(sample.inputs(), StoredTensor::type)
        .equals(Lists.transform(program.inputs(), Pte.Argument::type));
  }

  /**
   * Checks the types here, since the runner reads a file into a tensor before it checks the size.
   */
  private void requireFit(Sample sample) {
    if (!fits(sample)) {
      throw new LayerscopeException(
          "The program takes %s, but a sample has %s. Give samples that fit."
              .formatted(
                  Lists.transform(program.inputs(), Pte.Argument::type),
                  Lists.transform(sample.inputs(), StoredTensor::type)));
    }
  }

  private void push(List<Sample> batch) throws IOException {
    for (int sample = 0; sample < batch.size(); sample++) {
      for (int input = 0; input < program.inputs().size(); input++) {
        workspace.push(
            batch.get(sample).inputs().get(input).bytes(),
            InputList.name(run + "-", sample, input));
      }
    }
    if (shortened) {
      pushShapes("input", program.inputs());
      pushShapes("output", program.outputs());
    }
  }

  private void pushShapes(String side, List<Pte.Argument> tensors) throws IOException {
    String lines =
        tensors.stream()
            .map(tensor -> tensor.type().shape())
            // The runner aborts on an empty line, and only multiplies the lengths of a scalar's.
            .map(shape -> (shape.isEmpty() ? "1" : Joiner.on(", ").join(shape)) + "\n")
            .collect(joining());
    workspace.push(ByteSource.wrap(lines.getBytes(UTF_8)), shapesFile(side));
  }

  private String shapesFile(String side) {
    return run + "-" + side + "_shape.txt";
  }

  /** Runs the first {@code least} of the waiting samples, or more. */
  private void runBatch(List<Sample> waiting, int least, Runner.Sink sink) throws IOException {
    workspace.remove(run);
    List<Sample> batch = waiting.subList(0, fitting(waiting.size(), least));
    push(batch);
    RunnerCommand command = command(batch.size());
    String failure = execute(command, batch.size());
    if (failure != null && log.says("Ran out of space to store intermediate outputs")) {
      log.mark();
      bytesPerSample *= 2; // QNN's builders add tensors that the graph does not show.
      runBatch(waiting, least, sink);
      return;
    }
    // The runner writes its dump at the very end, so the samples before a failure must run again.
    int whole =
        failure == null ? batch.size() : Math.min(batch.size() - 1, finishedSamples(command));
    if (whole >= least && (failure == null || repeatQuietly(whole))) {
      try (Scratch.Folder folder = cache.newFolder()) {
        List<Dump> dumps = new Retrieval(command, program, folder.path()).pull(whole);
        for (int sample = 0; sample < whole; sample++) {
          sink.accept(sample, dumps.get(sample)::write);
        }
      }
    }
    if (failure != null) {
      throw new IOException(failure);
    }
  }

  /** How many of the waiting samples the runner's buffer and the device's disk have room for. */
  private int fitting(int waiting, int least) throws IOException {
    if (bytesPerSample * least > MOST_BYTES) {
      throw new IOException(
          "one sample's tensors take %s, and the runner's buffer holds at most %s. Look at some layers at a time, with program.taps(...)"
              .formatted(Numbers.megabytes(bytesPerSample * least), Numbers.megabytes(MOST_BYTES)));
    }
    long onDisk = bytesPerSample + bytes(program.inputs()) + bytes(program.outputs()) + SPARE_BYTES;
    long free = workspace.freeBytes();
    if (free < onDisk * least) {
      throw new IOException(device.diskFullMessage(free, onDisk * least));
    }
    return Math.clamp(Math.min(COMFORTABLE_BYTES, free / 2) / onDisk, least, waiting);
  }

  private RunnerCommand command(int count) {
    var more = new ArrayList<String>();
    if (program.spec().filter(CompileSpec::sharesBuffers).isPresent() && !device.isDirect()) {
      more.add("--shared_buffer");
    }
    if (shortened) {
      more.addAll(List.of("--input_shape_path", shapesFile("input")));
      more.addAll(List.of("--output_shape_path", shapesFile("output")));
    }
    return new RunnerCommand(
        device, pushed.name(), program.methodIndex(), run, bytesPerSample * count, more);
  }

  /** Runs the first samples of those that were pushed. Returns how the runner failed, if it did. */
  private @Nullable String execute(RunnerCommand command, int count) throws IOException {
    try (OutputStream out = Files.newOutputStream(log.file(), StandardOpenOption.APPEND)) {
      return execute(command, count, out);
    }
  }

  private @Nullable String execute(RunnerCommand command, int count, OutputStream out)
      throws IOException {
    workspace.push(
        ByteSource.wrap(InputList.text(run + "-", count, program.inputs().size()).getBytes(UTF_8)),
        command.file("input_list.txt"));
    workspace.touch(pushed.name(), run);
    try {
      int status = device.adb().run(command.script(), out, out, device.options().timeout());
      if (status == 0 && device.isDirect() && command.dspLog().saysLoadingFailed()) {
        throw new IOException("the DSP could not load the program");
      }
      return status == 0
          ? null
          : status > SIGNALLED
              ? "the runner crashed with signal " + (status - SIGNALLED)
              : "the runner exited with status " + status;
    } catch (Deadline.Passed e) {
      device.adb().ask(command.kill());
      return "the runner hung, and was ended after %s s. If it is only slow, give it longer with timeoutSeconds(...)"
          .formatted(device.options().timeout().toSeconds());
    }
  }

  /** Runs the first samples again without logging, so that the log still ends with the failure. */
  private boolean repeatQuietly(int count) throws IOException {
    return execute(command(count), count, OutputStream.nullOutputStream()) == null;
  }

  private int finishedSamples(RunnerCommand command) throws IOException {
    String names = workspace.ask(Shell.script("ls %s 2>/dev/null; true", command.file("outputs")));
    String lastOutput = "_" + (program.outputs().size() - 1) + ".raw";
    return (int) names.lines().filter(name -> name.endsWith(lastOutput)).count();
  }

  /** Explains a failure. On a full disk, the runner only leaves short files or fails obscurely. */
  private String reason(IOException failure) {
    String reason = device.adb().explain(failure);
    try {
      long free = workspace.freeBytes();
      return free < SPARE_BYTES && !reason.contains("disk is full")
          ? device.diskFullMessage(free, SPARE_BYTES + bytesPerSample) + " (" + reason + ")"
          : reason;
    } catch (IOException e) {
      return reason;
    }
  }

  @Override
  public void close() {
    try {
      Deadline.within(
          Duration.ofSeconds(5),
          () -> {
            device.adb().ask(command(0).kill());
            workspace.remove(run);
            return true;
          });
    } catch (IOException e) {
      // The device is gone. A later run clears the workspace.
    }
  }
}
