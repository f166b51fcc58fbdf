package dev.layerscope.worker;

import com.google.common.base.Splitter;
import dev.layerscope.api.Goal;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.io.Io;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * A function that scores a model's outputs.
 *
 * @param file the user's Python; empty for a bundled metric
 * @param arguments what it is called with; empty if it was named without any
 * @param wholeSet whether it gets lists with all the samples, and not one sample at a time
 * @param negated whether lower is better, so that its score is its figure with a minus sign
 */
public record TaskMetric(
    String file,
    String name,
    List<Argument> arguments,
    boolean wholeSet,
    boolean negated,
    Optional<UsersCode> code) {
  /** The share of the answers that are the labels. */
  public static final String ACCURACY = "accuracy";

  private static final String NEGATED = ".py:-";
  private static final Pattern FUNCTION =
      Pattern.compile("(?is)(.*\\.py):(-?)([^:(]*?)\\s*(?:\\((.*)\\))?\\s*");

  /** What a metric can be given. */
  public enum Argument {
    REFERENCE,
    OUTPUT,
    LABEL;

    public String word() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  /**
   * Reads {@code top1}, {@code accuracy}, {@code file.py:function} or {@code
   * file.py:function(arguments)}.
   */
  public static TaskMetric parse(String text) {
    if (text.equals("top1") || text.equals(ACCURACY)) {
      List<Argument> arguments =
          text.equals(ACCURACY) ? List.of(Argument.OUTPUT, Argument.LABEL) : List.of();
      return new TaskMetric("", text, arguments, false, false, Optional.empty());
    }
    Matcher parts = FUNCTION.matcher(text);
    if (!parts.matches()) {
      throw new LayerscopeException(
          "'%s' is not a task metric. Give accuracy; top1 for the agreement with float; or a function with what it takes, as in file.py:function(output, label) or file.py:function(reference, output); or for a language model agreement, kl or perplexity."
              .formatted(text));
    }
    String file = Io.existingFile(parts.group(1), "metric").toString();
    List<String> words =
        parts.group(4) == null
            ? List.of()
            : Splitter.on(',').trimResults().splitToList(parts.group(4));
    boolean wholeSet = !words.isEmpty() && words.getFirst().endsWith("s");
    List<Argument> arguments = words.stream().map(word -> argument(word, wholeSet, text)).toList();
    var code = UsersCode.importing(List.of(file + ":" + parts.group(3)));
    return new TaskMetric(
        file, parts.group(3), arguments, wholeSet, !parts.group(2).isEmpty(), Optional.of(code));
  }

  private static Argument argument(String word, boolean plural, String text) {
    return Stream.of(Argument.values())
        .filter(one -> word.equals(one.word() + (plural ? "s" : "")))
        .findAny()
        .orElseThrow(
            () ->
                new LayerscopeException(
                    "Cannot give '%s' to the metric %s. For one sample, choose among output, label and reference. For the whole set, choose among outputs, labels and references."
                        .formatted(word, text)));
  }

  /** The goal that a function's figure is at most {@code most}, if the text names a function. */
  public static Optional<Goal> atMost(double most, String text) {
    Matcher parts = FUNCTION.matcher(text);
    return parts.matches()
        ? Optional.of(
            new Goal(-most, Optional.of(parts.group(1) + ":-" + text.substring(parts.start(3)))))
        : Optional.empty();
  }

  /** The name of the function in a metric's text. */
  public static String nameIn(String text) {
    Matcher parts = FUNCTION.matcher(text);
    return parts.matches() ? parts.group(3) : text;
  }

  /** The figure that users know, for a score in which higher is better. */
  public static double figure(Goal goal, double score) {
    return goal.metric().filter(name -> name.toLowerCase(Locale.ROOT).contains(NEGATED)).isPresent()
        ? 0.0 - score
        : score;
  }

  public boolean isAccuracy() {
    return file.isEmpty() && name.equals(ACCURACY);
  }

  public boolean takesLabels() {
    return arguments.contains(Argument.LABEL);
  }

  /** Whether both name one function and call it alike. It may have been edited in between. */
  public boolean hasSameName(TaskMetric other) {
    return equals(
        new TaskMetric(
            other.file, other.name, other.arguments, other.wholeSet, other.negated, code));
  }
}
