package dev.layerscope;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.api.Place;
import dev.layerscope.api.Target;
import dev.layerscope.toolchain.Plan;
import dev.layerscope.toolchain.Scripts;
import java.nio.file.Path;

/** A model lowered for a target. It is compiled when it is first run. */
public final class Program {
  private final Quantized quantized;
  private final Target target;

  Program(Quantized quantized, Target target) {
    this.quantized = quantized;
    this.target = target;
  }

  /** A run on the model's evaluation samples or, if it has none, on those of calibration. */
  public Run run(Place place) {
    return new Run(
        new Experiment(quantized, target, place, quantized.samples()),
        this + ".run(" + place + ")");
  }

  /** A run on the given samples. */
  public Run run(Place place, Samples samples) {
    return new Run(
        new Experiment(quantized, target, place, samples),
        this + ".run(" + place + ", " + samples + ")");
  }

  /**
   * Writes a Python script that builds this program with ExecuTorch alone. The exported model and
   * the calibration samples go beside it, as {@code .pt2} and {@code .npz} files of the same name.
   */
  @CanIgnoreReturnValue
  public Path writeScript(String file) {
    Path script = Scripts.requireWritable(file);
    return Workbench.withJob(
        job -> {
          Plan plan = quantized.plan(target, job);
          return job.stage(
              "script", () -> quantized.exported().workbench().scripts().program(plan, script));
        });
  }

  @Override
  public String toString() {
    return quantized + ".lower(" + target + ")";
  }
}
