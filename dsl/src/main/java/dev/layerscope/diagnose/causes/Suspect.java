package dev.layerscope.diagnose.causes;

import static java.util.stream.Collectors.toSet;

import dev.layerscope.whatif.TensorEdit;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;

/**
 * A place that shows the sign of a cause.
 *
 * @param value the value at fault
 * @param local how far the fault takes that value from the reference, in dB
 * @param certain whether it is a finding even if the goal is met
 * @param evidence what was seen, in words and numbers
 * @param changes a what-if with this fault alone; empty if the device's own error stands for it
 * @param covers the values whose symptoms this suspect explains, so that no later cause takes them
 * @param coarse whether the fault is the size of the value's step, and the device's own error there
 *     grows with that step. That error is then part of the fault.
 */
public record Suspect(
    String value,
    double local,
    boolean certain,
    Supplier<String> evidence,
    Map<String, TensorEdit> changes,
    Set<String> covers,
    boolean coarse) {
  public Suspect(
      String value,
      double local,
      boolean certain,
      Supplier<String> evidence,
      Map<String, TensorEdit> changes,
      Set<String> covers) {
    this(value, local, certain, evidence, changes, covers, false);
  }

  public static Set<String> coarseValues(List<Suspect> suspects) {
    return suspects.stream().filter(Suspect::coarse).map(Suspect::value).collect(toSet());
  }

  public static Set<String> covered(List<Suspect> suspects) {
    return suspects.stream().flatMap(suspect -> suspect.covers().stream()).collect(toSet());
  }
}
