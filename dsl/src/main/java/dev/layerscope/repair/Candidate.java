package dev.layerscope.repair;

import dev.layerscope.api.Recipe;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** The recipe that a repair starts from, with some changes. */
record Candidate(Recipe start, List<Change> changes) {
  Recipe recipe() {
    Recipe recipe = start;
    for (Change change : changes) {
      recipe = change.edit().apply(recipe);
    }
    return recipe;
  }

  /** With more changes. One that is needed or for the CPU comes after all that it was found on. */
  Candidate with(List<Change> more) {
    Comparator<Change> order =
        Comparator.comparing(
            one -> one.kind() == Change.Kind.CPU ? Change.Kind.NEEDED : one.kind());
    return new Candidate(
        start, Stream.concat(changes.stream(), more.stream()).sorted(order).toList());
  }

  Candidate with(Change change) {
    return with(List.of(change));
  }

  Candidate without(Change change) {
    return new Candidate(start, changes.stream().filter(one -> !one.equals(change)).toList());
  }

  List<Change> changes(Change.Kind... kinds) {
    return changes.stream().filter(one -> List.of(kinds).contains(one.kind())).toList();
  }
}
