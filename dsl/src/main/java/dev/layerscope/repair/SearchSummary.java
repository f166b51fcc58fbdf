package dev.layerscope.repair;

import static java.util.stream.Collectors.joining;

import dev.layerscope.api.Recipe;
import dev.layerscope.repair.Attempts.Tried;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Turns what a search has tried into its result. */
final class SearchSummary {
  private final Attempts attempts;
  private final Costs costs;
  private final Map<String, Double> figures = new LinkedHashMap<>();

  SearchSummary(Attempts attempts, Costs costs) {
    this.attempts = attempts;
    this.costs = costs;
  }

  /** Adds a recipe, by a short name, to those that the notes list. */
  void tried(String name, double figure) {
    figures.put(name, figure);
  }

  SearchResult unchanged(Recipe start) {
    return new SearchResult(start, List.of(), List.of(), notes());
  }

  /** The curve has {@code others}, and {@code chosen} in place of any of the same cost. */
  SearchResult of(Tried chosen, double figure, Stream<Tried> others) {
    var byCost = new LinkedHashMap<Double, CurvePoint>();
    Stream.concat(
            others.map(one -> point(one, one.figure(), false)),
            Stream.of(point(chosen, figure, true)))
        .forEach(point -> byCost.put(point.cost(), point));
    List<CurvePoint> curve =
        byCost.values().stream().sorted(Comparator.comparingDouble(CurvePoint::cost)).toList();
    List<AppliedFix> fixes = attempts.fixes(chosen.candidate(), figure);
    return new SearchResult(chosen.recipe(), fixes, curve.size() < 2 ? List.of() : curve, notes());
  }

  private CurvePoint point(Tried tried, double figure, boolean chosen) {
    Recipe recipe = tried.recipe();
    return new CurvePoint(costs.promotions(recipe), costs.relativeBytes(recipe), figure, chosen);
  }

  private List<String> notes() {
    var notes = new ArrayList<>(attempts.notes());
    if (!figures.isEmpty()) {
      notes.addFirst(
          figures.entrySet().stream()
              .map(one -> one.getKey() + ", " + attempts.format(one.getValue()))
              .collect(joining("; ", "Tried on held-out calibration samples: ", ".")));
    }
    return notes;
  }
}
