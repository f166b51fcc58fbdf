package dev.layerscope;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Soc;
import dev.layerscope.api.Stage;
import dev.layerscope.graph.Sample;
import dev.layerscope.model.ModelExport;
import dev.layerscope.pipeline.Contexts;
import dev.layerscope.pipeline.ExportedModel;
import dev.layerscope.samples.SampleSource;
import dev.layerscope.session.Session;
import dev.layerscope.verify.StageCaptures;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/** A model as a graph of ATen operators. */
public final class Exported {
  private final ModelExport model;

  Exported(ModelExport model) {
    this.model = model;
  }

  /** Quantizes, calibrating on the model's own samples. */
  public Quantized quantize(Recipe recipe) {
    return new Quantized(model.quantize(recipe, Optional.empty()));
  }

  /** Quantizes, calibrating on the given samples. */
  public Quantized quantize(Recipe recipe, Samples calibration) {
    return new Quantized(model.quantize(recipe, Optional.of(calibration.source())));
  }

  /** Every intermediate of the first sample at PYTORCH, EXPORTED or EDGE. */
  public Capture capture(Stage stage) {
    var calibration = SampleSource.ofStored("the model", job -> model.resolve(job).calibration());
    return capture(stage, new Samples(calibration));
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
          List<Sample> calibration = quantized ? exported.calibration() : List.of();
          Path file = job.stage("convert", () -> contexts.generate(exported, calibration));
          return new ContextBinary(model.session(), file, soc);
        });
  }

  ModelExport model() {
    return model;
  }

  @Override
  public String toString() {
    return model.toString();
  }
}
