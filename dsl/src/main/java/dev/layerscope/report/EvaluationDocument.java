package dev.layerscope.report;

import com.google.common.collect.ImmutableList;
import dev.layerscope.api.Estimate;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.RanOn;
import dev.layerscope.api.Side;
import dev.layerscope.finding.Diagnosis;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.Stream;

/**
 * All that the views show of an evaluation. {@code rows} has the samples in their order, and {@code
 * onCalibration} counts those that calibration has seen.
 */
public record EvaluationDocument(
    String title,
    RanOn ranOn,
    List<Row> rows,
    List<Score> scores,
    List<String> notes,
    long onCalibration) {
  public static final ImmutableList<Side> SIDES =
      ImmutableList.of(Side.FLOAT, Side.QUANTIZED, Side.DEVICE);
  public static final String AGREEMENT = "agreement";

  /** As many samples as are compared layer by layer, of an evaluation's worst. */
  public static final int COMPARED = 8;

  /**
   * One sample, with its file if it comes from a folder, and the SQNR of its worst float output in
   * Q and in D.
   */
  public record Row(
      int sample,
      String digest,
      String origin,
      double quantizedDb,
      double deviceDb,
      Optional<Answer> answer) {
    public Row with(Optional<Answer> other) {
      return new Row(sample, digest, origin, quantizedDb, deviceDb, other);
    }

    /** Whether D gives another answer than F; or, without answers, misses the default goal. */
    public boolean hasChanged() {
      return answer.map(own -> own.changed() > 0).orElse(deviceDb < Diagnosis.DEFAULT_GOAL.least());
    }
  }

  /**
   * One of a sample's answers, as its label and each side have it.
   *
   * @param changed how many of the sample's answers differ between F and D
   * @param gain how many more of them are right in D than in F
   */
  public record Answer(
      OptionalLong label, long reference, long quantized, long device, int changed, int gain) {}

  /**
   * A metric on each side that it has a figure for.
   *
   * @param isShare whether it is the built-in accuracy or agreement, which read best as percentages
   * @param change D's figure less F's, on the same samples
   */
  public record Score(
      String name, boolean isShare, Map<Side, Estimate> sides, Optional<Estimate> change) {
    public Estimate of(Side side) {
      Estimate found = sides.get(side);
      if (found == null) {
        throw new LayerscopeException(
            "There is no %s for %s. Ask for one of %s.".formatted(name, side, sides.keySet()));
      }
      return found;
    }
  }

  /** What the samples cannot show, and then the notes. */
  public List<String> caveats() {
    return Stream.concat(
            new Coverage(onCalibration, List.of()).caveats(rows.size(), true).stream(),
            notes.stream())
        .toList();
  }

  public Optional<Score> find(String name) {
    return scores.stream().filter(score -> score.name().equals(name)).findFirst();
  }

  /**
   * Changed samples first. Among them, those that lose right answers lead, and then the lowest
   * SQNR.
   */
  public List<Row> worstFirst() {
    return rows.stream()
        .sorted(
            Comparator.comparing((Row row) -> !row.hasChanged())
                .thenComparingInt(row -> row.answer().map(Answer::gain).orElse(0))
                .thenComparingDouble(Row::deviceDb))
        .toList();
  }

  public List<Row> changed() {
    return worstFirst().stream().filter(Row::hasChanged).toList();
  }
}
