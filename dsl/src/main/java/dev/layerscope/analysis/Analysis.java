package dev.layerscope.analysis;

import com.google.common.base.Suppliers;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.api.Backend;
import dev.layerscope.api.Cluster;
import dev.layerscope.api.Goal;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Results;
import dev.layerscope.cache.Cache;
import dev.layerscope.compare.Settings;
import dev.layerscope.compare.TaskScorer;
import dev.layerscope.compare.TokenMetric;
import dev.layerscope.compare.Tokens;
import dev.layerscope.compare.walk.MatchedDump;
import dev.layerscope.diagnose.Diagnoser;
import dev.layerscope.diagnose.causes.Cause;
import dev.layerscope.diagnose.causes.DiagnosisContext;
import dev.layerscope.diagnose.causes.MaskConstant;
import dev.layerscope.diagnose.causes.UnsupportedOp;
import dev.layerscope.executorch.CompiledEncoding;
import dev.layerscope.finding.Diagnosis;
import dev.layerscope.finding.FindingData;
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
import dev.layerscope.repair.Trials;
import dev.layerscope.repair.Workaround;
import dev.layerscope.report.Coverage;
import dev.layerscope.report.Document;
import dev.layerscope.report.Stamp;
import dev.layerscope.run.DumpSource;
import dev.layerscope.whatif.WhatIfRunner;
import dev.layerscope.worker.TaskMetric;
import dev.layerscope.worker.Torch;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;

/**
 * Measures a run and diagnoses it. Both results are cached, unless {@link #key} is empty. With a
 * cluster, the samples are measured there.
 */
public record Analysis(ProgramRun run, Settings settings, Optional<Cluster> cluster) {
  private static final String FILE = "value.json";

  public Analysis(ProgramRun run, Settings settings) {
    this(run, settings, Optional.empty());
  }

  /** A report whose document another process has made of this analysis. */
  public ReportData withDocument(Document document, Map<String, Double> seconds, Job job) {
    Analysis layers = TokenAnalysis.with(this, document.tokens(), job).layers();
    return new ReportData(document, seconds, new AnalysisTensors(layers, this));
  }

  /**
   * Makes the report, and gives its stamp to the notebook. {@code workaround} is present if the
   * run's recipe replaces one that fails.
   */
  ReportData report(Optional<Goal> goal, Optional<Workaround> workaround, Job job) {
    ReportData report = reportWithoutStamp(goal, workaround, job);
    Stamp.announce(report.document());
    return report;
  }

  /**
   * Lowers, measures and diagnoses. Without a goal, it takes the default for this kind of model.
   */
  public ReportData reportWithoutStamp(
      Optional<Goal> given, Optional<Workaround> workaround, Job job) {
    given.ifPresent(wanted -> floatScore(wanted, job));
    TokenAnalysis language = TokenAnalysis.of(this, given, job);
    Optional<Tokens> tokens = language.tokens();
    Goal goal =
        given.orElse(tokens.isPresent() ? TokenMetric.DEFAULT_GOAL : Diagnosis.DEFAULT_GOAL);
    Analysis layers = language.layers();
    Supplier<Lowered> lowered = Suppliers.memoize(() -> layers.run.lower(job));
    SampleLoop.Measured measured = layers.measure(lowered, job).scored(goal, tokens);
    Results results = measured.results();
    Function<DiagnosisContext, Diagnosis> work =
        context ->
            Diagnoser.diagnose(
                context, goal, Forecaster.of(context.whatIfs(), layers.run.program().spec()));
    Diagnosis diagnosis =
        layers.cached(
            "diagnose",
            List.of(goal, results.task()),
            Diagnosis.class,
            () ->
                withUnsupported(layers.diagnose(lowered.get(), results, job, work), lowered.get()));
    return data(
        layers,
        measured,
        after(workaround, diagnosis, results),
        language.withStream(lowered, job),
        job);
  }

  /**
   * The float model's own score, if the goal's metric takes labels. A goal that it misses is
   * refused, since the loss would be blamed on the recipe.
   */
  @CanIgnoreReturnValue
  OptionalDouble floatScore(Goal goal, Job job) {
    TaskMetric metric = settings.task().filter(TaskMetric::takesLabels).orElse(null);
    if (metric == null) {
      return OptionalDouble.empty();
    }
    TaskScorer.requireLabels(metric, run.samples(), "samples");
    double score = scoreOfFloat(job);
    if (!goal.isMetBy(score)) {
      throw new LayerscopeException(
          "The goal of %s is beyond the float model, which has %s on these samples. Give a goal that it meets."
              .formatted(goal, Diagnosis.format(goal, score)));
    }
    return OptionalDouble.of(score);
  }

  private double scoreOfFloat(Job job) {
    return withWhatIfs(
        "score", run.lower(job), job, host -> host.measure(host.reference(), run.samples()));
  }

  private Diagnosis withUnsupported(Diagnosis diagnosis, Lowered lowered) {
    return new UnsupportedOp()
        .find(lowered.network(), run.program().spec())
        .map(diagnosis::withFirst)
        .orElse(diagnosis);
  }

  /**
   * A report of what the converted model shows. Only LPAI takes a lowering, without the compiler,
   * since that shows what it leaves to the CPU.
   */
  ReportData inspect(Goal goal, Optional<Workaround> workaround, Job job) {
    Plan plan = run.requireBuilt("inspect").plan();
    Plan.Purpose purpose =
        plan.target().backend() == Backend.LPAI ? Plan.Purpose.HOST : Plan.Purpose.INSPECTION;
    Lowered converted = run.session().toolchain().lower(plan, purpose, job);
    SampleLoop.Measured measured =
        new SampleLoop(run, converted, settings, Optional.empty(), job).measure(Optional.empty());
    Function<DiagnosisContext, Diagnosis> work =
        context ->
            Diagnoser.atLayers(
                context, goal, cause -> cause.has(Cause.Trait.SHOWS_BEFORE_LOWERING));
    Diagnosis diagnosis =
        withUnsupported(diagnose(converted, measured.results(), job, work), converted);
    return data(
        this, measured, after(workaround, diagnosis, measured.results()), Optional.empty(), job);
  }

  private static Diagnosis after(
      Optional<Workaround> workaround, Diagnosis diagnosis, Results results) {
    return workaround
        .map(way -> diagnosis.withFirst(way.finding(results.layers())))
        .orElse(diagnosis);
  }

  /**
   * As much of a report as the search for a repair needs. Its scores are set against {@code
   * floatScore}, as those of trials are.
   */
  Trials.Probe probe(Goal goal, OptionalDouble floatScore, Job job) {
    TokenAnalysis language = TokenAnalysis.of(this, Optional.of(goal), job);
    return language.layers().probe(goal, language.tokens(), floatScore, job);
  }

  private Trials.Probe probe(
      Goal wanted, Optional<Tokens> tokens, OptionalDouble floatScore, Job job) {
    Lowered lowered = run.lower(job);
    double shift = floatScore.isPresent() ? floatScore.getAsDouble() - scoreOfFloat(job) : 0;
    Results results = measure(() -> lowered, job).scored(wanted, tokens).shifted(shift).results();
    // The few samples of a probe say little about a task metric, so its findings are judged in dB.
    Goal goal = wanted.metric().isPresent() ? Search.DEFAULT_GOAL : wanted;
    BiFunction<String, Predicate<Cause>, List<FindingData>> faults =
        (name, asked) -> {
          Supplier<Diagnosis> diagnosis =
              () -> diagnose(lowered, results, job, one -> Diagnoser.atLayers(one, goal, asked));
          return cached("diagnose", name + " " + goal, Diagnosis.class, diagnosis).faults();
        };
    return new Trials.Probe(
        results,
        lowered.network().partitionCount(),
        Suppliers.memoize(() -> faults.apply("at layers", _ -> true)),
        () -> faults.apply("at biases", cause -> cause.has(Cause.Trait.NEEDS_FITTED_BIASES)));
  }

  /** A limit for the model's masks that leaves its float outputs as they are, if it has masks. */
  OptionalDouble maskLimit(Lowered lowered, Results results, Job job) {
    return diagnose(lowered, results, job, MaskConstant::safeLimit);
  }

  /** What another recipe would give on the host, by a forecast on this run's graph. */
  public Preview preview(Recipe recipe, Document report, Job job) {
    BuildSpec spec = run.requireBuilt("try another recipe").spec();
    if (report.tokens().flatMap(Tokens::excerpt).isPresent()) {
      throw new LayerscopeException(
          "A what-if needs the layers of all steps, and this report has those of a few. Use quantize(%s).compare(target), which runs on the host."
              .formatted(recipe));
    }
    Limitations.check(recipe, spec.target());
    Function<WhatIfRunner, Preview> work =
        whatIfs ->
            Preview.of(
                whatIfs,
                spec,
                recipe,
                run.samples(),
                report.results(),
                TokenMetric.of(report.goal()));
    return withWhatIfs("what-if", run.lower(job), job, work);
  }

  <T> T withWhatIfs(String stage, Lowered lowered, Job job, Function<WhatIfRunner, T> work) {
    try (Torch torch = run.session().torch(settings.task())) {
      return job.stage(
          stage, () -> work.apply(new WhatIfRunner(torch, lowered.network(), settings)));
    }
  }

  private SampleLoop.Measured measure(Supplier<Lowered> lowered, Job job) {
    Supplier<SampleLoop.Measured> work =
        () -> new SampleLoop(run, lowered.get(), settings, cluster, job).measure(key());
    return cached("compare", "", SampleLoop.Measured.class, work);
  }

  private <T> T diagnose(
      Lowered lowered, Results results, Job job, Function<DiagnosisContext, T> work) {
    Supplier<MatchedDump> dump =
        Suppliers.memoize(() -> run.dump(lowered, results.worstSample(), job).orElseThrow());
    Supplier<List<CompiledEncoding>> encodings =
        Suppliers.memoize(() -> compiledEncodings(lowered));
    Optional<DiagnosisContext.DeviceRun> device =
        run.dumpSource()
            .map(source -> new DiagnosisContext.DeviceRun(dump, encodings, source::doubt));
    Function<WhatIfRunner, DiagnosisContext> context =
        whatIfs ->
            new DiagnosisContext(run.program().spec(), whatIfs, results, run.samples(), device);
    return withWhatIfs("diagnose", lowered, job, context.andThen(work));
  }

  /**
   * The encodings in the compiled program, or none. They only add to a finding's evidence, and a
   * program for another machine may not show them here.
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

  private ReportData data(
      Analysis layers,
      SampleLoop.Measured measured,
      Diagnosis diagnosis,
      Optional<Tokens> tokens,
      Job job) {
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
            Optional.of(
                new Coverage(
                    run.samplesSeenInCalibration(),
                    tokens.isPresent() ? List.of() : measured.answers())),
            tokens);
    return new ReportData(document, job.seconds(), new AnalysisTensors(layers, this));
  }

  /**
   * The digest of everything that decides the sums, except the samples. There is none if the user's
   * own metrics take part.
   */
  private Optional<String> key() {
    Optional<String> program = run.program().key();
    if (program.isEmpty() || !settings.metrics().isEmpty() || settings.task().isPresent()) {
      return Optional.empty();
    }
    Optional<String> dumps = run.dumpSource().map(DumpSource::key);
    return Optional.of(
        Digest.of(program.get(), dumps, run.ranOn(), settings, OwnCode.digest("dev/layerscope/")));
  }

  <T> T cached(String kind, Object detail, Class<T> type, Supplier<T> work) {
    String key = key().orElse(null);
    if (key == null) {
      return work.get();
    }
    String digest = Digest.of(key, run.errorTable(), detail, Sample.digest(run.samples()));
    Cache cache = run.session().cache();
    Cache.Entry entry =
        cache.get(kind, digest, folder -> Json.write(folder.resolve(FILE), work.get()));
    return Json.MAPPER.readValue(entry.file(FILE), type);
  }
}
