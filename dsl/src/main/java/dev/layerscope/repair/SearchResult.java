package dev.layerscope.repair;

import dev.layerscope.api.Recipe;
import java.util.List;
import java.util.stream.Stream;

/**
 * What a search found.
 *
 * @param recipe the best recipe
 * @param steps the fixes that it has
 * @param curve what more promotions or fewer would give; empty if none was needed
 * @param notes what was tried, what did not compile, and what the limits ruled out
 */
public record SearchResult(
    Recipe recipe, List<AppliedFix> steps, List<CurvePoint> curve, List<String> notes) {
  /** Whether a note only says what else was tried, which matters little once the goal is met. */
  public static boolean isDetail(String note) {
    return note.startsWith("Tried") || note.startsWith("Ruled out");
  }

  public SearchResult with(String note) {
    return new SearchResult(
        recipe, steps, curve, Stream.concat(Stream.of(note), notes.stream()).toList());
  }

  /** The recipe {@code start} in place of this one, for a reason that {@code note} gives. */
  public SearchResult givenUp(Recipe start, String note) {
    return new SearchResult(start, List.of(), List.of(), notes).with(note);
  }
}
