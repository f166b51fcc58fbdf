package dev.layerscope.sweep;

import dev.layerscope.analysis.CompareRequest;
import dev.layerscope.api.Goal;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Target;
import dev.layerscope.cache.Holds;
import dev.layerscope.compare.TaskScorer;
import dev.layerscope.compare.TokenMetric;
import dev.layerscope.graph.Sample;
import dev.layerscope.io.progress.Job;
import dev.layerscope.model.ModelExport;
import dev.layerscope.pipeline.ExportedModel;
import dev.layerscope.report.EvaluationDocument;
import dev.layerscope.report.SweepDocument;
import dev.layerscope.samples.SampleSource;
import dev.layerscope.task.TaskQueue;
import java.util.List;
import java.util.Optional;

/**
 * A sweep. The model is exported once and the samples are read once. Then all rows are built,
 * evaluated and compared, each of the three side by side.
 */
public record SweepRun(
    ModelExport export,
    Optional<SampleSource> calibration,
    SampleSource samples,
    CompareRequest request,
    Job job) {
  /** The result, with the rows behind its document. */
  public record Done(SweepDocument document, List<SweepRow> rows) {}

  public Done run(List<Recipe> recipes, List<Target> targets) {
    if (recipes.isEmpty() || targets.isEmpty()) {
      throw new LayerscopeException(
          "A sweep needs at least one recipe and one target, and was given %s and %s."
              .formatted(recipes, targets));
    }
    if (!request.metrics().isEmpty()) {
      throw new LayerscopeException(
          "A sweep has no columns for layers, so it takes no metric(...). Give a goal with a task metric, or compare a row with sweep.program(row).");
    }
    ExportedModel model = export.resolve(job);
    if (model.quantized()) {
      throw new LayerscopeException(
          "Cannot sweep %s: it is quantized already, so no recipe applies. Sweep its float model."
              .formatted(export.name()));
    }
    List<Sample> stored = export.quantize(Recipe.A8W8, calibration).fullShapeSamples(samples, job);
    request.task().ifPresent(metric -> TaskScorer.requireLabels(metric, stored, "samples"));
    Optional<SampleSource> readOnce = calibration.map(this::readOnce);
    List<SweepRow> rows =
        recipes.stream()
            .distinct()
            .flatMap(
                recipe -> targets.stream().distinct().map(target -> new SweepRow(recipe, target)))
            .toList();
    rows.forEach(row -> row.plan(export, readOnce, request.cluster(), job));
    try (var queue =
        new TaskQueue(
            export.session(),
            request.cluster(),
            Job.bytesFor(model.megabytes()),
            Integer.MAX_VALUE,
            job)) {
      work(queue, rows, stored, evaluates(model, stored));
    } finally {
      rows.forEach(SweepRow::close);
    }
    List<Sample> calibrating = export.quantize(Recipe.A8W8, readOnce).calibrationSamples(job);
    long seen = Sample.countAmong(stored.stream().map(Sample::digest), calibrating);
    var done =
        new Done(
            new SweepDocument(
                export.name(),
                stored.size(),
                seen,
                request.given(),
                rows.stream().map(SweepRow::document).toList()),
            rows);
    Holds.keepFor(done);
    return done;
  }

  private SampleSource readOnce(SampleSource source) {
    List<Sample> stored = export.fit(source, job);
    return SampleSource.ofStored(source.toString(), _ -> stored);
  }

  /**
   * A report on a few samples without labels says all that an evaluation would, and so does one on
   * tokens.
   */
  private boolean evaluates(ExportedModel model, List<Sample> stored) {
    boolean ofTokens = model.stock() || request.given().flatMap(TokenMetric::of).isPresent();
    return request.task().isPresent()
        || (!ofTokens
            && (stored.size() > EvaluationDocument.COMPARED
                || stored.stream().anyMatch(sample -> sample.label().isPresent())));
  }

  private void work(TaskQueue queue, List<SweepRow> rows, List<Sample> stored, boolean evaluates) {
    queue.beginRows("build", rows.size());
    rows.forEach(row -> row.build(queue, evaluates));
    queue.finish();
    if (evaluates) {
      queue.begin("evaluate", (long) rows.size() * stored.size());
      rows.forEach(
          row -> row.evaluate(queue, stored, request.task().stream().toList(), request.cluster()));
      queue.finish();
      rows.forEach(row -> row.score(request.task()));
    }
    // A task metric on the worst samples alone would mislead, so then the reports are judged in dB.
    Optional<Goal> goal = request.given().filter(_ -> request.task().isEmpty());
    queue.beginRows("compare", rows.size());
    rows.forEach(row -> row.compare(queue, stored, request.reference(), goal, job));
    queue.finish();
  }
}
