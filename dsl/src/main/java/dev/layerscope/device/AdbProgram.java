package dev.layerscope.device;

import com.google.common.collect.Lists;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.cache.Cache;
import dev.layerscope.cache.Scratch;
import dev.layerscope.executorch.Binary;
import dev.layerscope.executorch.Dump;
import dev.layerscope.executorch.Pte;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.SampleSteps;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.graph.TensorType;
import dev.layerscope.io.Io;
import dev.layerscope.io.process.Log;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.function.Function;

/**
 * A program on a device. ExecuTorch's runner handles one method and one shape per process, so it is
 * started as often as a sample needs.
 */
public final class AdbProgram implements Runner {
  /**
   * What is to be run.
   *
   * @param qnnBytes about what QNN's tensors take in the dump of one sample
   * @param libraries further files for the workspace, by their names there
   * @param shortenedOutputs the types of the outputs, for a sample that makes use of dynamic axes
   */
  public record Spec(
      Binary binary,
      SampleSteps steps,
      long qnnBytes,
      SortedMap<String, Path> libraries,
      Function<Sample, Optional<List<TensorType>>> shortenedOutputs) {}

  private final Deployment device;
  private final Spec spec;
  private final SampleSteps steps;
  private final Cache cache;
  private final Log log;
  private final Map<String, AdbRunner> runners = new HashMap<>();

  public AdbProgram(Deployment device, Spec spec, Cache cache, Log log) {
    this.device = device;
    this.spec = spec;
    this.steps = spec.steps();
    this.cache = cache;
    this.log = log;
  }

  @Override
  public void run(List<Sample> samples, int first, int end, Sink sink) {
    if (!steps.isOneCall()) {
      runSteps(samples.get(first), first, sink);
      return;
    }
    Optional<AdbRunner> shortened = shortened(samples.get(first));
    if (shortened.isPresent()) {
      try (AdbRunner own = shortened.get()) {
        own.run(samples, first, first + 1, sink);
      }
    } else {
      runner(steps.methods().getFirst()).run(samples, first, end, sink);
    }
  }

  private void runSteps(Sample sample, int index, Sink sink) {

    try (Scratch.Folder parts = cache.newFolder()) {
      if (steps.stateful()) {
        requireOneProcess();
        var dumps = new ArrayList<Dump>();
        Sink collect =
            (_, fill) -> {
              Path own =
                  Io.get("create a folder", () -> Files.createTempDirectory(parts.path(), "step"));
              fill.accept(own);
              dumps.add(Dump.read(own));
            };
        runner(steps.methods().getFirst())
            .runTogether(
                Lists.transform(steps.split(sample), SampleSteps.Call::sample), index, collect);
        sink.accept(index, Dump.join(steps, dumps)::write);
      } else {
        sink.accept(
            index,
            Feeding.run(steps, sample, parts.path(), (call, own) -> run(call, index, own))::write);
      }
    }
  }

  @Override
  public void run(SampleSteps.Call call, Path folder) {
    run(call, 0, folder);
  }

  private void run(SampleSteps.Call call, int sample, Path folder) {
    runner(call.method())
        .runTogether(List.of(call.sample()), sample, (_, fill) -> fill.accept(folder));
  }

  /** Requires that the steps can run once each in one process, which holds the model's state. */
  private void requireOneProcess() {
    if (steps.methods().size() > 1) {
      throw new LayerscopeException(
          "Cannot run %s on a device: they share a state, and ExecuTorch's runner takes one method a start. Run them on emulator(), or pass the state in and out."
              .formatted(String.join(" and ", steps.methods())));
    }
    if (steps.all().stream().anyMatch(step -> !step.feeds().isEmpty())) {
      throw new LayerscopeException(
          "Cannot run the steps on a device: buffers need one start of ExecuTorch's runner for all steps, and state that is fed back needs one for each. Run them on emulator(), or keep all state in one way.");
    }
    if (RunnerCommand.executions(device.options().flags()) > 1) {
      throw new LayerscopeException(
          "The flags --iteration and --warm_up would advance the model's state within a step. Leave them out.");
    }
  }

  @Override
  public Timed time(Sample sample, Timed.Rounds rounds, Path scratch) {
    if (device.isDirect()) {
      throw new LayerscopeException(
          "Cannot profile in direct mode: its runner has no profile and no iterations. Leave direct(...) out.");
    }
    Optional<AdbRunner> shortened = steps.isOneCall() ? shortened(sample) : Optional.empty();
    try {
      return Timed.of(
          steps,
          sample,
          scratch,
          call -> shortened.orElseGet(() -> runner(call.method())).time(call.sample(), rounds));
    } finally {
      shortened.ifPresent(AdbRunner::close);
    }
  }

  private AdbRunner runner(String method) {
    return runners.computeIfAbsent(
        method, _ -> new AdbRunner(device, read(method), false, spec, cache, log));
  }

  private Optional<AdbRunner> shortened(Sample sample) {
    List<TensorType> inputs = Lists.transform(sample.inputs(), StoredTensor::type);
    Optional<List<TensorType>> outputTypes = spec.shortenedOutputs().apply(sample);
    if (outputTypes.isPresent() && device.isDirect()) {
      throw new LayerscopeException(
          "Cannot run a sample of %s in direct mode: its runner takes only the shapes of the export. Pad the sample, or leave direct(...) out."
              .formatted(inputs));
    }
    return outputTypes
        .map(outputs -> read(steps.methods().getFirst()).withTypes(inputs, outputs))
        .map(program -> new AdbRunner(device, program, true, spec, cache, log));
  }

  private Pte read(String method) {
    return Pte.read(spec.binary().file(), method);
  }

  @Override
  public void close() {
    runners.values().forEach(AdbRunner::close);
  }
}
