package dev.layerscope.graph;

import java.util.regex.Pattern;

/** Patterns of module paths, in which {@code *} stands for one name. */
public final class ModulePaths {
  private ModulePaths() {}

  /** Whether {@code path} is a module that the pattern names, or lies in one. */
  static boolean matches(String pattern, String path) {
    if (!pattern.contains("*")) {
      return path.startsWith(pattern)
          && (path.length() == pattern.length() || path.charAt(pattern.length()) == '.');
    }
    return path.matches(Pattern.quote(pattern).replace("*", "\\E[^.]+\\Q") + "(\\..*)?");
  }

  /** The pattern for a module and for the same one in every other numbered block. */
  public static String inAnyBlock(String path) {
    return path.replaceAll("(?<=\\.)\\d+(?=\\.|$)", "*");
  }
}
