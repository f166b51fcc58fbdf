package dev.layerscope.repair;

import dev.layerscope.api.Goal;
import dev.layerscope.api.Recipe;
import dev.layerscope.repair.Attempts.Tried;
import java.util.Optional;

/** Takes out of a candidate each change that gains nothing on the held-out samples. */
record Pruning(Attempts attempts, Costs costs, Goal goal) {
  // Other roundings alone move a figure by about this much.
  static final double WORTHWHILE_DB = 0.5;
  private static final double UNCHANGED_DB = 0.05;

  Tried of(Tried whole) {
    Tried now = whole;
    for (Change change : whole.candidate().changes(Change.Kind.FREE, Change.Kind.GUARD)) {
      Candidate fewer = now.candidate().without(change);
      if (enlarges(fewer, now.recipe())) {
        continue;
      }
      Optional<Tried> without = attempts.trial(fewer, "leave a fix out");
      if (without.isPresent() && isAsGood(without.get(), now, whole, change)) {
        now = without.get();
      } else if (without.isPresent()) {
        attempts.measured(change, without.get().figure(), now.figure(), false);
        now = change.equals(FreeFixes.TUNED_RANGES) ? withMinMax(now, without.get()) : now;
      }
    }
    return now;
  }

  /** Whether the program would be larger than it is, and than it was at the start. */
  private boolean enlarges(Candidate fewer, Recipe now) {
    long allowed = Math.max(costs.constantBytes(now), costs.constantBytes(fewer.start()));
    return costs.constantBytes(fewer.recipe()) > allowed;
  }

  /** Small losses must not add up, so they are counted from {@code whole}. */
  private boolean isAsGood(Tried without, Tried with, Tried whole, Change change) {
    if (goal.isMetBy(with.figure()) && !goal.isMetBy(without.figure())) {
      return false;
    }
    double loss = with.score() - without.score();
    if (change.kind() == Change.Kind.GUARD) {
      // At 16 bits, a guard that costs a little is worth it for the samples yet to come.
      boolean costsALittle = !isNarrow(with) && loss < -UNCHANGED_DB && loss > -WORTHWHILE_DB;
      return loss < UNCHANGED_DB && !costsALittle;
    }
    boolean addsUp = whole.score() - without.score() > 2 * WORTHWHILE_DB;
    return loss < (addsUp ? WORTHWHILE_DB / 2 : WORTHWHILE_DB);
  }

  /** At 8 bits there is no room for values yet to come, and ExecuTorch's own observer may do. */
  private Tried withMinMax(Tried tuned, Tried without) {
    Optional<Tried> plain =
        Optional.of(without.candidate().with(FreeFixes.MIN_MAX))
            .filter(_ -> isNarrow(tuned))
            .flatMap(candidate -> attempts.trial(candidate, "try min-max ranges"))
            .filter(one -> one.score() > tuned.score() - UNCHANGED_DB)
            .filter(one -> goal.isMetBy(one.figure()) || !goal.isMetBy(tuned.figure()));
    plain.ifPresent(
        one -> attempts.measured(FreeFixes.MIN_MAX, without.figure(), one.figure(), false));
    return plain.orElse(tuned);
  }

  private static boolean isNarrow(Tried tried) {
    return UniformRecipes.precision(tried.recipe()).activationBits() == 8;
  }
}
