package dev.layerscope.repair;

import dev.layerscope.api.Goal;
import dev.layerscope.repair.Attempts.Tried;
import java.util.List;
import java.util.Optional;
import java.util.function.BiPredicate;

/**
 * Adds a candidate's free fixes one at a time, until it is good enough. For a language model, whose
 * trials take minutes, that needs far fewer of them than {@link Pruning} does.
 */
record Accumulation(Attempts attempts, Goal aim) {
  /** How much of the way to the aim makes a fix worth keeping. */
  private static final double WORTHWHILE_SHARE = 0.1;

  /** Empty if the candidate does not quantize even without its free fixes. */
  Optional<Tried> of(Candidate whole) {
    List<Change> fixes = whole.changes(Change.Kind.FREE, Change.Kind.GUARD);
    Candidate bare = whole;
    for (Change fix : fixes) {
      bare = bare.without(fix);
    }
    return attempts
        .trial(bare, "try " + bare.recipe().precision())
        .map(first -> judgedAgain(withFixes(first, fixes), fixes));
  }

  private Tried withFixes(Tried first, List<Change> fixes) {
    Tried now = first;
    // Guards are sorted last, and the other fixes that most often gain nothing first.
    for (Change fix : fixes.reversed()) {
      if (fix.kind() == Change.Kind.GUARD) {
        now = withIf(now, fix, (without, with) -> with.score() > without.score());
      } else if (!aim.isMetBy(now.figure())) {
        now = withIf(now, fix, this::gains);
      }
    }
    return now;
  }

  /**
   * Errors that later fixes mend may have hidden a fix's worth: rotate() helps 4-bit weights only
   * once they are tuned. So each guard that was kept has a second trial beside the others, and so
   * has each free fix that was dropped, as long as the aim is not met.
   */
  private Tried judgedAgain(Tried found, List<Change> fixes) {
    Tried now = found;
    for (Change fix : fixes) {
      boolean isKept = now.candidate().changes().contains(fix);
      if (fix.kind() == Change.Kind.GUARD ? isKept : !isKept && !aim.isMetBy(now.figure())) {
        now =
            attempts
                .trial(now.candidate().without(fix), "judge a fix again")
                .map(without -> withIf(without, fix, Accumulation::divergesLess))
                .orElse(now);
      }
    }
    return now;
  }

  private Tried withIf(Tried without, Change fix, BiPredicate<Tried, Tried> isBetter) {
    Candidate candidate = without.candidate().with(fix);
    Tried with = attempts.trial(candidate, "add a fix").orElse(null);
    if (with == null) {
      attempts.noteDropped(fix.description(), candidate.recipe());
    } else if (isBetter.test(without, with)) {
      attempts.measured(fix, without.figure(), with.figure(), false);
      return with;
    }
    return without;
  }

  /** Between recipes that are near each other, the other figures differ mostly by chance. */
  private static boolean divergesLess(Tried without, Tried with) {
    return Double.compare(with.trial().kl().orElseThrow(), without.trial().kl().orElseThrow()) < 0;
  }

  /** A fix may bring the tokens much nearer to the goal, and the logits' SQNR hardly at all. */
  private boolean gains(Tried without, Tried with) {
    return with.score() > without.score() + Pruning.WORTHWHILE_DB
        || with.figure() - without.figure() > WORTHWHILE_SHARE * (aim.least() - without.figure());
  }
}
