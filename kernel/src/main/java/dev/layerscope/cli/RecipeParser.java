package dev.layerscope.cli;

import com.google.common.base.Enums;
import com.google.common.base.Joiner;
import com.google.common.base.Throwables;
import com.google.common.collect.Lists;
import com.google.common.primitives.Doubles;
import com.google.common.primitives.Ints;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Observer;
import dev.layerscope.api.Recipe;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.commons.text.StringEscapeUtils;

/**
 * Reads a recipe as reports print it, or by ExecuTorch's name for its precision. The text can name
 * the constants and the methods of {@link Recipe}, and nothing else.
 */
final class RecipeParser {
  private static final Pattern TOKEN =
      Pattern.compile("\"(?:[^\"\\\\]++|\\\\.)*+\"|-?\\d[\\d.]*(?:[eE][-+]?\\d+)?(?!\\w)|\\w+|\\S");
  private static final int DEEPEST = 8;
  private static final List<Recipe> PRECISIONS =
      List.of(
          Recipe.A8W8,
          Recipe.A16W8,
          Recipe.A16W16,
          Recipe.A16W4,
          Recipe.A16W2,
          Recipe.A8W4,
          Recipe.FP16,
          Recipe.FP16W8);
  private static final List<Method> METHODS =
      Stream.of(Recipe.class.getMethods())
          .filter(method -> method.getReturnType() == Recipe.class)
          .filter(method -> !Modifier.isStatic(method.getModifiers()))
          .toList();

  private final String text;
  private final Deque<String> tokens;

  private RecipeParser(String text) {
    this.text = text;
    tokens = new ArrayDeque<>(TOKEN.matcher(text).results().map(MatchResult::group).toList());
  }

  static Recipe parse(String text) {
    var parser = new RecipeParser(text);
    Recipe recipe = parser.recipe(0);
    if (!parser.tokens.isEmpty()) {
      throw parser.expected("a dot or the end", parser.next());
    }
    return recipe;
  }

  private Recipe recipe(int depth) {
    Recipe recipe = precision(qualified("Recipe"), depth);
    while (take(".")) {
      recipe = call(recipe, next(), depth);
    }
    return recipe;
  }

  private Recipe precision(String name, int depth) {
    for (Recipe recipe : PRECISIONS) {
      boolean named =
          name.equalsIgnoreCase(recipe.precision()) || name.equalsIgnoreCase(recipe.toString());
      if (named && depth < DEEPEST) {
        return recipe;
      }
    }
    throw expectedOneOf(Lists.transform(PRECISIONS, Recipe::precision), name);
  }

  private Recipe call(Recipe recipe, String name, int depth) {
    List<String> names = METHODS.stream().map(Method::getName).sorted().toList();
    Method method =
        METHODS.stream()
            .filter(one -> one.getName().equals(name))
            .findAny()
            .orElseThrow(() -> expectedOneOf(names, name));
    require("(");
    var arguments = new ArrayList<Object>();
    for (Class<?> type : method.getParameterTypes()) {
      boolean first = arguments.isEmpty();
      arguments.add(type.isArray() ? strings(first) : argument(type, first, depth));
    }
    require(")");
    try {
      return (Recipe) method.invoke(recipe, arguments.toArray());
    } catch (ReflectiveOperationException e) {
      Throwables.throwIfUnchecked(Objects.requireNonNullElse(e.getCause(), e));
      throw new IllegalStateException(e);
    }
  }

  private String[] strings(boolean first) {
    var strings = new ArrayList<String>();
    while (!")".equals(tokens.peek())) {
      strings.add((String) argument(String.class, first && strings.isEmpty(), 0));
    }
    return strings.toArray(String[]::new);
  }

  private Object argument(Class<?> type, boolean first, int depth) {
    if (!first) {
      require(",");
    }
    if (type == Recipe.class) {
      return recipe(depth + 1);
    }
    String token = qualified("Observer");
    if (type == String.class) {
      if (token.length() < 2 || !token.startsWith("\"")) {
        throw expected("a name in double quotes", token);
      }
      return StringEscapeUtils.unescapeJava(token.substring(1, token.length() - 1));
    }
    if (type == Observer.class) {
      return Enums.getIfPresent(Observer.class, token)
          .toJavaUtil()
          .orElseThrow(() -> expectedOneOf(List.of(Observer.values()), token));
    }
    if (type == boolean.class) {
      return Optional.of(token)
          .filter(word -> word.matches("true|false"))
          .map(Boolean::valueOf)
          .orElseThrow(() -> expected("true or false", token));
    }
    return type == int.class
        ? Optional.ofNullable(Ints.tryParse(token))
            .orElseThrow(() -> expected("a whole number", token))
        : Optional.<Object>ofNullable(Doubles.tryParse(token))
            .orElseThrow(() -> expected("a number", token));
  }

  /** The next token, which may have its class's name before it. */
  private String qualified(String type) {
    if (take(type)) {
      require(".");
    }
    return next();
  }

  private String next() {
    return Objects.requireNonNullElse(tokens.poll(), "");
  }

  private boolean take(String token) {
    return token.equals(tokens.peek()) && !next().isEmpty();
  }

  private void require(String token) {
    if (!take(token)) {
      throw expected("'" + token + "'", next());
    }
  }

  private LayerscopeException expectedOneOf(List<?> choices, String found) {
    return expected("one of " + Joiner.on(", ").join(choices), found);
  }

  private LayerscopeException expected(String wanted, String found) {
    return new LayerscopeException(
        "--recipe is '%s'. Where it %s, it takes %s. Write it as reports do, as in 'A16W8.observer(MIN_MAX).limitMasks(64)'."
            .formatted(text, found.isEmpty() ? "ends" : "has '" + found + "'", wanted));
  }
}
