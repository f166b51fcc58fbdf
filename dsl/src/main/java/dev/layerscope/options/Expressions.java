package dev.layerscope.options;

import static java.util.stream.Collectors.joining;

import java.util.stream.Stream;
import org.apache.commons.text.StringEscapeUtils;

/** Prints calls of the DSL as users type them. */
public final class Expressions {
  private Expressions() {}

  static String literal(Object value) {
    return switch (value) {
      case String text -> '"' + StringEscapeUtils.escapeJava(text) + '"';
      case Double number -> Double.toString(number).replaceAll("\\.0$", "");
      case Enum<?> constant -> constant.getDeclaringClass().getSimpleName() + "." + constant.name();
      default -> value.toString();
    };
  }

  public static String call(String name, Object... arguments) {
    return Stream.of(arguments).map(Expressions::literal).collect(joining(", ", name + "(", ")"));
  }
}
