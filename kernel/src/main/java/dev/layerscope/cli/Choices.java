package dev.layerscope.cli;

import dev.layerscope.api.LayerscopeException;
import java.util.Locale;
import java.util.Map;
import java.util.TreeSet;

/** Options that take one of a few words. */
final class Choices {
  private Choices() {}

  static <T> T choose(String option, String given, Map<String, T> choices) {
    T chosen = choices.get(given.toLowerCase(Locale.ROOT));
    if (chosen == null) {
      throw new LayerscopeException(
          "%s is '%s'. It takes one of %s."
              .formatted(option, given, String.join(", ", new TreeSet<>(choices.keySet()))));
    }
    return chosen;
  }
}
