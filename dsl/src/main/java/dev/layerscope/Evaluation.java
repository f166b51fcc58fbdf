package dev.layerscope;

import com.google.common.collect.Lists;
import dev.layerscope.analysis.ReportData;
import dev.layerscope.api.CompareOption;
import dev.layerscope.api.Estimate;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Side;
import dev.layerscope.report.EvaluationDocument;
import dev.layerscope.view.EvaluationViews;
import dev.layerscope.view.html.Html;
import java.util.List;
import tech.tablesaw.api.Table;

/** What a program returns as it ships, beside the float model, on any number of samples. */
public final class Evaluation {
  private final Run run;
  private final EvaluationDocument document;
  private final EvaluationViews views;

  Evaluation(Run run, EvaluationDocument document) {
    this.run = run;
    this.document = document;
    views = new EvaluationViews(document);
  }

  /** The figure of {@code accuracy}, {@code agreement} or one of your functions, by its name. */
  public Estimate score(String metric, Side side) {
    List<String> names = Lists.transform(document.scores(), EvaluationDocument.Score::name);
    return document
        .find(metric)
        .orElseThrow(
            () ->
                new LayerscopeException(
                    "This evaluation has no score '%s'. It has %s. Accuracy needs labels, and a function must be given to evaluate(...)."
                        .formatted(metric, names.isEmpty() ? "none" : String.join(", ", names))))
        .of(side);
  }

  /** A row for each metric and side, with its confidence interval. */
  public Table summary() {
    return views.summary();
  }

  /** A row for each sample, in their order. */
  public Table table() {
    return views.samples();
  }

  /**
   * The samples whose answer the device changes, worst first; without answers, those under 20 dB.
   */
  public Table changed() {
    return views.changed();
  }

  /** The {@code count} worst samples, in the order of {@link #changed} and then by their SQNR. */
  public Samples worst(int count) {
    if (count < 1) {
      throw new LayerscopeException(
          "Cannot take the worst " + count + " samples. Ask for 1 or more.");
    }
    List<String> digests =
        document.worstFirst().stream().limit(count).map(EvaluationDocument.Row::digest).toList();
    return new Samples(run.samples().withDigests(".worst(" + count + ")", digests));
  }

  /**
   * Compares every layer on the eight worst samples that changed or, if none did, on the eight
   * worst.
   */
  public Report compare(CompareOption... options) {
    int changed = document.changed().size();
    int count =
        Math.min(EvaluationDocument.COMPARED, changed == 0 ? document.rows().size() : changed);
    ReportData data = run.on(worst(count)).compare(options).data();
    List<Integer> positions =
        document.worstFirst().stream().limit(count).map(EvaluationDocument.Row::sample).toList();
    return new Report(data.ofWorst(positions, document.rows().size()));
  }

  /** The verdict, the scores and the samples that changed most, as a fragment of HTML. */
  public String overviewHtml() {
    return Html.evaluation(views);
  }

  @Override
  public String toString() {
    return views.text();
  }
}
