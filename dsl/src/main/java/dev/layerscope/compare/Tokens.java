package dev.layerscope.compare;

import dev.layerscope.io.Json;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;
import java.util.stream.DoubleStream;

/**
 * The tokens that a language model picks on each side. Every side is given the text's own tokens,
 * so one slip does not hide the rest. Bundles store this record.
 *
 * @param texts the text of each token here, if the model has its tokenizer
 * @param excerpt the part of the text whose layers were compared, unless all of it was
 * @param stream how the residual stream deviates at each position, in the worst sample
 */
public record Tokens(
    List<Position> positions,
    Map<Integer, String> texts,
    Optional<Excerpt> excerpt,
    Optional<ByPosition> stream) {

  /**
   * What follows one token of a sample.
   *
   * @param margin how far the reference's highest logit is above its second
   */
  public record Position(
      int sample,
      int step,
      String method,
      int position,
      int given,
      double margin,
      Choice reference,
      Choice quantized,
      Optional<Choice> device) {
    /** D's choice, or Q's where there is no D. */
    public Choice overall() {
      return device.orElse(quantized);
    }

    public boolean agrees() {
      return overall().token() == reference.token();
    }
  }

  /**
   * The token that a side finds likeliest, or -1 if its logits have NaN.
   *
   * @param kl the Kullback-Leibler divergence of its probabilities from the reference's, in nats
   * @param loss the negative logarithm of its probability for the text's next token, if there is
   *     one
   */
  public record Choice(int token, double kl, OptionalDouble loss) {}

  /** Some steps of one sample. */
  public record Excerpt(int sample, List<Integer> steps) {}

  /** For each of the positions, the SQNR of each of the layers. */
  public record ByPosition(
      int sample, List<String> layers, List<Integer> positions, List<List<Double>> sqnrs) {}

  public Tokens(List<Position> positions) {
    this(positions, Map.of(), Optional.empty(), Optional.empty());
  }

  public boolean hasDevice() {
    return positions.getFirst().device().isPresent();
  }

  public double agreement(Function<Position, Choice> side) {
    return mean(one -> side.apply(one).token() == one.reference().token() ? 1 : 0);
  }

  public double kl(Function<Position, Choice> side) {
    return mean(one -> side.apply(one).kl());
  }

  /** NaN if no token has one after it. */
  public double perplexity(Function<Position, Choice> side) {
    DoubleStream losses =
        positions.stream().flatMapToDouble(one -> side.apply(one).loss().stream());
    return Math.exp(losses.average().orElse(Double.NaN));
  }

  private double mean(ToDoubleFunction<Position> figure) {
    return positions.stream().mapToDouble(figure).average().orElseThrow();
  }

  public Optional<Position> firstDifference() {
    return positions.stream().filter(one -> !one.agrees()).findFirst();
  }

  /** The sample with the largest divergence in all. */
  public int worstSample() {
    var sums = new TreeMap<Integer, Double>();
    positions.forEach(one -> sums.merge(one.sample(), one.overall().kl(), Double::sum));
    return Collections.max(sums.entrySet(), Map.Entry.comparingByValue()).getKey();
  }

  /** A token as its text in quotes, or else as its number. */
  public String show(int token) {
    String text = texts.get(token);
    return text != null ? Json.tree(text).toString() : token < 0 ? "NaN" : String.valueOf(token);
  }
}
