package dev.layerscope.kernel;

import java.util.Optional;
import java.util.regex.Pattern;

/** Explains why a cell that is meant to be Python was read as Java. */
final class PythonHint {
  private static final Pattern TEXT_BLOCK = Pattern.compile("(?s)\"\"\".*?\"\"\"");
  private static final Pattern MAGIC = Pattern.compile("(?m)^[ \\t]*(%%?)model\\b");
  private static final Pattern PYTHON =
      Pattern.compile(
          "(?m)^(import [a-z_]\\w*|import [\\w.]+ as \\w+|from [\\w.]+ import .+"
              + "|def \\w+\\(.*|class \\w+(\\(.*\\))?:)[ \\t]*(#.*)?$");

  private PythonHint() {}

  /** For a cell that has not compiled. */
  static Optional<String> of(String cell) {
    String code = TEXT_BLOCK.matcher(cell).replaceAll("");
    var magic = MAGIC.matcher(code);
    if (magic.find()) {
      return Optional.of(
          magic.group(1).equals("%")
              ? "A cell of Python starts with two percent signs, as in: %%model net"
              : "%%model must be the first line of its cell. Move what is above it, comments too, below it or into another cell.");
    }
    return Optional.of(
            "This cell looks like Python, but cells are Java. To write a model in Python, make this the cell's first line: %%model net")
        .filter(_ -> PYTHON.matcher(code).find());
  }
}
