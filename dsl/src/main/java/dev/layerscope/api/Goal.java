package dev.layerscope.api;

import java.util.Optional;

/**
 * The accuracy that is wanted.
 *
 * @param least the SQNR in dB at every output of every sample; or the least mean of the metric
 * @param metric a task metric: {@code top1}, {@code accuracy} or {@code file.py:function}; or for a
 *     language model {@code agreement}, {@code kl} or {@code perplexity}. Lower is better in the
 *     last two, so {@code least} is their limit with a minus sign. The same goes for {@code
 *     file.py:-function}.
 */
public record Goal(double least, Optional<String> metric) implements CompareOption {
  public Goal {
    if (!Double.isFinite(least)) {
      throw new LayerscopeException(
          "A goal of " + least + " cannot be met or missed. Give a finite number.");
    }
  }

  /** Whether an SQNR or a score is good enough. NaN never is. */
  public boolean isMetBy(double figure) {
    return figure >= least;
  }

  @Override
  public String toString() {
    boolean isLimit =
        metric.filter(name -> name.matches("kl|perplexity|(?is).*\\.py:-.*")).isPresent();
    String number =
        (isLimit ? "at most " + -least : Double.toString(least)).replaceAll("\\.0$", "");
    // The folders of a metric's file are left out, since reports are shared.
    return metric
        .map(name -> number + " in " + name.substring(name.lastIndexOf('/') + 1).replace(":-", ":"))
        .orElse(number + " dB");
  }
}
