package dev.layerscope.repair;

import dev.layerscope.api.Goal;
import dev.layerscope.api.Layer;
import dev.layerscope.api.Recipe;
import dev.layerscope.options.Precision;
import dev.layerscope.options.RecipeValues;
import dev.layerscope.pipeline.TrialRequest.Ranking;
import dev.layerscope.repair.Attempts.Tried;
import dev.layerscope.repair.Trials.NoiseSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Looks between two uniform recipes for one that is good enough with far fewer bytes. */
final class Mixing {
  // A mixture must save this share of what the wider recipe costs more.
  private static final double LEAST_SAVING = 0.3;
  // The noise that is left is first aimed at what is allowed, and then at ever less.
  private static final List<Double> CAUTION = List.of(1.0, 0.4, 0.1);

  private final Attempts attempts;
  private final Costs costs;
  private final Promotions promotions;
  private final List<Tried> tried = new ArrayList<>();

  Mixing(Attempts attempts, Costs costs, Baseline baseline) {
    this.attempts = attempts;
    this.costs = costs;
    promotions = new Promotions(baseline);
  }

  /** Every mixture that was tried. */
  List<Tried> tried() {
    return List.copyOf(tried);
  }

  /** {@code narrow}, with the bits of {@code wide} in a few parts, so that it meets {@code aim}. */
  Optional<Tried> between(Tried narrow, Tried wide, Goal aim) {
    double wanted = aim.metric().isPresent() ? wide.trial().worst() - 3 : aim.least();
    double least = noise(wide.trial().worst());
    double share = (noise(wanted) - least) / (noise(narrow.trial().worst()) - least);
    double cheap = costs.relativeBytes(narrow.recipe());
    double most = cheap + (1 - LEAST_SAVING) * (costs.relativeBytes(wide.recipe()) - cheap);
    return towards(
        narrow, UniformRecipes.precision(wide.recipe()), Math.min(share, 0.5), aim, most);
  }

  private Optional<Tried> towards(
      Tried narrow, Precision wide, double share, Goal aim, double most) {
    List<NoiseSource> sources = sources(narrow, wide);
    for (double caution : CAUTION) {
      Optional<Tried> mixed =
          promoted(narrow, wide, Promotions.noisiest(sources, caution * share), most);
      if (mixed.isEmpty() || aim.isMetBy(mixed.get().figure())) {
        return mixed;
      }
    }
    return Optional.empty();
  }

  /**
   * Where the limits rule {@code wide} out as a whole: as many parts with its bits as they allow.
   */
  Optional<Tried> withinLimits(Tried narrow, Precision wide, Goal aim) {
    List<NoiseSource> sources = sources(narrow, wide);
    Optional<Tried> best = Optional.empty();
    for (double share = 0.5; share > 0.01; share /= 2) {
      Optional<Tried> mixed =
          promoted(narrow, wide, Promotions.noisiest(sources, share), Double.POSITIVE_INFINITY);
      best = mixed.isPresent() ? mixed : best;
      if (mixed.isEmpty() || aim.isMetBy(mixed.get().figure())) {
        break;
      }
    }
    return best;
  }

  /** The roundings that {@code wide} makes finer. */
  private List<NoiseSource> sources(Tried narrow, Precision wide) {
    Precision own = UniformRecipes.precision(narrow.recipe());
    return sources(narrow, wide.weightBits() > own.weightBits() ? Ranking.ALL : Ranking.ACTIVATIONS)
        .filter(
            source ->
                source.isConstant()
                    ? wide.weightBits() > own.weightBits()
                    : wide.activationBits() > own.activationBits())
        .toList();
  }

  private Optional<Tried> promoted(Tried narrow, Precision wide, Set<String> nodes, double most) {
    return promotions
        .toBits(nodes, RecipeValues.plain(wide).as(Recipe.class))
        .filter(change -> costs.relativeBytes(narrow.candidate().with(change).recipe()) <= most)
        .flatMap(change -> of(narrow, List.of(change)));
  }

  /** {@code narrow} with these promotions. */
  Optional<Tried> of(Tried narrow, List<Change> changes) {
    Optional<Tried> mixed = attempts.trial(narrow.candidate().with(changes), "promote some layers");
    if (mixed.isPresent()) {
      tried.add(mixed.get());
      changes.forEach(one -> attempts.measured(one, narrow.figure(), mixed.get().figure(), false));
    }
    return mixed;
  }

  /**
   * {@code widest} with its noisiest operators in float on the CPU, if that meets the goal. {@code
   * allowed} is the noise that may be left.
   */
  Optional<Tried> onCpu(Tried widest, List<Layer> layers, double allowed, Goal goal) {
    List<NoiseSource> sources = sources(widest, Ranking.ALL).toList();
    double share = Math.min(allowed / noise(widest.trial().worst()), 0.5);
    for (double caution : CAUTION) {
      Change change =
          promotions.toCpu(Promotions.noisiest(sources, caution * share), layers).orElse(null);
      if (change == null) {
        break;
      }
      Optional<Tried> mixed = of(widest, List.of(change));
      if (mixed.isEmpty()) {
        attempts.noteDropped(change.description(), widest.candidate().with(change).recipe());
      }
      if (mixed.isEmpty() || goal.isMetBy(mixed.get().figure())) {
        return mixed;
      }
    }
    return Optional.empty();
  }

  private Stream<NoiseSource> sources(Tried of, Ranking ranking) {
    return attempts.trial(of.candidate(), "rank the layers", ranking).stream()
        .flatMap(one -> one.trial().sources().stream());
  }

  static double noise(double decibels) {
    return Math.pow(10, -Math.clamp(decibels, -200, 200) / 10);
  }
}
