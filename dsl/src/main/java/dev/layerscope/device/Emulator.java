package dev.layerscope.device;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Lists;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Soc;
import dev.layerscope.executorch.Binary;
import dev.layerscope.executorch.Dump;
import dev.layerscope.executorch.ProfileEvent;
import dev.layerscope.executorch.ScalarTypes;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.SampleSteps;
import dev.layerscope.io.Cancellation;
import dev.layerscope.io.Io;
import dev.layerscope.io.Json;
import dev.layerscope.io.process.Child;
import dev.layerscope.io.process.Log;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.Predicate;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Runs a program through the native bridge, on Qualcomm's x86 emulator or simulator. */
public final class Emulator implements Runner {
  private final Child bridge;
  private final CoreClaim core;
  private final SampleSteps steps;
  private final boolean outputsOnly;
  private final Predicate<Sample> isShortened;

  /**
   * Loads {@code program}. {@code variables} tell the bridge where Qualcomm's libraries are, and
   * {@code isShortened} which samples make use of dynamic axes.
   */
  public Emulator(
      Path executable,
      Map<String, String> variables,
      Log log,
      Binary program,
      Soc soc,
      SampleSteps steps,
      Predicate<Sample> isShortened,
      boolean outputsOnly) {
    this.steps = steps;
    this.outputsOnly = outputsOnly;
    this.isShortened = isShortened;
    var command =
        new ArrayList<>(
            List.of(
                executable.toString(), program.file().toString(), program.sha256(), soc.name()));
    command.addAll(steps.methods());
    core = CoreClaim.take(requireNonNull(log.file().getParent()));
    var withSlot = new HashMap<>(variables);
    withSlot.put("LAYERSCOPE_BRIDGE_SLOT", Long.toString(core.number()));
    try {
      bridge = load(command, withSlot, log);
    } catch (LayerscopeException e) {
      core.close();
      throw e;
    }
  }

  private static Child load(List<String> command, Map<String, String> variables, Log log) {
    var bridge = new Child("the bridge", command, variables, log);
    try {
      bridge.await("Cannot load the program");
      return bridge;
    } catch (LayerscopeException e) {
      bridge.close();
      throw e;
    }
  }

  @Override
  public void run(List<Sample> samples, int first, int end, Sink sink) {
    sink.accept(first, folder -> run("Cannot run sample " + first, samples.get(first), folder));
  }

  private void run(String failure, Sample sample, Path folder) {

    if (steps.isOneCall()) {
      dump(failure, request(steps.split(sample).getFirst()), folder);
      return;
    }
    Path parts = folder.resolve("steps");
    BiConsumer<SampleSteps.Call, Path> step =
        (call, own) ->
            dump(
                failure + ", step " + call.step(),
                request(call).put("fresh", steps.stateful() && call.step() == 0),
                own);
    Feeding.run(steps, sample, parts, step).write(folder);
    Io.deleteQuietly(parts);
  }

  @Override
  public void run(SampleSteps.Call call, Path folder) {
    dump("Cannot run step " + call.step(), request(call), folder);
  }

  private void dump(String failure, ObjectNode request, Path folder) {
    Json.write(
        folder.resolve(Dump.INDEX),
        call(failure, request.put("dump", folder.resolve(Dump.TENSORS).toString())));
  }

  @Override
  public Timed time(Sample sample, Timed.Rounds rounds, Path scratch) {
    return Timed.of(steps, sample, scratch, call -> time(call, rounds));
  }

  private Timed time(SampleSteps.Call call, Timed.Rounds rounds) {
    double milliseconds =
        repeat(request(call), rounds).stream()
            .mapToDouble(reply -> reply.path("nanoseconds").asDouble() / 1e6)
            .average()
            .orElseThrow();
    Function<JsonNode, ProfileEvent> toEvent =
        json -> Json.MAPPER.treeToValue(json, ProfileEvent.class);
    List<JsonNode> profiled = repeat(request(call).put("profile", true), rounds);
    List<List<ProfileEvent>> events =
        Lists.transform(profiled, reply -> Json.list(reply.path("events"), toEvent));
    return new Timed(milliseconds, ProfileEvent.mean(events), List.of());
  }

  private List<JsonNode> repeat(ObjectNode request, Timed.Rounds rounds) {
    var replies = new ArrayList<JsonNode>();
    for (int round = -rounds.warmUp(); round < rounds.iterations(); round++) {
      JsonNode reply = call("Cannot time the program", request);
      if (round >= 0) {
        replies.add(reply);
      }
    }
    return replies;
  }

  private ObjectNode request(SampleSteps.Call call) {
    return Json.object(
        "method",
        call.method(),
        "outputsOnly",
        outputsOnly,
        "dynamic",
        steps.count() == 1 && isShortened.test(call.sample()),
        "inputs",
        Lists.transform(
            call.sample().inputs(),
            input -> input.toJson().put("scalarType", ScalarTypes.number(input.type().dtype()))));
  }

  private JsonNode call(String failure, ObjectNode request) {
    try {
      return bridge.call(failure, request);
    } catch (LayerscopeException e) {
      Cancellation.rethrow(e);
      throw request.path("dynamic").asBoolean()
          ? new LayerscopeException(
              e.getMessage()
                  + "\nThe emulator of this SDK may run QNN's partitions only in the shape of the export, as the bundled one does. Pad the sample. A device may fail too: ExecuTorch skips its own test of this from QAIRT 2.45.",
              e)
          : e;
    }
  }

  @Override
  public void close() {
    bridge.close();
    core.close();
  }
}
