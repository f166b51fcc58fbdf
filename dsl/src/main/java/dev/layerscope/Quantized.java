package dev.layerscope;

import dev.layerscope.analysis.CompareRequest;
import dev.layerscope.analysis.ReportData;
import dev.layerscope.api.Backend;
import dev.layerscope.api.CompareOption;
import dev.layerscope.api.Lowering;
import dev.layerscope.api.Target;
import dev.layerscope.graph.Partitioning;
import dev.layerscope.graph.Sample;
import dev.layerscope.model.QuantizedModel;
import dev.layerscope.program.ModelProgram;
import dev.layerscope.samples.SampleSource;
import dev.layerscope.session.Session;
import dev.layerscope.view.Inspection;
import java.util.List;

/**
 * A model with a recipe. It is quantized once the target is known, since the quantizer depends on
 * that.
 */
public final class Quantized {
  private static final int INSPECTED_SAMPLES = 4;

  private final QuantizedModel model;

  Quantized(QuantizedModel model) {
    this.model = model;
  }

  /** The program for {@code target}. Quick checks, such as that of the SDK, run at once. */
  public Program lower(Target target) {
    return new Program(ModelProgram.of(model, target), this + ".lower(" + target + ")");
  }

  /** As {@link #lower(Target)}, for {@code target.with(options)}. */
  public Program lower(Target target, Lowering... options) {
    return lower(target.with(options));
  }

  /** Compares F with Q on the host, without compiling or running anything on a device. */
  public Report compare(Target target, CompareOption... options) {
    return compare(target, samples(), options);
  }

  /** As {@link #compare(Target, CompareOption...)}, on the given samples. */
  public Report compare(Target target, Samples samples, CompareOption... options) {
    ModelProgram program = ModelProgram.of(model, target);
    CompareRequest request = CompareRequest.of(options);
    return new Report(
        Session.withJob(job -> program.onHost(samples.source(), job).report(request, job)));
  }

  /**
   * The masks, biases and concats that the encodings show to be at fault. It takes a quantization
   * and a few of the calibration samples, but no lowering. For LPAI it also names the operators
   * that LPAI lacks, and prints with the program's bytes and its crossings to the CPU. That takes
   * the rehearsal's partitioning, and no SDK.
   */
  public List<Finding> inspect(Target target, CompareOption... options) {
    ModelProgram program =
        ModelProgram.of(model, target.backend() == Backend.LPAI ? target.rehearsal() : target);
    SampleSource few =
        SampleSource.ofStored(
            "calibration", job -> Sample.spread(model.calibrationSamples(job), INSPECTED_SAMPLES));
    CompareRequest request = CompareRequest.of(options);
    if (!model.recipe().isQuantized()) {
      return List.of();
    }
    ReportData data = Session.withJob(job -> program.onHost(few, job).inspect(request, job));
    List<Finding> findings = new Report(data).findings();
    return data.document()
        .partitioning()
        .flatMap(Partitioning::footprint)
        .map(footprint -> Inspection.of(findings, footprint))
        .orElse(findings);
  }

  /**
   * The samples that a run takes by default: the model's evaluation samples, or else those of
   * calibration.
   */
  public Samples samples() {
    return new Samples(model.samples());
  }

  QuantizedModel model() {
    return model;
  }

  @Override
  public String toString() {
    return model.toString();
  }
}
