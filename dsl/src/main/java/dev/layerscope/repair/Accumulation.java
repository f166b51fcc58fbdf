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
    Tried now = attempts.trial(bare, "try " + bare.recipe().precision()).orElse(null);
    // Guards are sorted last, and the other fixes that most often gain nothing first.
    for (Change fix : fixes.reversed()) {
      boolean isGuard = fix.kind() == Change.Kind.GUARD;
      if (now == null || (!isGuard && aim.isMetBy(now.figure()))) {
        break;
      }
      Optional<Tried> with = attempts.trial(now.candidate().with(fix), "add a fix");
      if (with.isEmpty()) {
        attempts.noteDropped(fix.description(), now.candidate().with(fix).recipe());
      } else if (isGuard ? with.get().score() > now.score() : gains(now, with.get())) {
        attempts.measured(fix, now.figure(), with.get().figure(), false);
        now = with.get();
      }
    }
    return Optional.ofNullable(now);
  }

  /** A fix may bring the tokens much nearer to the goal, and the logits' SQNR hardly at all. */
  private boolean gains(Tried without, Tried with) {
    return with.score() > without.score() + Pruning.WORTHWHILE_DB
        || with.figure() - without.figure() > WORTHWHILE_SHARE * (aim.least() - without.figure());
  }
}
