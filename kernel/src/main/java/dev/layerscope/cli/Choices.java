package dev.layerscope.cli;

import dev.layerscope.Layerscope;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Soc;
import dev.layerscope.api.Target;
import java.util.Locale;
import java.util.Map;
import java.util.TreeSet;
import java.util.function.Supplier;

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

  /** The target that {@code --target} names, on a chip. */
  static Target target(String name, Soc soc) {
    Map<String, Supplier<Target>> targets =
        Map.of(
            "htp", () -> Layerscope.htp(soc),
            "lpai", () -> Layerscope.lpai(soc),
            "lpai-rehearsal", () -> Layerscope.lpai(soc).rehearsal());
    return choose("--target", name, targets).get();
  }
}
