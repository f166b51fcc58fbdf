package dev.layerscope.diagnose;

import static java.util.stream.Collectors.joining;

import dev.layerscope.api.Blame;
import java.util.List;

/**
 * Whose fault something is, and what to do.
 *
 * @param blame whose fault it is
 * @param advice what to do, in words
 * @param remedies recipes to try, best first
 */
record Fix(Blame blame, String advice, List<Remedy> remedies) {
  /** Advice that ends in the first remedy's DSL, if there is one. */
  static Fix of(Blame blame, String advice, List<Remedy> remedies) {
    return new Fix(
        blame,
        advice
            + remedies.stream()
                .limit(1)
                .map(remedy -> " Try: " + remedy.recipe())
                .collect(joining()),
        remedies);
  }
}
