package dev.layerscope.worker;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.io.Io;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/** A Python function that scores a sample's outputs. {@code file} is empty for a bundled one. */
public record TaskMetric(String file, String name, Optional<UsersCode> code) {
  /** Reads {@code top1} or {@code file.py:function}. */
  public static TaskMetric parse(String text) {
    if (text.equals("top1")) {
      return new TaskMetric("", text, Optional.empty());
    }
    int colon = text.lastIndexOf(':');
    if (colon < 0 || !text.substring(0, colon).toLowerCase(Locale.ROOT).endsWith(".py")) {
      throw new LayerscopeException(
          "'%s' is not a task metric. Give top1, or file.py:function for a function of (reference, actual); or for a language model agreement, kl or perplexity."
              .formatted(text));
    }
    String file = Io.existingFile(text.substring(0, colon), "metric").toString();
    String name = text.substring(colon + 1);
    return new TaskMetric(file, name, Optional.of(UsersCode.importing(List.of(file + ":" + name))));
  }

  /** Whether both name one function, which may have been edited in between. */
  public boolean hasSameName(TaskMetric other) {
    return file.equals(other.file) && name.equals(other.name);
  }
}
