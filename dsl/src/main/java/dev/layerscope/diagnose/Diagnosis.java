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
 * @param budget how the noise of the worst output divides, if that was measured
 */
public record Diagnosis(
    Goal goal, List<Fault> faults, List<String> notes, Optional<Budget> budget) {
  /** What a comparison must reach unless it is given another goal. */
  public static final Goal DEFAULT_GOAL = new Goal(20, Optional.empty());

  public Diagnosis(Goal goal, List<Fault> faults, List<String> notes) {
    this(goal, faults, notes, Optional.empty());
  }

  public static Diagnosis of(Case study, Goal goal, Forecaster forecaster) {
    Optional<Fault> random = RandomModel.find(study, goal);
    if (random.isPresent()) {
      return new Diagnosis(goal, List.of(random.get()), List.of());
    }
    var inquiry = new Inquiry(study, goal, Inquiry.ALL);
    Optional<Budget> budget = inquiry.accountForTheRest();
    return new Diagnosis(
        goal,
        inquiry.faults(new RemedyChoice(study, forecaster)),
        Stream.concat(Notes.on(study.results()).stream(), inquiry.notes().stream()).toList(),
        budget);
  }

  /** Only the faults that show a sign at some layer, with no budget and no forecast. */
  public static Diagnosis signs(Case study, Goal goal) {
    return new Diagnosis(
        goal,
        new Inquiry(study, goal, Inquiry.ALL).faults(new RemedyChoice(study, Forecaster.NONE)),
        List.of());
  }

  /** The faults that the encodings show, in a model that has not been lowered. */
  public static List<Fault> early(Case study, Goal goal) {
    return new Inquiry(study, goal, Inquiry.EARLY).faults(new RemedyChoice(study, Forecaster.NONE));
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

    return results.checks().floatSqnr().stream()
        .allMatch(sqnr -> sqnr >= Math.max(DEFAULT_GOAL.least(), leastDecibels(goal)));
  }

  /** The SQNR that a goal asks for. A task metric has none, and the default stands for it. */
  public static double leastDecibels(Goal goal) {
    return (goal.metric().isPresent() ? DEFAULT_GOAL : goal).least();
  }

  public Diagnosis withFirst(Fault fault) {
    return new Diagnosis(
        goal, Stream.concat(Stream.of(fault), faults.stream()).toList(), notes, budget);
  }

  public Diagnosis withNotes(List<String> more) {
    return new Diagnosis(
        goal, faults, Stream.concat(notes.stream(), more.stream()).toList(), budget);
  }
}
