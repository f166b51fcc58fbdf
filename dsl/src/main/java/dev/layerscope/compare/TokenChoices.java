package dev.layerscope.compare;

import com.google.common.primitives.Doubles;
import dev.layerscope.graph.Graph;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.TokenSteps;
import dev.layerscope.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.stream.IntStream;

/** Turns the logits of one sample into {@link Tokens.Position}s. */
public final class TokenChoices {
  private TokenChoices() {}

  /** Each side has the logits of every step. {@code device} is empty if there is no D. */
  public static List<Tokens.Position> of(
      Graph graph,
      TokenSteps steps,
      int index,
      Sample sample,
      List<Tensor> reference,
      List<Tensor> quantized,
      List<Tensor> device) {
    int[] text =
        steps.all().stream()
            .flatMapToDouble(
                step -> Arrays.stream(sample.inputs().get(step.input()).read().toArray()))
            .mapToInt(token -> (int) token)
            .toArray();
    var positions = new ArrayList<Tokens.Position>();
    int end = 0;
    for (int i = 0; i < steps.all().size(); i++) {
      TokenSteps.Step step = steps.all().get(i);
      end += step.count();
      for (int row = 0; row < step.scored(); row++) {
        int at = end - step.scored() + row;
        int next = at + 1 < text.length ? text[at + 1] : -1;
        double[] expected = logProbabilities(reference.get(i), row);
        Tokens.Choice own = choice(expected, expected, next);
        positions.add(
            new Tokens.Position(
                index,
                step.number(),
                graph.steps().methodOf(step.logits().name()),
                at,
                text[at],
                margin(expected, own.token()),
                own,
                choice(expected, logProbabilities(quantized.get(i), row), next),
                device.isEmpty()
                    ? Optional.empty()
                    : Optional.of(choice(expected, logProbabilities(device.get(i), row), next))));
      }
    }
    return positions;
  }

  /** The token with the highest logit in a row, or -1 if there is NaN. */
  public static int likeliest(Tensor logits, int row) {
    return highest(logProbabilities(logits, row));
  }

  private static double[] logProbabilities(Tensor logits, int row) {
    var values = new double[Math.toIntExact(logits.shape().getLast())];
    logits.read((long) row * values.length, values, values.length);
    double most = Doubles.max(values);
    double sum = 0;
    for (double value : values) {
      sum += Math.exp(value - most);
    }
    double shift = most + Math.log(sum);
    Arrays.setAll(values, token -> values[token] - shift);
    return values;
  }

  private static int highest(double[] values) {
    return Doubles.indexOf(values, Doubles.max(values));
  }

  private static Tokens.Choice choice(double[] expected, double[] found, int next) {
    double kl = 0;
    for (int token = 0; token < expected.length; token++) {
      double chance = Math.exp(expected[token]);
      kl += chance == 0 ? 0 : chance * (expected[token] - found[token]);
    }
    return new Tokens.Choice(
        highest(found),
        Double.isNaN(kl) ? Double.POSITIVE_INFINITY : Math.max(0, kl),
        next < 0 ? OptionalDouble.empty() : OptionalDouble.of(-found[next]));
  }

  private static double margin(double[] values, int first) {
    OptionalDouble second =
        IntStream.range(0, values.length).filter(i -> i != first).mapToDouble(i -> values[i]).max();
    return first < 0 ? Double.NaN : values[first] - second.orElse(Double.NaN);
  }
}
