package dev.layerscope.report;

import dev.layerscope.api.Estimate;
import dev.layerscope.api.Goal;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Side;
import dev.layerscope.api.Target;
import dev.layerscope.compare.TokenMetric;
import dev.layerscope.finding.Budget;
import dev.layerscope.finding.Diagnosis;
import dev.layerscope.finding.FindingData;
import dev.layerscope.worker.TaskMetric;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** All that the views show of a sweep. {@code goal} is the one that the user gave. */
public record SweepDocument(
    String model, int samples, long onCalibration, Optional<Goal> goal, List<Row> rows) {
  /** The bytes of the program as it ships, and those of the activations of one inference. */
  public record Size(long bytes, long activationBytes, long partitions) {
    public long cost() {
      return bytes + activationBytes;
    }
  }

  /** A recipe on a target. It has either a report or a failure. */
  public record Row(
      Recipe recipe,
      Target target,
      Optional<Size> size,
      Optional<EvaluationDocument> evaluation,
      Optional<Document> report,
      Optional<String> failure) {
    /** D's figure in a metric of the evaluation. */
    public Optional<Estimate> score(String metric) {
      return evaluation.flatMap(own -> own.find(metric)).map(score -> score.of(Side.DEVICE));
    }

    /** The share of the answers, or of the tokens, that are those of F. */
    public Optional<Double> agreement() {
      return evaluation
          .flatMap(own -> own.find(EvaluationDocument.AGREEMENT))
          .filter(EvaluationDocument.Score::isShare)
          .map(score -> score.of(Side.DEVICE).value())
          .or(
              () ->
                  report
                      .flatMap(Document::tokens)
                      .map(tokens -> TokenMetric.AGREEMENT.score(tokens).overall()))
          .or(() -> report.flatMap(Document::coverage).flatMap(Coverage::agreement));
    }

    /**
     * The cause of the first finding or, without one, the cause with the largest share of the
     * noise.
     */
    public Optional<String> topCause() {
      return report.flatMap(
          own ->
              own.findings().stream()
                  .map(FindingData::cause)
                  .findFirst()
                  .or(
                      () ->
                          own.diagnosis()
                              .budget()
                              .flatMap(
                                  budget ->
                                      budget.causes().stream()
                                          .map(Budget.Share::name)
                                          .findFirst())));
    }
  }

  /**
   * The metric of the evaluations that the rows are ranked by: the goal's, or else the accuracy.
   */
  public Optional<String> metric() {
    Optional<String> named = goal.flatMap(Goal::metric).map(TaskMetric::nameIn);
    return named
        .or(() -> Optional.of(TaskMetric.ACCURACY))
        .filter(name -> rows.stream().anyMatch(row -> row.score(name).isPresent()));
  }

  /** What a row is ranked by, as users read it. NaN if the row has failed. */
  public double figure(Row row) {
    return row.report()
        .map(
            report ->
                metric()
                    .flatMap(row::score)
                    .map(Estimate::value)
                    .or(
                        () ->
                            TokenMetric.of(report.goal())
                                .map(own -> own.figure(report.results().figure())))
                    .orElse(report.results().worstSqnr()))
        .orElse(Double.NaN);
  }

  /** The name of {@link #figure}. */
  public String figureName() {
    return metric().or(() -> ofTokens().map(TokenMetric::heading)).orElse("worst dB");
  }

  private Optional<TokenMetric> ofTokens() {
    return rows.stream()
        .flatMap(row -> row.report().stream())
        .findFirst()
        .flatMap(report -> TokenMetric.of(report.goal()));
  }

  /** As {@link #figure}, with a sign that makes higher better. */
  public double score(Row row) {
    double figure = figure(row);
    return metric().isPresent()
        ? goal.map(own -> TaskMetric.figure(own, figure)).orElse(figure)
        : ofTokens().map(own -> own.figure(figure)).orElse(figure);
  }

  /** Of two equal scores, the one with the higher SQNR counts as more accurate. */
  public Comparator<Row> byAccuracy() {
    return Comparator.comparingDouble(this::score)
        .thenComparingDouble(row -> row.report().orElseThrow().results().worstSqnr());
  }

  /** Whether no other row is at least as accurate and as cheap, and better in one of the two. */
  public boolean isBest(Row row) {
    return !Double.isNaN(score(row))
        && rows.stream()
            .filter(
                other ->
                    !Double.isNaN(score(other))
                        && byAccuracy().compare(other, row) >= 0
                        && cost(other) <= cost(row))
            .allMatch(other -> byAccuracy().compare(other, row) == 0 && cost(other) == cost(row));
  }

  /** What the samples cannot show, and what the evaluations have noted. */
  public List<String> caveats() {
    Stream<String> notes =
        rows.stream()
            .flatMap(row -> row.evaluation().stream())
            .flatMap(own -> own.notes().stream());
    return Stream.concat(
            new Coverage(onCalibration, List.of()).caveats(samples, ofTokens().isEmpty()).stream(),
            notes)
        .distinct()
        .toList();
  }

  /** The float model's figure in the goal's metric, if that misses the goal. */
  public Optional<Double> floatMisses() {
    return goal.filter(own -> own.metric().isPresent())
        .flatMap(
            own ->
                rows.stream()
                    .flatMap(row -> row.evaluation().stream())
                    .flatMap(evaluation -> metric().flatMap(evaluation::find).stream())
                    .map(score -> score.of(Side.FLOAT).value())
                    .findFirst()
                    .filter(
                        figure ->
                            !own.isMetBy(TaskMetric.figure(own, figure)) && !Double.isNaN(figure)));
  }

  public static long cost(Row row) {
    return row.size().orElseThrow().cost();
  }

  /** The goal that the rows are held against. */
  public Goal effectiveGoal() {
    return goal.orElse(ofTokens().isPresent() ? TokenMetric.DEFAULT_GOAL : Diagnosis.DEFAULT_GOAL);
  }

  public boolean meetsGoal(Row row) {
    boolean byEvaluation = metric().isPresent() && goal.flatMap(Goal::metric).isPresent();
    return row.report()
        .filter(
            report ->
                effectiveGoal().isMetBy(byEvaluation ? score(row) : report.results().figure()))
        .isPresent();
  }

  public boolean hasRowThatMeetsGoal() {
    return rows.stream().anyMatch(this::meetsGoal);
  }
}
