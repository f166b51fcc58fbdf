package dev.layerscope.verify;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Stage;
import dev.layerscope.cache.Holds;
import dev.layerscope.check.Check;
import dev.layerscope.compare.walk.HostRun;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.Snapshot;
import dev.layerscope.io.progress.Job;
import dev.layerscope.model.ModelExport;
import dev.layerscope.pipeline.ExportedModel;
import dev.layerscope.pipeline.ModelSource;
import dev.layerscope.pipeline.Plan;
import dev.layerscope.pipeline.Snapshots;
import dev.layerscope.program.ModelProgram;
import dev.layerscope.samples.SampleSource;
import dev.layerscope.session.Session;
import dev.layerscope.worker.Torch;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;

/** Captures a program's stages on the host, and compares each with the one before it. */
public record StageCaptures(ModelProgram model, SampleSource samples, Job job) {
  /** A stage that needs no recipe and no target. */
  public static StageCapture capture(
      ModelExport exported, Stage stage, SampleSource samples, Job job) {
    if (stage.compareTo(Stage.EDGE) > 0) {
      throw new LayerscopeException(
          "The stage %s depends on the recipe and the target. Use quantize(...).lower(...).capture(%s)."
              .formatted(stage, stage));
    }
    if (stage == Stage.PYTORCH && exported.source().kind() == ModelSource.Kind.PT2) {
      throw new LayerscopeException(
          "%s is exported already, so it has no stage PYTORCH. Start from its factory, or capture EXPORTED."
              .formatted(exported.name()));
    }
    Sample sample = first(exported, samples, job);
    Session tools = exported.session();
    var snapshots = new Snapshots(tools.worker(), tools.cache());
    ExportedModel model = exported.resolve(job);
    return new StageCapture(
        exported.name(),
        sample,
        kept(job, () -> snapshots.take(stage, exported.source(), model, sample)));
  }

  /** Takes a snapshot, whose files stay for as long as one of its tensors is reachable. */
  private static Snapshot kept(Job job, Supplier<Snapshot> take) {
    return Holds.during(
        () -> {
          Snapshot snapshot = job.stage("capture", take);
          snapshot.results().forEach(result -> result.tensors().forEach(Holds::keepFor));
          snapshot.outputs().forEach(Holds::keepFor);
          return snapshot;
        });
  }

  private static Sample first(ModelExport exported, SampleSource samples, Job job) {
    if (exported.resolve(job).methods().size() > 1) {
      throw new LayerscopeException(
          "Cannot capture %s: its samples have several steps. Give it a factory whose sample is one step."
              .formatted(exported.name()));
    }
    return exported.fit(samples.first(1), job).getFirst();
  }

  public StageCapture capture(Stage stage) {
    ModelExport exported = model.quantized().export();
    if (stage.compareTo(Stage.EDGE) <= 0) {
      return capture(exported, stage, samples, job);
    }
    Sample sample = first(exported, samples, job);
    Plan plan = model.quantized().plan(model.target(), job);
    if (stage == Stage.CONVERTED && !plan.recipe().isQuantized()) {
      throw new LayerscopeException(
          "FP16 quantizes nothing, so it has no stage CONVERTED. Capture EDGE or LOWERED.");
    }
    Session tools = model.session();
    Plan.Purpose purpose = stage == Stage.CONVERTED ? Plan.Purpose.INSPECTION : Plan.Purpose.HOST;
    Network network = tools.toolchain().lower(plan, purpose, job).network();
    try (Torch torch = tools.torch()) {
      Function<Path, Snapshot> run =
          folder ->
              new HostRun(torch, network).snapshot(stage, sample, folder.resolve("captured.bin"));
      return new StageCapture(
          exported.name(), sample, kept(job, () -> tools.cache().inHeldFolder(run)));
    }
  }

  public List<Check> check() {
    var checks = new ArrayList<Check>();
    StageCapture exported = capture(Stage.EXPORTED);
    if (model.quantized().export().source().kind() != ModelSource.Kind.PT2) {
      checks.add(capture(Stage.PYTORCH).check(exported));
    }
    StageCapture last = capture(Stage.EDGE);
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
    return checks;
  }
}
