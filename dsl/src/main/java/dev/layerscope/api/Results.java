package dev.layerscope.api;

import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * All that a comparison measured, as plain data.
 *
 * @param ranOn where D comes from
 * @param reference what Q and D are compared with
 * @param samples how many samples are merged
 * @param outputs the model's outputs, in order
 * @param layers one row a layer, in graph order
 * @param checks how far the comparison can be trusted
 * @param task the task metric, if the goal has one
 */
public record Results(
    RanOn ranOn,
    Side reference,
    long samples,
    List<Output> outputs,
    List<Layer> layers,
    Checks checks,
    Optional<TaskScore> task) {
  public Results {
    outputs = List.copyOf(outputs);
    layers = List.copyOf(layers);
  }

  /**
   * The lowest SQNR of any output of any sample: D's, or else Q's. NaN counts as minus infinity.
   */
  public double worstSqnr() {
    return worstSamples().mapToDouble(Results::sqnr).min().orElse(Double.POSITIVE_INFINITY);
  }

  /** The position of the sample that has {@link #worstSqnr}. */
  public int worstSample() {
    return worstSamples()
        .min(Comparator.comparingDouble(Results::sqnr))
        .map(worst -> (int) worst.index())
        .orElse(0);
  }

  private Stream<Deviations.WorstSample> worstSamples() {
    return judged().flatMap(deviations -> deviations.worstSample().stream());
  }

  private static double sqnr(Deviations.WorstSample worst) {
    return Double.isNaN(worst.sqnr()) ? Double.NEGATIVE_INFINITY : worst.sqnr();
  }

  /**
   * The number that the goal is about: the task metric if there is one, or else {@link #worstSqnr}.
   */
  public double figure() {
    return task.map(TaskScore::overall).orElseGet(this::worstSqnr);
  }

  /** The deviations of each float output, and of the layers that stand in for the others. */
  public Stream<Deviations> judged() {
    return outputs.stream().flatMap(this::deviationsOf);
  }

  private Stream<Deviations> deviationsOf(Output output) {
    List<String> names = output.judgedBy();
    return names.isEmpty()
        ? Stream.of(output.deviations())
        : layers.stream().filter(layer -> names.contains(layer.name())).map(Layer::deviations);
  }
}
