package dev.layerscope.graph;

import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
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

  /** The chosen paths, with a pattern for those that are chosen in every block of {@code all}. */
  public static List<String> shorten(List<String> chosen, Collection<String> all) {
    var shortened = new LinkedHashSet<String>();
    for (String path : chosen) {
      String pattern = path.replaceAll("(?<=^|\\.)\\d+(?=\\.|$)", "*");
      List<String> meant = all.stream().filter(other -> matches(pattern, other)).toList();
      shortened.add(meant.size() > 1 && chosen.containsAll(meant) ? pattern : path);
    }
    return List.copyOf(shortened);
  }
}
