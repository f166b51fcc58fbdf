package dev.layerscope.view;

import dev.layerscope.api.Estimate;
import dev.layerscope.api.Side;
import dev.layerscope.finding.Diagnosis;
import dev.layerscope.report.EvaluationDocument;
import dev.layerscope.text.Numbers;
import dev.layerscope.text.Terminal;
import dev.layerscope.worker.TaskMetric;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.DoubleFunction;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;
import tech.tablesaw.api.DoubleColumn;
import tech.tablesaw.api.LongColumn;
import tech.tablesaw.api.StringColumn;
import tech.tablesaw.api.Table;

/** The frames and the sentences of an evaluation. */
public record EvaluationViews(EvaluationDocument document) {
  private static final int SHOWN_SAMPLES = 8;
  private static final String CHANGE = "D minus F";

  public String subtitle() {
    return "%s, on %s"
        .formatted(Numbers.count(document.rows().size(), "sample"), document.ranOn().description());
  }

  /** What has changed, and whether the samples can tell a loss from chance. */
  public List<String> verdict() {
    int changed = document.changed().size();
    String share =
        "%s of %s (%s)"
            .formatted(
                changed,
                Numbers.count(document.rows().size(), "sample"),
                percent(changed / (double) document.rows().size()));
    var lines = new ArrayList<String>();
    lines.add(
        hasAnswers()
            ? "The device changes the answer in %s.".formatted(share)
            : "An output is under %s in %s.".formatted(Diagnosis.DEFAULT_GOAL, share));
    document
        .find(TaskMetric.ACCURACY)
        .filter(EvaluationDocument.Score::isShare)
        .ifPresent(accuracy -> lines.add(accuracy(accuracy)));
    List<EvaluationDocument.Row> measured =
        document.rows().stream().filter(row -> !Double.isNaN(row.deviceDb())).toList();
    measured.stream()
        .min(Comparator.comparingDouble(EvaluationDocument.Row::deviceDb))
        .ifPresent(
            worst ->
                lines.add(
                    "The worst output is %s, on sample %s."
                        .formatted(Numbers.decibels(worst.deviceDb()), worst.sample())));
    return lines;
  }

  private static String accuracy(EvaluationDocument.Score score) {
    Estimate change = score.change().orElseThrow();
    String reading =
        change.high() < 0
            ? "That is a real loss"
            : change.low() > 0
                ? "That is a real gain"
                : "These samples cannot tell that from no change";
    return "Accuracy goes from %s in float to %s on the device. %s: the difference is between %s and %s points."
        .formatted(
            percent(score.of(Side.FLOAT).value()),
            percent(score.of(Side.DEVICE).value()),
            reading,
            signed(100 * change.low()),
            signed(100 * change.high()));
  }

  private static String percent(double share) {
    return Numbers.fixed(100 * share, 1) + "%";
  }

  private static String signed(double points) {
    return (points > 0 ? "+" : "") + Numbers.fixed(points, 1);
  }

  private boolean hasAnswers() {
    return document.rows().stream().anyMatch(row -> row.answer().isPresent());
  }

  /** A row for each metric and side, in numbers. */
  public Table summary() {
    record Line(String metric, String side, Estimate estimate) {}
    var lines = new ArrayList<Line>();
    for (EvaluationDocument.Score score : document.scores()) {
      score.sides().forEach((side, own) -> lines.add(new Line(score.name(), side.letter(), own)));
      score.change().ifPresent(change -> lines.add(new Line(score.name(), CHANGE, change)));
    }
    BiFunction<String, ToDoubleFunction<Estimate>, DoubleColumn> column =
        (name, part) ->
            Frames.numbers(
                name, Field.Format.NUMBER, lines.stream().map(Line::estimate).mapToDouble(part));
    return new TextTable("Scores of " + document.title() + ", with 95% intervals")
        .addColumns(
            StringColumn.create("metric", lines.stream().map(Line::metric)),
            StringColumn.create("side", lines.stream().map(Line::side)),
            column.apply("value", Estimate::value),
            column.apply("low", Estimate::low),
            column.apply("high", Estimate::high));
  }

  /** A row for each metric, in words. */
  public Table scores() {
    TextTable table =
        TextTable.withTextColumns("Scores, with 95% intervals", "metric", "F", "Q", "D", CHANGE);
    for (EvaluationDocument.Score score : document.scores()) {
      DoubleFunction<String> number = score.isShare() ? EvaluationViews::percent : Numbers::brief;
      Function<Side, String> cell =
          side ->
              Optional.ofNullable(score.sides().get(side))
                  .map(own -> print(own, number))
                  .orElse("");
      DoubleFunction<String> difference =
          score.isShare() ? change -> signed(100 * change) : Numbers::brief;
      table.addTextRow(
          score.name(),
          cell.apply(Side.FLOAT),
          cell.apply(Side.QUANTIZED),
          cell.apply(Side.DEVICE),
          score.change().map(own -> print(own, difference)).orElse(""));
    }
    return table;
  }

  private static String print(Estimate estimate, DoubleFunction<String> number) {
    String interval =
        " (%s to %s)".formatted(number.apply(estimate.low()), number.apply(estimate.high()));
    return number.apply(estimate.value()) + (Double.isNaN(estimate.low()) ? "" : interval);
  }

  public Table samples() {
    return frame("Samples of " + document.title(), document.rows());
  }

  public Table changed() {
    return frame("Samples that changed, worst first", document.changed());
  }

  /** The first few of {@link #changed}. */
  public Table mostChanged() {
    List<EvaluationDocument.Row> all = document.changed();
    return all.size() <= SHOWN_SAMPLES
        ? changed()
        : frame(
            "The worst %s of the %s samples that changed".formatted(SHOWN_SAMPLES, all.size()),
            all.subList(0, SHOWN_SAMPLES));
  }

  private Table frame(String name, List<EvaluationDocument.Row> rows) {
    Table table =
        new TextTable(name)
            .addColumns(
                LongColumn.create(
                    "sample", rows.stream().mapToLong(EvaluationDocument.Row::sample)));
    if (document.rows().stream().anyMatch(row -> !row.origin().isEmpty())) {
      table.addColumns(
          StringColumn.create("file", rows.stream().map(EvaluationDocument.Row::origin)));
    }
    BiConsumer<String, Function<EvaluationDocument.Answer, OptionalLong>> add =
        (heading, cell) ->
            table.addColumns(
                Frames.counts(
                    heading,
                    rows.stream().map(row -> row.answer().map(cell).orElse(OptionalLong.empty()))));
    boolean labelled =
        document.rows().stream()
            .flatMap(row -> row.answer().stream())
            .anyMatch(answer -> answer.label().isPresent());
    if (labelled) {
      add.accept("label", EvaluationDocument.Answer::label);
    }
    if (hasAnswers()) {
      add.accept("F answer", answer -> OptionalLong.of(answer.reference()));
      add.accept("Q answer", answer -> OptionalLong.of(answer.quantized()));
      add.accept("D answer", answer -> OptionalLong.of(answer.device()));
      add.accept("changed answers", answer -> OptionalLong.of(answer.changed()));
    }
    if (labelled) {
      Function<EvaluationDocument.Answer, String> effect =
          answer -> answer.gain() < 0 ? "lost" : answer.gain() > 0 ? "gained" : "";
      table.addColumns(
          StringColumn.create(
              "effect", rows.stream().map(row -> row.answer().map(effect).orElse(""))));
    }
    return table.addColumns(
        Frames.numbers(
            "F-Q SQNR",
            Field.Format.DECIBELS,
            rows.stream().mapToDouble(EvaluationDocument.Row::quantizedDb)),
        Frames.numbers(
            "F-D SQNR",
            Field.Format.DECIBELS,
            rows.stream().mapToDouble(EvaluationDocument.Row::deviceDb)));
  }

  public String text() {
    var lines = new ArrayList<>(List.of(document.title(), subtitle(), ""));
    lines.addAll(verdict());
    lines.addAll(document.caveats());
    Text.addTables(lines, List.of(scores(), mostChanged()));
    return Terminal.join(lines);
  }
}
