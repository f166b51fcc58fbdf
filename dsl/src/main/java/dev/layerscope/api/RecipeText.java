package dev.layerscope.api;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.apache.commons.text.StringEscapeUtils;

/** A recipe as the Java expression that makes it. */
final class RecipeText {
  private RecipeText() {}

  static String of(RecipeOptions options) {
    var text =
        new StringBuilder(
            options.precision().replaceAll("(\\d+)a(\\d+)w", "a$1w$2").toUpperCase(Locale.ROOT));
    options.perChannelLinear().ifPresent(_ -> text.append(".perChannelLinear()"));
    options.perChannelConv().ifPresent(each -> text.append(".perChannelConv(" + each + ")"));
    options.observer().ifPresent(observer -> text.append(".observer(" + observer + ")"));
    options.headroom().ifPresent(factor -> text.append(".headroom(" + number(factor) + ")"));
    options.maskLimit().ifPresent(limit -> text.append(".limitMasks(" + number(limit) + ")"));
    text.append(options.fitBiases() ? ".fitBiases()" : "");
    text.append(options.unsignedCodes() ? ".unsignedCodes()" : "");
    var names = new ArrayList<String>();
    List<RecipeOptions.Part> parts = options.parts();
    for (int i = 0; i < parts.size(); i++) {
      names.add(parts.get(i).name());
      if (i + 1 == parts.size() || !opening(parts.get(i + 1)).equals(opening(parts.get(i)))) {
        text.append(call(opening(parts.get(i)), names));
        names.clear();
      }
    }
    return text
        + call(".unquantized(", options.unquantized())
        + call(".onCpu(", options.cpuNodes());
  }

  private static String opening(RecipeOptions.Part part) {
    return (part.isModule() ? ".modules(" : ".atenNodes(") + of(part.options()) + ", ";
  }

  private static String call(String opening, List<String> names) {
    return names.isEmpty()
        ? ""
        : names.stream().map(RecipeText::literal).collect(joining(", ", opening, ")"));
  }

  private static String literal(String text) {
    return '"' + StringEscapeUtils.escapeJava(text) + '"';
  }

  private static String number(double value) {
    return Double.toString(value).replaceAll("\\.0$", "");
  }
}
