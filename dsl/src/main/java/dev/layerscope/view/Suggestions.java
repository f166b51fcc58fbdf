package dev.layerscope.view;

import static java.util.stream.Collectors.joining;

import java.util.Collection;
import java.util.Comparator;
import org.apache.commons.text.similarity.LevenshteinDistance;

/** Names that the user may have meant. */
public final class Suggestions {
  private static final int COUNT = 5;

  private Suggestions() {}

  public static String nearest(String typed, Collection<String> names) {
    var distance = LevenshteinDistance.getDefaultInstance();
    return names.stream()
        .filter(name -> !name.isEmpty())
        .distinct()
        .sorted(
            Comparator.comparing((String name) -> !name.contains(typed))
                .thenComparing(name -> distance.apply(typed, name)))
        .limit(COUNT)
        .collect(joining(", "));
  }
}
