package dev.layerscope.api;

import static java.util.stream.Collectors.joining;

import java.util.stream.Stream;
import org.apache.commons.text.StringEscapeUtils;

/** The arguments of the DSL's calls: as they print, and as they must be. */
final class Expressions {
  private Expressions() {}

  static String literal(Object value) {
    return switch (value) {
      case String text -> '"' + StringEscapeUtils.escapeJava(text) + '"';
      case Double number -> Double.toString(number).replaceAll("\\.0$", "");
      case Enum<?> constant -> constant.getDeclaringClass().getSimpleName() + "." + constant.name();
      default -> value.toString();
    };
  }

  static String call(String name, Object... arguments) {
    return Stream.of(arguments).map(Expressions::literal).collect(joining(", ", name + "(", ")"));
  }

  /** Requires the form {@code file.py:name}. */
  static String python(String reference) {
    if (!reference.matches("(?is).+\\.py:[^:/]+")) {
      throw new LayerscopeException(
          "'" + reference + "' names nothing in a Python file. Give file.py:name.");
    }
    return reference;
  }
}
