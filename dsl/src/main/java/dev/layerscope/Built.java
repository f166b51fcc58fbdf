package dev.layerscope;

import dev.layerscope.api.Recipe;
import dev.layerscope.compare.SelfCheck;
import dev.layerscope.diagnose.Case;
import dev.layerscope.executorch.Binary;
import dev.layerscope.io.Job;
import dev.layerscope.toolchain.Lowered;
import dev.layerscope.toolchain.Plan;
import dev.layerscope.toolchain.Torch;
import java.util.List;
import java.util.Optional;

/** A program that is made from the model when it is needed. */
record Built(Quantized quantized, Plan plan, Plan.Purpose purpose) implements Origin {
  Built with(Recipe recipe) {
    return new Built(quantized.with(recipe), plan.with(recipe), purpose);
  }

  @Override
  public Workbench workbench() {
    return quantized.exported().workbench();
  }

  @Override
  public String model() {
    return quantized.exported().name();
  }

  @Override
  public Case.Making making() {
    return new Case.Making(plan.recipe(), plan.target(), plan.calibration());
  }

  @Override
  public Lowered lower(Job job) {
    return workbench().toolchain().lower(plan, purpose, job);
  }

  @Override
  public Optional<Binary> plain(Job job) {
    return workbench().toolchain().lower(plan, Plan.Purpose.PLAIN, job).binary();
  }

  @Override
  public Optional<String> key() {
    return Optional.of(plan.key(purpose));
  }

  @Override
  public SelfCheck check(Torch torch, Lowered lowered) {
    return SelfCheck.run(torch, plan.model().example(), plan.model().outputs(), lowered);
  }

  @Override
  public List<String> notes() {
    return plan.model().wasTraining()
        ? List.of("The model was in training mode, and was switched to eval().")
        : List.of();
  }
}
