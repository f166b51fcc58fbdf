package dev.layerscope.analysis;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.RecipeOptions;
import dev.layerscope.compare.SelfCheck;
import dev.layerscope.executorch.Binary;
import dev.layerscope.graph.Sample;
import dev.layerscope.io.progress.Job;
import dev.layerscope.io.progress.Pace;
import dev.layerscope.model.QuantizedModel;
import dev.layerscope.options.RecipeOption;
import dev.layerscope.options.RecipeValues;
import dev.layerscope.pipeline.BuildSpec;
import dev.layerscope.pipeline.Lowered;
import dev.layerscope.pipeline.Obstacle;
import dev.layerscope.pipeline.Plan;
import dev.layerscope.pipeline.Tokenizer;
import dev.layerscope.repair.Workaround;
import dev.layerscope.session.Session;
import dev.layerscope.text.Numbers;
import dev.layerscope.worker.Torch;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A program that is made from the model when it is needed. */
public record BuiltProgram(QuantizedModel quantized, Plan plan, Plan.Purpose purpose)
    implements ResolvedProgram {
  BuiltProgram with(Recipe recipe) {
    return new BuiltProgram(quantized.with(recipe), plan.with(recipe), purpose);
  }

  /** The nearest recipe that lowers, given the obstacle that this one meets. */
  Optional<Workaround> around(Obstacle obstacle, Job job) {
    return Workaround.find(
        plan.recipe(),
        plan.target(),
        obstacle,
        recipe -> {
          job.announce("try a workaround");
          var _ = with(recipe).lower(job);
        });
  }

  /** As {@link #lower}; but if the recipe does not lower, the error gives one that does. */
  public Lowered lowerExactly(Job job) {
    try {
      return lower(job);
    } catch (LayerscopeException failure) {
      Obstacle obstacle = Obstacle.behind(failure).orElseThrow(() -> failure);
      throw obstacle.error(around(obstacle, job).orElseThrow(() -> failure).advice());
    }
  }

  @Override
  public Session session() {
    return quantized.session();
  }

  @Override
  public String model() {
    return quantized.export().name();
  }

  @Override
  public BuildSpec spec() {
    return plan.spec();
  }

  @Override
  public Optional<BuiltProgram> built() {
    return Optional.of(this);
  }

  @Override
  public Lowered lower(Job job) {
    return session().toolchain().lower(plan, purpose, job);
  }

  @Override
  public Optional<Binary> plain(Job job) {
    return session().toolchain().lower(plan, Plan.Purpose.PLAIN, job).binary();
  }

  @Override
  public Optional<String> key() {
    return Optional.of(plan.key(purpose));
  }

  @Override
  public void requirePortable() {
    if (plan.model().code().isPresent()) {
      throw ResolvedProgram.notPortable(
          "the model's code defines an operator or patches ExecuTorch, and your code stays on this machine");
    }
  }

  /** The tokenizer, if this is a stock language model. */
  public Optional<Tokenizer> tokenizer() {
    return quantized
        .export()
        .source()
        .language()
        .map(_ -> session().toolchain().tokenizer(plan.model()));
  }

  @Override
  public boolean isOneCall(Job job) {
    return plan.model().isOneCall();
  }

  @Override
  public SelfCheck check(Torch torch, Lowered lowered, Job job) {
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
    if (RecipeValues.of(options).has(RecipeOption.EQUALIZE)) {
      notes.add(
          "F has the weights that equalize() left. Its outputs are those of your model, but between two such layers each channel has another scale.");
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
    return session().pace(model(), plan.model().megabytes());
  }

  @Override
  public Map<String, String> seeds() {
    return Map.of("model", Long.toString(plan.model().seed()));
  }
}
