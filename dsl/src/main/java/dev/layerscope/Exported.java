package dev.layerscope;

import dev.layerscope.analysis.CompareRequest;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Soc;
import dev.layerscope.api.Stage;
import dev.layerscope.api.Target;
import dev.layerscope.graph.Sample;
import dev.layerscope.model.ModelExport;
import dev.layerscope.pipeline.Contexts;
import dev.layerscope.pipeline.ExportedModel;
import dev.layerscope.samples.SampleSource;
import dev.layerscope.session.Session;
import dev.layerscope.sweep.SweepRun;
import dev.layerscope.verify.StageCaptures;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/** A model as a graph of ATen operators. */
public final class Exported {
  private final ModelExport model;
  private final Optional<SampleSource> calibration;

  Exported(ModelExport model) {
    this(model, Optional.empty());
  }

  private Exported(ModelExport model, Optional<SampleSource> calibration) {
    this.model = model;
    this.calibration = calibration;
  }

  /** This model with other calibration samples than its own, as for a {@link Layerscope#sweep}. */
  public Exported withCalibration(Samples samples) {
    return new Exported(model, Optional.of(samples.source()));
  }

  /** The model's evaluation samples, or else those of calibration. */
  public Samples samples() {
    return quantize(Recipe.A8W8).samples();
  }

  /** Quantizes, calibrating on the model's own samples. */
  public Quantized quantize(Recipe recipe) {
    return new Quantized(model.quantize(recipe, calibration));
  }

  Sweep sweep(List<Recipe> recipes, List<Target> targets, Samples samples, CompareRequest request) {
    return Session.withJob(
        job ->
            new Sweep(
                new SweepRun(model, calibration, samples.source(), request, job)
                    .run(recipes, targets)));
  }

  /** Quantizes, calibrating on the given samples. */
  public Quantized quantize(Recipe recipe, Samples calibration) {
    return new Quantized(model.quantize(recipe, Optional.of(calibration.source())));
  }

  /** Every intermediate of the first sample at PYTORCH, EXPORTED or EDGE. */
  public Capture capture(Stage stage) {
    var own = SampleSource.ofStored("the model", job -> model.resolve(job).calibration());
    return capture(stage, new Samples(calibration.orElse(own)));
  }

  /** As {@link #capture(Stage)}, for the first of the given samples. */
  public Capture capture(Stage stage, Samples samples) {
    return Session.withJob(
        job -> new Capture(StageCaptures.capture(model, stage, samples.source(), job)));
  }

  /**
   * A context binary for HTP from Qualcomm's own converter, with no part of ExecuTorch. It needs
   * the full SDK and the NDK. If {@code quantized}, the converter calibrates on the model's
   * samples.
   */
  public ContextBinary generateContext(Soc soc, boolean quantized) {
    Contexts contexts = model.session().contexts();
    contexts.requireGenerators();
    return Session.withJob(
        job -> {
          ExportedModel exported = model.resolve(job);
          if (!exported.isOneCall()) {
            throw new LayerscopeException(
                "Qualcomm's converter takes no state and no steps. Lower the model, and take program.contexts().");
          }
          List<Sample> samples =
              quantized
                  ? model.quantize(Recipe.A8W8, calibration).calibrationSamples(job)
                  : List.of();
          Path file = job.stage("convert", () -> contexts.generate(exported, samples));
          return new ContextBinary(model.session(), file, soc);
        });
  }

  ModelExport model() {
    return model;
  }

  @Override
  public String toString() {
    return model + calibration.map(given -> ".withCalibration(" + given + ")").orElse("");
  }
}
