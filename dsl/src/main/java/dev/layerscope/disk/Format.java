package dev.layerscope.disk;

import com.google.common.collect.ImmutableSet;
import com.google.common.io.MoreFiles;
import java.nio.file.Path;
import java.util.Locale;

/** What a user can have written to a file. */
public enum Format {
  JSON("the report as JSON", "json"),
  CSV("the table as CSV", "csv"),
  HTML("the page", "html"),
  SVG("the graph's picture", "svg"),
  BUNDLE("a bundle", "scope"),
  NOTEBOOK("a notebook", "ipynb"),
  TENSOR("a tensor", "npy"),
  PTE("a program", "pte"),
  CONTEXT("a context binary", "bin"),
  /** A Python script, and the model and the arrays that go beside it. */
  SCRIPT("a script's file", "py", "pt2", "npz");

  private final String description;
  private final ImmutableSet<String> endings;

  Format(String description, String... endings) {
    this.description = description;
    this.endings = ImmutableSet.copyOf(endings);
  }

  String description() {
    return description;
  }

  /** Whether the name of {@code file} ends as those of this format do. */
  boolean isUsualFor(Path file) {
    return endings.contains(ending(file));
  }

  static String ending(Path file) {
    return MoreFiles.getFileExtension(file).toLowerCase(Locale.ROOT);
  }
}
