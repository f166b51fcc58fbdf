package dev.layerscope;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Stage;
import dev.layerscope.compare.HostRun;
import dev.layerscope.device.Check;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Sample;
import dev.layerscope.io.Job;
import dev.layerscope.toolchain.Plan;
import dev.layerscope.toolchain.Snapshots;
import dev.layerscope.toolchain.Source;
import dev.layerscope.toolchain.Torch;
import java.nio.file.Path;
import java.util.ArrayList;

/** Captures a program's stages on the host, and holds each against the one before it. */
record Stages(FromModel model, Samples samples, Job job) {
  /** A stage that needs no recipe and no target. */
  static Capture capture(Exported exported, Stage stage, Samples samples, Job job) {
    if (stage.compareTo(Stage.EDGE) > 0) {
      throw new LayerscopeException(
          "The stage %s depends on the recipe and the target. Use quantize(...).lower(...).capture(%s)."
              .formatted(stage, stage));
    }
    if (stage == Stage.PYTORCH && exported.source().kind() == Source.Kind.PT2) {
      throw new LayerscopeException(
          "%s is exported already, so it has no stage PYTORCH. Start from its factory, or capture EXPORTED."
              .formatted(exported.name()));
    }
    Sample sample = first(exported, samples, job);
    Workbench tools = exported.workbench();
    return new Capture(
        exported.name(),
        sample,
        job.stage(
            "capture",
            () ->
                new Snapshots(tools.worker(), tools.cache())
                    .take(stage, exported.source(), exported.resolve(job), sample)));
  }

  private static Sample first(Exported exported, Samples samples, Job job) {
    if (exported.resolve(job).methods().size() > 1) {
      throw new LayerscopeException(
          "Cannot capture %s: its samples have several steps. Give it a factory whose sample is one step."
              .formatted(exported.name()));
    }
    return samples.first(1).resolve(exported, job).getFirst();
  }

  Capture capture(Stage stage) {
    Exported exported = model.quantized().exported();
    if (stage.compareTo(Stage.EDGE) <= 0) {
      return capture(exported, stage, samples, job);
    }
    Sample sample = first(exported, samples, job);
    Plan plan = model.quantized().plan(model.target(), job);
    if (stage == Stage.CONVERTED && !plan.recipe().isQuantized()) {
      throw new LayerscopeException(
          "FP16 quantizes nothing, so it has no stage CONVERTED. Capture EDGE or LOWERED.");
    }
    Workbench tools = model.workbench();
    Network network =
        tools
            .toolchain()
            .lower(
                plan, stage == Stage.CONVERTED ? Plan.Purpose.INSPECTION : Plan.Purpose.HOST, job)
            .network();
    try (Torch torch = tools.torch()) {
      Path file = tools.cache().newFolder().path().resolve("captured.bin");
      return new Capture(
          exported.name(),
          sample,
          job.stage("capture", () -> new HostRun(torch, network).snapshot(stage, sample, file)));
    }
  }

  Checkup check() {
    var checks = new ArrayList<Check>();
    Capture exported = capture(Stage.EXPORTED);
    if (model.quantized().exported().source().kind() != Source.Kind.PT2) {
      checks.add(capture(Stage.PYTORCH).check(exported));
    }
    Capture last = capture(Stage.EDGE);
    checks.add(exported.check(last));
    // The quantizer starts from the exported graph, and not from the edge graph.
    Recipe recipe = model.quantized().recipe();
    if (recipe.isQuantized()) {
      last = capture(Stage.CONVERTED);
      Check converted = exported.check(last);
      checks.add(
          converted.hasFailed() && recipe.options().training().isPresent()
              ? new Check(
                  converted.subject(),
                  Check.Status.WARNING,
                  converted.found().lines().findFirst().orElseThrow()
                      + "\nTraining changed the weights, as it is meant to.")
              : converted);
    }
    checks.add(last.check(capture(Stage.LOWERED)));
    return new Checkup(checks);
  }
}
