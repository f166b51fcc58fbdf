package dev.layerscope.kernel;

import com.google.common.base.CharMatcher;
import com.google.common.base.Splitter;
import com.google.common.base.Strings;
import dev.layerscope.api.LayerscopeException;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.lang.model.SourceVersion;

/**
 * A cell of Python that starts with {@code %%model NAME FACTORY}. It becomes the file {@code
 * NAME.py}, and the variable {@code NAME} holds its model.
 */
record ModelCell(String name, String factory, String source) {
  private static final Pattern FIRST_LINE =
      Pattern.compile("\\A(\\s*)%%model(?:[ \\t]+(.*))?(?=\\R|\\z)");

  static boolean isOne(String code) {
    return FIRST_LINE.matcher(code).find();
  }

  static Optional<ModelCell> parse(String code) {
    Matcher line = FIRST_LINE.matcher(code);
    if (!line.find()) {
      return Optional.empty();
    }
    List<String> words =
        Splitter.on(CharMatcher.whitespace())
            .omitEmptyStrings()
            .splitToList(Strings.nullToEmpty(line.group(2)));
    String name = (words.isEmpty() ? "net" : words.getFirst()).replaceFirst("\\.py$", "");
    String factory = words.size() < 2 ? "build" : words.get(1);
    if (words.size() > 2
        || !name.matches("\\w+")
        || !SourceVersion.isName(name)
        || !factory.matches("\\w+")) {
      throw new LayerscopeException(
          "Cannot read '%s'. Write %%%%model, then a name for the variable and that of the function which returns (module, samples), as in: %%%%model net build"
              .formatted(line.group().strip()));
    }
    // The first line becomes a comment, so that the file's lines have the cell's numbers.
    String source = "# %%model" + line.group(1) + code.substring(line.end()) + "\n";
    return Optional.of(new ModelCell(name, factory, source));
  }

  String file() {
    return name + ".py";
  }

  /** Whether a line that imports something names this module. */
  boolean imports(String module) {
    return source.lines().anyMatch(line -> hasWord(line, "import") && hasWord(line, module));
  }

  private static boolean hasWord(String text, String word) {
    return Pattern.compile("\\b" + Pattern.quote(word) + "\\b").matcher(text).find();
  }

  /** Whether the cell may define the function that gives a model. If not, it gets no variable. */
  boolean hasFactory() {
    return hasWord(source, factory) || source.contains("import *");
  }

  /** The Java that defines the cell's variable. */
  String declaration() {
    return "var %s = dev.layerscope.Layerscope.model(\"%s:%s\");".formatted(name, file(), factory);
  }

  String summary() {
    return hasFactory()
        ? "%s is model(\"%s:%s\"). Its code runs when a result needs it."
            .formatted(name, file(), factory)
        : "Other %%%%model cells can import %s. To be a model itself, it needs a function %s() that returns (module, samples)."
            .formatted(name, factory);
  }
}
