package dev.layerscope.compare;

import dev.layerscope.api.Goal;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.TaskScore;
import dev.layerscope.text.Numbers;
import java.util.Locale;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * The figures of a language model that a goal can be about. A higher score is always the better, so
 * those of KL and of perplexity are the figures with a minus sign.
 */
public enum TokenMetric {
  /** The share of the positions at which the likeliest token is the reference's. */
  AGREEMENT,
  /** The mean divergence. */
  KL,
  /** The perplexity over that of the reference. */
  PERPLEXITY;

  /** What a language model must reach unless it is given another goal. */
  public static final Goal DEFAULT_GOAL = new Goal(0.9, Optional.of("agreement"));

  // A goal that allows no loss at all would otherwise make every rounding a cause.
  private static final double MOST_EXCESS_DB = 20;

  public static Optional<TokenMetric> of(Goal goal) {
    return goal.metric().flatMap(TokenMetric::named);
  }

  public static Optional<TokenMetric> named(String name) {
    return Stream.of(values()).filter(one -> one.name().equalsIgnoreCase(name)).findAny();
  }

  /** The goal that a figure is at most {@code most}. */
  public static Goal atMost(double most, String name) {
    TokenMetric metric =
        named(name)
            .filter(one -> one != AGREEMENT)
            .orElseThrow(
                () ->
                    new LayerscopeException(
                        "'%s' is no figure that should be low. Give kl, perplexity or file.py:function, or use atLeast(...)."
                            .formatted(name)));
    var goal = new Goal(-most, Optional.of(metric.name().toLowerCase(Locale.ROOT)));
    metric.requirePossible(goal);
    return goal;
  }

  /** Refuses a goal that no model can meet, or that every model does. */
  public void requirePossible(Goal goal) {
    double least = goal.least();
    String advice =
        switch (this) {
          case AGREEMENT ->
              least > 0 && least <= 1
                  ? ""
                  : "a share of the tokens, as in atLeast(0.9, \"agreement\")";
          case KL -> least < 0 ? "" : "a limit above 0, as in atMost(0.02, \"kl\")";
          case PERPLEXITY ->
              least <= -1
                  ? ""
                  : "a limit on its ratio to float, as in atMost(1.03, \"perplexity\")";
        };
    if (!advice.isEmpty()) {
      throw new LayerscopeException(
          "%s is no goal for %s. Give %s."
              .formatted(Numbers.brief(Math.abs(least)), goal.metric().orElseThrow(), advice));
    }
  }

  public TaskScore score(Tokens tokens) {
    return new TaskScore(
        score(tokens, Tokens.Position::quantized),
        tokens.hasDevice()
            ? OptionalDouble.of(score(tokens, Tokens.Position::overall))
            : OptionalDouble.empty());
  }

  private double score(Tokens tokens, Function<Tokens.Position, Tokens.Choice> side) {
    double score =
        switch (this) {
          case AGREEMENT -> tokens.agreement(side);
          case KL -> -tokens.kl(side);
          case PERPLEXITY ->
              -tokens.perplexity(side) / tokens.perplexity(Tokens.Position::reference);
        };
    return Double.isNaN(score) ? Double.NEGATIVE_INFINITY : score;
  }

  /** The figure that a score stands for. */
  public double figure(double score) {
    return this == AGREEMENT ? score : -score;
  }

  /** A score's figure, with its unit. */
  public String format(double score) {
    return switch (this) {
      case AGREEMENT -> Numbers.fixed(100 * score, 1) + "%";
      case KL -> Numbers.brief(-score);
      case PERPLEXITY -> Numbers.brief(-score) + " times float";
    };
  }

  /** Its name above a column of figures. */
  public String heading() {
    return switch (this) {
      case AGREEMENT -> "agreement";
      case KL -> "KL";
      case PERPLEXITY -> "perplexity over float";
    };
  }

  /** Its name in a sentence. */
  public String noun() {
    return switch (this) {
      case AGREEMENT -> "agreement of the tokens";
      case KL -> "KL divergence";
      case PERPLEXITY -> "perplexity";
    };
  }

  /**
   * About how many decibels of noise must go for a score to reach the goal. Tokens flip in
   * proportion to the noise's amplitude, while KL and the logarithm of the perplexity follow its
   * power.
   */
  public double excessDb(double score, Goal goal) {
    double excess =
        switch (this) {
          case AGREEMENT -> 20 * Math.log10((1 - score) / (1 - goal.least()));
          case KL -> 10 * Math.log10(score / goal.least());
          case PERPLEXITY -> 10 * Math.log10(Math.log(-score) / Math.log(-goal.least()));
        };
    return goal.isMetBy(score) ? 0 : Math.min(excess, MOST_EXCESS_DB);
  }

  /** A goal that leaves only this share of the loss that {@code goal} allows. */
  public Goal stricter(Goal goal, double share) {
    double perfect = this == AGREEMENT ? 1 : this == KL ? 0 : -1;
    return new Goal(perfect + share * (goal.least() - perfect), goal.metric());
  }
}
