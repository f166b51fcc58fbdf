package dev.layerscope;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.RecipeOptions;
import dev.layerscope.compare.SelfCheck;
import dev.layerscope.diagnose.Case;
import dev.layerscope.executorch.Binary;
import dev.layerscope.graph.Sample;
import dev.layerscope.io.Job;
import dev.layerscope.io.Numbers;
import dev.layerscope.io.Pace;
import dev.layerscope.repair.Workaround;
import dev.layerscope.toolchain.Lowered;
import dev.layerscope.toolchain.Obstacle;
import dev.layerscope.toolchain.Plan;
import dev.layerscope.toolchain.Torch;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A program that is made from the model when it is needed. */
record Built(Quantized quantized, Plan plan, Plan.Purpose purpose) implements Origin {
  Built with(Recipe recipe) {
    return new Built(quantized.with(recipe), plan.with(recipe), purpose);
  }

  /** The nearest recipe that lowers, given the obstacle that this one meets. */
  Optional<Workaround> around(Obstacle obstacle, Job job) {
    return Workaround.find(
        plan.recipe(),
        plan.target(),
        obstacle,
        recipe -> {
          job.announce("try a way round");
          var _ = with(recipe).lower(job);
        });
  }

  /** As {@link #lower}; but if the recipe does not lower, the error gives one that does. */
  Lowered lowerExactly(Job job) {
    try {
      return lower(job);
    } catch (LayerscopeException failure) {
      Obstacle obstacle = Obstacle.behind(failure).orElseThrow(() -> failure);
      throw obstacle.error(around(obstacle, job).orElseThrow(() -> failure).advice());
    }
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
    var notes = new ArrayList<>(plan.model().notes());
    RecipeOptions options = plan.recipe().options();
    if (options.training().isPresent()) {
      notes.add(
          "F has the weights that training left. program.checkStages() says how far that is from the model before it.");
    }
    if (!plan.model().state().isEmpty() && plan.model().methods().size() == 1) {
      notes.add(
          "The model changes %s, and each sample is one step from the initial state. For more, give a sample as a list of (\"forward\", inputs...)."
              .formatted(Numbers.some(plan.model().state())));
    }
    if (!plan.model().state().isEmpty() && !options.stateOnCpu()) {
      notes.add(
          "A buffer inside QNN starts with arbitrary contents, so the first steps may differ from run to run. stateOnCpu() avoids that.");
    }
    return notes;
  }

  @Override
  public Map<String, String> hashes(Job job) {
    var hashes = new HashMap<>(plan.model().hashes());
    if (plan.recipe().isQuantized()) {
      hashes.put("calibration", Sample.digest(plan.calibration()));
    }
    return hashes;
  }

  @Override
  public Pace pace() {
    return workbench().pace(model(), plan.model().megabytes());
  }

  @Override
  public Map<String, String> seeds() {
    return Map.of("model", Long.toString(plan.model().seed()));
  }
}
