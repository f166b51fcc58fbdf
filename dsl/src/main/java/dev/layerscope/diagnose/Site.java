package dev.layerscope.diagnose;

import static java.util.stream.Collectors.toSet;

import dev.layerscope.compare.Change;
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
 * @param covers the values whose symptoms this site explains, so that no later cause takes them
 */
record Site(
    String value,
    double local,
    boolean certain,
    Supplier<String> evidence,
    Map<String, Change> changes,
    Set<String> covers) {
  static Set<String> covered(List<Site> sites) {
    return sites.stream().flatMap(site -> site.covers().stream()).collect(toSet());
  }
}
