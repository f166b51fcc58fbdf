package dev.layerscope.diagnose;

import dev.layerscope.api.Blame;
import dev.layerscope.api.Goal;
import dev.layerscope.api.Results;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * What a comparison's figures amount to.
 *
 * @param goal what they were held against
 * @param faults what is wrong, costliest first
 * @param notes what else is worth knowing
 */
public record Diagnosis(Goal goal, List<Fault> faults, List<String> notes) {
  /** What a comparison must reach unless it is given another goal. */
  public static final Goal DEFAULT_GOAL = new Goal(20, Optional.empty());

  public static Diagnosis of(Case study, Goal goal) {
    var inquiry = new Inquiry(study, goal, Inquiry.ALL);
    inquiry.addUnexplained();
    return new Diagnosis(
        goal,
        inquiry.faults(),
        Stream.concat(Notes.on(study.results()).stream(), inquiry.notes().stream()).toList());
  }

  /** The faults that the encodings show, in a model that has not been lowered. */
  public static List<Fault> early(Case study, Goal goal) {
    return new Inquiry(study, goal, Inquiry.EARLY).faults();
  }

  /** Whether a fault's remedy changes what only a new lowering shows, so that no what-if has it. */
  public static boolean needsLowering(Fault fault) {
    return fault.certain() || fault.cause().equals(MaskConstant.ID);
  }

  /** Whether one operator, run alone, can show a fault. */
  public static boolean isOneOperators(Fault fault) {
    return fault.blame() == Blame.BACKEND && !fault.cause().equals(StaleState.ID);
  }

  /** Whether F is near enough to the PyTorch model for a goal against F to mean anything. */
  public static boolean isFaithful(Results results, Goal goal) {
    double least = Math.max(DEFAULT_GOAL.least(), goal.metric().isPresent() ? 0 : goal.least());
    return results.checks().floatSqnr().stream().allMatch(sqnr -> sqnr >= least);
  }

  public Diagnosis withNotes(List<String> more) {
    return new Diagnosis(goal, faults, Stream.concat(notes.stream(), more.stream()).toList());
  }
}
