package dev.layerscope.repair;

import dev.layerscope.api.Goal;
import dev.layerscope.repair.Attempts.Tried;
import java.util.List;
import java.util.Optional;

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
        .map(first -> withGuardsJudgedAgain(withFixes(first, fixes), whole));
  }

  private Tried withFixes(Tried first, List<Change> fixes) {
    Tried now = first;
    // Guards are sorted last, and the other fixes that most often gain nothing first.
    for (Change fix : fixes.reversed()) {
      if (fix.kind() == Change.Kind.GUARD || !aim.isMetBy(now.figure())) {
        now = withIfBetter(now, fix);
      }
    }
    return now;
  }

  /** When a guard was first tried, the errors that the other fixes mend may have hidden its own. */
  private Tried withGuardsJudgedAgain(Tried found, Candidate whole) {
    Tried now = found;
    for (Change guard : whole.changes(Change.Kind.GUARD)) {
      if (now.candidate().changes().contains(guard) || !aim.isMetBy(now.figure())) {
        now =
            attempts
                .trial(now.candidate().without(guard), "judge a fix again")
                .map(without -> withIfBetter(without, guard))
                .orElse(now);
      }
    }
    return now;
  }

  private Tried withIfBetter(Tried without, Change fix) {
    Candidate candidate = without.candidate().with(fix);
    Tried with = attempts.trial(candidate, "add a fix").orElse(null);
    if (with == null) {
      attempts.noteDropped(fix.description(), candidate.recipe());
      return without;
    }
    boolean isBetter =
        fix.kind() == Change.Kind.GUARD ? with.score() > without.score() : gains(without, with);
    if (!isBetter) {
      return without;
    }
    attempts.measured(fix, without.figure(), with.figure(), false);
    return with;
  }

  /** A fix may bring the tokens much nearer to the goal, and the logits' SQNR hardly at all. */
  private boolean gains(Tried without, Tried with) {
    return with.score() > without.score() + Pruning.WORTHWHILE_DB
        || with.figure() - without.figure() > WORTHWHILE_SHARE * (aim.least() - without.figure());
  }
}
