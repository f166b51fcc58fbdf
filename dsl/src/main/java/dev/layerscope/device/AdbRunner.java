package dev.layerscope.device;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.collect.Lists;
import com.google.common.io.ByteSource;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.cache.Cache;
import dev.layerscope.cache.Scratch;
import dev.layerscope.executorch.Dump;
import dev.layerscope.executorch.InputList;
import dev.layerscope.executorch.Pte;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.graph.TensorType;
import dev.layerscope.io.Log;
import dev.layerscope.io.Numbers;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Runs a program on a device through ExecuTorch's runner, in batches that fit. */
public final class AdbRunner implements Runner {
  // The runner allocates its buffer at once, and takes the size as an int.
  private static final long COMFORTABLE_BYTES = 256L << 20;
  private static final long MOST_BYTES = Integer.MAX_VALUE;
  private static final int MOST_SAMPLES = 64;
  private static final long SPARE_BYTES = 256 << 10;
  private static final int SIGNALLED = 128;

  private final Deployment on;
  private final Workspace workspace;
  private final Pte program;
  private final Workspace.Item pushed;
  private final Cache cache;
  private final Log log;
  private final String run = Workspace.RUN + UUID.randomUUID().toString().substring(0, 8);
  private long bytesOfOne;
  private boolean provided;

  /** {@code qnnBytes} is what QNN's tensors take in the dump of one execution. */
  public AdbRunner(Deployment on, Pte program, String sha256, long qnnBytes, Cache cache, Log log) {
    this.on = on;
    this.program = program;
    this.cache = cache;
    this.log = log;
    workspace = on.workspace();
    pushed =
        new Workspace.Item(
            Workspace.PROGRAM + sha256.substring(0, 16) + ".pte", program.file(), sha256);
    Stream<Pte.Argument> logged =
        Stream.concat(
            program.outputs().stream(),
            program.instructions().stream()
                .flatMap(
                    instruction ->
                        instruction.tensors().stream()
                            .skip(
                                instruction.delegated()
                                    ? 0
                                    : Math.max(0, instruction.tensors().size() - 3))));
    bytesOfOne =
        program.dumps()
            ? (qnnBytes + bytes(logged)) * RunnerCommand.executions(on.options().flags())
            : 0;
  }

  private static long bytes(Stream<Pte.Argument> tensors) {
    return tensors.mapToLong(tensor -> tensor.type().bytes() + StoredTensor.ALIGNMENT).sum();
  }

  @Override
  public void run(List<Sample> samples, int first, int end, Sink sink) {
    log.mark();
    samples.subList(first, Math.min(end, first + MOST_SAMPLES)).forEach(this::requireFit);
    var finished = new AtomicInteger(first);
    try {
      if (!provided) {
        workspace.provide(Stream.concat(on.files().stream(), Stream.of(pushed)).toList(), run);
        provided = true;
      }
      runBatch(
          samples.subList(first, end),
          (_, fill) -> {
            sink.accept(finished.get(), fill);
            finished.incrementAndGet();
          });
    } catch (IOException e) {
      String kept =
          finished.get() == 0
              ? ""
              : " The %s before it %s kept: the same call goes on from there, and samples.first(%s) compares them alone."
                  .formatted(
                      Numbers.count(finished.get(), "sample"),
                      finished.get() == 1 ? "is" : "are",
                      finished.get());
      throw new LayerscopeException(
          "Cannot run sample %s on %s: %s.%s%s"
              .formatted(finished.get(), on.adb().serial(), reason(e), kept, log.tail()),
          e);
    }
  }

  /** The runner reads a file into a tensor before it checks the size. */
  private void requireFit(Sample sample) {
    List<TensorType> given = Lists.transform(sample.inputs(), StoredTensor::type);
    List<TensorType> taken = Lists.transform(program.inputs(), Pte.Argument::type);
    if (!given.equals(taken)) {
      throw new LayerscopeException(
          "The program takes %s, but a sample has %s. Give samples that fit."
              .formatted(taken, given));
    }
  }

  private void runBatch(List<Sample> waiting, Sink sink) throws IOException {
    workspace.remove(run);
    List<Sample> batch = waiting.subList(0, fitting(waiting.size()));
    for (int sample = 0; sample < batch.size(); sample++) {
      for (int input = 0; input < program.inputs().size(); input++) {
        workspace.push(
            batch.get(sample).inputs().get(input).bytes(),
            InputList.name(run + "-", sample, input));
      }
    }
    RunnerCommand command = command(batch.size());
    String failure = execute(command, batch.size());
    if (failure != null && log.says("Ran out of space to store intermediate outputs")) {
      log.mark();
      bytesOfOne *= 2; // QNN's builders add tensors that the graph does not show.
      runBatch(waiting, sink);
      return;
    }
    // The runner writes its dump at the very end, so the samples before a failure must run again.
    int whole =
        failure == null ? batch.size() : Math.min(batch.size() - 1, finishedSamples(command));
    if (whole > 0 && (failure == null || repeatQuietly(whole))) {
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
  private int fitting(int waiting) throws IOException {
    if (bytesOfOne > MOST_BYTES) {
      throw new IOException(
          "one sample's tensors take %s, and the runner's buffer holds at most %s. Look at some layers at a time, with program.taps(...)"
              .formatted(Numbers.megabytes(bytesOfOne), Numbers.megabytes(MOST_BYTES)));
    }
    long onDisk =
        bytesOfOne
            + bytes(program.inputs().stream())
            + bytes(program.outputs().stream())
            + SPARE_BYTES;
    long free = workspace.freeBytes();
    if (free < onDisk) {
      throw new IOException(on.full(free, onDisk));
    }
    return Math.clamp(
        Math.min(COMFORTABLE_BYTES, free / 2) / onDisk, 1, Math.min(waiting, MOST_SAMPLES));
  }

  private RunnerCommand command(int count) {
    return new RunnerCommand(on, pushed.name(), program.methodIndex(), run, bytesOfOne * count);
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
      int status = on.adb().run(command.script(), out, out, on.options().timeout());
      return status == 0
          ? null
          : status > SIGNALLED
              ? "the runner crashed with signal " + (status - SIGNALLED)
              : "the runner exited with status " + status;
    } catch (Deadline.Passed e) {
      on.adb().ask(command.kill());
      return "the runner hung, and was ended after %s s. If it is only slow, give it longer with timeoutSeconds(...)"
          .formatted(on.options().timeout().toSeconds());
    }
  }

  /** The log is to end with the failure. */
  private boolean repeatQuietly(int count) throws IOException {
    return execute(command(count), count, OutputStream.nullOutputStream()) == null;
  }

  private int finishedSamples(RunnerCommand command) throws IOException {
    String names =
        on.adb()
            .ask(
                workspace.inside(Shell.script("ls %s 2>/dev/null; true", command.file("outputs"))));
    return (int)
        names
            .lines()
            .filter(name -> name.endsWith("_" + (program.outputs().size() - 1) + ".raw"))
            .count();
  }

  /** The runner does not notice a full disk: it leaves short files, or fails in some other way. */
  private String reason(IOException failure) {
    String reason = on.adb().explain(failure);
    try {
      long free = workspace.freeBytes();
      return free < SPARE_BYTES && !reason.contains("disk is full")
          ? on.full(free, SPARE_BYTES + bytesOfOne) + " (" + reason + ")"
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
            on.adb().ask(command(0).kill());
            workspace.remove(run);
            return true;
          });
    } catch (IOException e) {
      // The device is gone. A later run clears the workspace.
    }
  }
}
