package dev.layerscope.text;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Splitter;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import org.apache.commons.text.similarity.LevenshteinDistance;

/** Names that the user may have meant. */
public final class Suggestions {
  private static final int COUNT = 5;

  private Suggestions() {}

  public static String nearest(String typed, Collection<String> names) {
    var distance = LevenshteinDistance.getDefaultInstance();
    String lowerCase = typed.toLowerCase(Locale.ROOT);
    Function<String, Integer> edits =
        name -> distance.apply(lowerCase, comparable(typed, name).toLowerCase(Locale.ROOT));
    return names.stream()
        .filter(name -> !name.isEmpty())
        .distinct()
        .sorted(Comparator.comparing((String name) -> !name.contains(typed)).thenComparing(edits))
        .limit(COUNT)
        .collect(joining(", "));
  }

  /** As much of the end of a module's path as was typed of it. */
  private static String comparable(String typed, String name) {
    List<String> names = Splitter.on('.').splitToList(name);
    int typedNames = typed.isEmpty() ? 0 : Splitter.on('.').splitToList(typed).size();
    return String.join(".", names.subList(Math.max(0, names.size() - typedNames), names.size()));
  }
}
