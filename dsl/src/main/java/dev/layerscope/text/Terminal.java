package dev.layerscope.text;

import static java.util.stream.Collectors.joining;

import java.util.List;

/** Text that is safe to print. */
public final class Terminal {
  private Terminal() {}

  /**
   * Joins lines, and replaces control characters, with which a name in a model could steer the
   * terminal.
   */
  public static String join(List<String> lines) {
    return lines.stream()
        .map(line -> line.replaceAll("\\p{Cc}", "?").stripTrailing())
        .collect(joining("\n"));
  }
}
