package dev.layerscope.diagnose;

import dev.layerscope.api.Goal;
import java.util.ArrayList;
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
    var faults = new ArrayList<>(inquiry.faults());
    Unexplained.changedModel(study.results()).ifPresent(faults::add);
    inquiry
        .remainder()
        .ifPresent(rest -> faults.add(Unexplained.loss(study, goal, rest, inquiry.faults())));
    return new Diagnosis(
        goal,
        List.copyOf(faults),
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

  public Diagnosis withNote(String note) {
    return new Diagnosis(goal, faults, Stream.concat(notes.stream(), Stream.of(note)).toList());
  }
}
