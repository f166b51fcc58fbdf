package dev.layerscope.device;

import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Commands for a shell, such as a device's. */
public final class Shell {
  private static final Pattern PLAIN = Pattern.compile("[\\w@%+:,./-]+");

  private Shell() {}

  /** A word that the shell takes as it is. */
  static String quote(String word) {
    return PLAIN.matcher(word).matches() ? word : "'" + word.replace("'", "'\\''") + "'";
  }

  public static String words(List<String> words) {
    return words.stream().map(Shell::quote).collect(joining(" "));
  }

  /** A script of ours, with a quoted word for each {@code %s}. */
  @SuppressWarnings("AnnotateFormatMethod") // the words are quoted first
  static String script(String template, Object... words) {
    return template.formatted(Stream.of(words).map(word -> quote(word.toString())).toArray());
  }
}
