package dev.layerscope.analysis;

import com.google.common.base.Suppliers;
import dev.layerscope.api.Goal;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Results;
import dev.layerscope.compare.Settings;
import dev.layerscope.diagnose.Diagnoser;
import dev.layerscope.diagnose.causes.Cause;
import dev.layerscope.diagnose.causes.Causes;
import dev.layerscope.diagnose.causes.DiagnosisContext;
import dev.layerscope.executorch.CompiledEncoding;
import dev.layerscope.finding.Diagnosis;
import dev.layerscope.forecast.Forecaster;
import dev.layerscope.forecast.Preview;
import dev.layerscope.graph.Sample;
import dev.layerscope.io.Cancellation;
import dev.layerscope.io.Digest;
import dev.layerscope.io.Json;
import dev.layerscope.io.OwnCode;
import dev.layerscope.io.process.Child;
import dev.layerscope.io.progress.Job;
import dev.layerscope.pipeline.BuildSpec;
import dev.layerscope.pipeline.Limitations;
import dev.layerscope.pipeline.Lowered;
import dev.layerscope.pipeline.Plan;
import dev.layerscope.repair.Search;
import dev.layerscope.repair.Workaround;
import dev.layerscope.report.Coverage;
import dev.layerscope.report.Document;
import dev.layerscope.report.Stamp;
import dev.layerscope.run.DumpSource;
import dev.layerscope.whatif.WhatIfRunner;
import dev.layerscope.worker.Torch;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;

/** Measures a run and diagnoses it. Both results are cached if all inputs are known by content. */
public record Analysis(ProgramRun run, Settings settings) {
  private static final String FILE = "value.json";

  /** {@code way} is how the run's recipe came from one that does not lower, if it did. */
  ReportData report(Goal goal, Optional<Workaround> way, Job job) {
    ReportData report = unannouncedReport(goal, way, job);
    Stamp.announce(report.document());
    return report;
  }

  /**
   * As {@link #report}, for a report that the user did not ask for, and a notebook does not keep.
   */
  ReportData unannouncedReport(Goal goal, Optional<Workaround> way, Job job) {
    Supplier<Lowered> lowered = Suppliers.memoize(() -> run.lower(job));
    SampleLoop.Measured measured = measure(lowered, job);
    Diagnosis diagnosis =
        cached(
            "diagnose",
            goal,
            Diagnosis.class,
            () ->
                diagnose(
                    lowered.get(),
                    measured.results(),
                    job,
                    context ->
                        Diagnoser.diagnose(
                            context,
                            goal,
                            Forecaster.of(context.whatIfs(), run.program().spec()))));
    return data(
        measured,
        way.map(taken -> diagnosis.withFirst(taken.finding(measured.results().layers())))
            .orElse(diagnosis),
        job);
  }

  /** A report of what the converted model shows, with no lowering. */
  public ReportData inspect(Goal goal, Job job) {
    Lowered converted =
        run.session().toolchain().lower(run.built("inspect").plan(), Plan.Purpose.INSPECTION, job);
    SampleLoop.Measured measured =
        new SampleLoop(run, converted, settings, job).measure(Optional.empty());
    return data(
        measured,
        diagnose(
            converted,
            measured.results(),
            job,
            context ->
                Diagnoser.atLayers(
                    context, goal, cause -> cause.has(Cause.Trait.SHOWS_BEFORE_LOWERING))),
        job);
  }

  /** As much of a report as the search for a repair needs. */
  Search.Probe probe(Goal goal, Job job) {
    Supplier<Lowered> lowered = Suppliers.memoize(() -> run.lower(job));
    Results results = measure(lowered, job).results();
    Diagnosis found =
        cached(
            "diagnose",
            "at layers " + goal,
            Diagnosis.class,
            () ->
                diagnose(
                    lowered.get(),
                    results,
                    job,
                    context -> Diagnoser.atLayers(context, goal, _ -> true)));
    return new Search.Probe(results, found.faults());
  }

  /** What another recipe would give on the host, by a forecast on this run's graph. */
  public Preview preview(Recipe recipe, Document report, Job job) {
    BuildSpec spec = run.built("try another recipe").spec();
    Limitations.check(recipe, spec.target());
    return withWhatIfs(
        "what-if",
        run.lower(job),
        job,
        whatIfs ->
            Preview.of(
                whatIfs,
                spec,
                recipe,
                run.samples(),
                report.results(),
                other -> Causes.complete(other, report.diagnosis().faults())));
  }

  <T> T withWhatIfs(String stage, Lowered lowered, Job job, Function<WhatIfRunner, T> work) {
    try (Torch torch = run.session().torch()) {
      return job.stage(
          stage, () -> work.apply(new WhatIfRunner(torch, lowered.network(), settings)));
    }
  }

  private SampleLoop.Measured measure(Supplier<Lowered> lowered, Job job) {
    return cached(
        "compare",
        "",
        SampleLoop.Measured.class,
        () -> new SampleLoop(run, lowered.get(), settings, job).measure(key()));
  }

  private Diagnosis diagnose(
      Lowered lowered, Results results, Job job, Function<DiagnosisContext, Diagnosis> work) {
    Optional<DiagnosisContext.DeviceRun> device =
        run.dumpSource()
            .map(
                source ->
                    new DiagnosisContext.DeviceRun(
                        Suppliers.memoize(
                            () -> run.dump(lowered, results.worstSample(), job).orElseThrow()),
                        Suppliers.memoize(() -> compiledEncodings(lowered)),
                        source::doubt));
    return withWhatIfs(
        "diagnose",
        lowered,
        job,
        whatIfs ->
            work.apply(
                new DiagnosisContext(
                    run.program().spec(), whatIfs, results, run.samples(), device)));
  }

  /**
   * They only add to a finding's evidence, and a program for another machine may not show them
   * here.
   */
  private List<CompiledEncoding> compiledEncodings(Lowered lowered) {
    try {
      return run.session().toolchain().encodings(lowered.binary().orElseThrow().file());
    } catch (LayerscopeException e) {
      Cancellation.rethrow(e);
      run.program().built().ifPresent(_ -> Child.rethrowIfDied(e));
      return List.of();
    }
  }

  private ReportData data(SampleLoop.Measured measured, Diagnosis diagnosis, Job job) {
    ResolvedProgram program = run.program();
    var document =
        new Document(
            program.model(),
            program.recipe(),
            program.spec().target().toString(),
            measured.results(),
            diagnosis.withNotes(program.notes()),
            program.hasFloats(),
            measured.details(),
            run.provenance(job),
            Optional.of(measured.partitioning()),
            Optional.of(new Coverage(run.samplesSeenInCalibration(), measured.answers())));
    return new ReportData(document, job.seconds(), new AnalysisTensors(this));
  }

  /**
   * The digest of all but the samples that decides the sums. There is none if the user's own
   * metrics take part.
   */
  private Optional<String> key() {
    return run.program()
        .key()
        .filter(_ -> settings.metrics().isEmpty() && settings.task().isEmpty())
        .map(
            program ->
                Digest.of(
                    program,
                    run.dumpSource().map(DumpSource::key),
                    run.ranOn(),
                    settings,
                    OwnCode.digest("dev/layerscope/")));
  }

  private <T> T cached(String kind, Object detail, Class<T> type, Supplier<T> work) {
    return key()
        .map(
            key ->
                run.session()
                    .cache()
                    .get(
                        kind,
                        Digest.of(key, run.errorTable(), detail, Sample.digest(run.samples())),
                        folder -> Json.write(folder.resolve(FILE), work.get())))
        .map(entry -> Json.MAPPER.readValue(entry.file(FILE), type))
        .orElseGet(work);
  }
}
