package dev.layerscope;

import static java.util.stream.Collectors.toSet;

import com.google.common.base.Suppliers;
import dev.layerscope.api.Goal;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.RanOn;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Results;
import dev.layerscope.compare.Lab;
import dev.layerscope.compare.MatchedDump;
import dev.layerscope.compare.Settings;
import dev.layerscope.device.Hardware;
import dev.layerscope.diagnose.Case;
import dev.layerscope.diagnose.Diagnosis;
import dev.layerscope.graph.Sample;
import dev.layerscope.io.Child;
import dev.layerscope.io.Digest;
import dev.layerscope.io.Job;
import dev.layerscope.io.Json;
import dev.layerscope.io.OwnCode;
import dev.layerscope.repair.Preview;
import dev.layerscope.repair.Search;
import dev.layerscope.repair.Workaround;
import dev.layerscope.toolchain.CompiledEncoding;
import dev.layerscope.toolchain.Demands;
import dev.layerscope.toolchain.Lowered;
import dev.layerscope.toolchain.Obstacle;
import dev.layerscope.toolchain.Plan;
import dev.layerscope.toolchain.SampleStore;
import dev.layerscope.toolchain.Torch;
import dev.layerscope.view.Coverage;
import dev.layerscope.view.Document;
import dev.layerscope.view.DumpFrame;
import dev.layerscope.view.Provenance;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import tech.tablesaw.api.Table;

/** A program, a place and samples. Its results are cached if all three are known by content. */
record Trial(Origin origin, Venue venue, List<Sample> samples) implements Basis, Reportable {
  private static final String FILE = "value.json";

  Workbench workbench() {
    return origin.workbench();
  }

  String model() {
    return origin.model();
  }

  RanOn ranOn() {
    return venue.ranOn();
  }

  /** The way to make other programs. {@code doing} completes "Cannot ...". */
  Built built(String doing) {
    if (origin instanceof Built built) {
      return built;
    }
    throw new LayerscopeException(
        "Cannot "
            + doing
            + ": that takes the model and its calibration, and this report has only a finished program. Start from model(...).export().quantize(...).");
  }

  @Override
  public Trial trial() {
    return this;
  }

  @Override
  public int sampleCount() {
    return samples.size();
  }

  @Override
  public Report report(Request request, Job job) {
    Settings settings = request.settings(origin);
    try {
      return report(settings, request.goal(), job).stamped();
    } catch (LayerscopeException failure) {
      Obstacle obstacle = Obstacle.behind(failure).orElseThrow(() -> failure);
      Workaround way = built("lower").around(obstacle, job).orElseThrow(() -> failure);
      return with(way.recipe(), samples)
          .report(settings, request.goal(), Optional.of(way), job)
          .stamped();
    }
  }

  /** Compares and diagnoses. */
  Report report(Settings settings, Goal goal, Job job) {
    return report(settings, goal, Optional.empty(), job);
  }

  private Report report(Settings settings, Goal goal, Optional<Workaround> way, Job job) {
    Supplier<Lowered> lowered = Suppliers.memoize(() -> lower(job));
    Measuring.Measured measured = measure(lowered, settings, job);
    Results results = measured.results();
    Diagnosis diagnosis =
        cached(
            "diagnose",
            settings,
            goal,
            Diagnosis.class,
            () ->
                study(
                    lowered.get(),
                    settings,
                    results,
                    job,
                    (study, lab) ->
                        Diagnosis.of(study, goal, Preview.forecaster(lab, origin.making()))));
    var document =
        new Document(
            model(),
            origin.recipe(),
            origin.making().target().toString(),
            results,
            way.map(taken -> diagnosis.withFirst(taken.fault(results.layers())))
                .orElse(diagnosis)
                .withNotes(origin.notes()),
            origin.hasFloats(),
            measured.details(),
            provenance(job),
            Optional.of(measured.partitioning()),
            Optional.of(new Coverage(onCalibration(), measured.answers())));
    return new Report(this, settings, document, job.seconds());
  }

  /** As much of a report as the search for a repair needs. */
  Search.Probe probe(Settings settings, Goal goal, Job job) {
    Supplier<Lowered> lowered = Suppliers.memoize(() -> lower(job));
    Results results = measure(lowered, settings, job).results();
    Diagnosis signs =
        cached(
            "diagnose",
            settings,
            "signs " + goal,
            Diagnosis.class,
            () ->
                study(
                    lowered.get(),
                    settings,
                    results,
                    job,
                    (study, _) -> Diagnosis.signs(study, goal)));
    return new Search.Probe(results, signs.faults());
  }

  private Measuring.Measured measure(Supplier<Lowered> lowered, Settings settings, Job job) {
    return cached(
        "compare",
        settings,
        "",
        Measuring.Measured.class,
        () -> new Measuring(this, lowered.get(), settings, job).run(key(settings)));
  }

  /** How many of the samples helped to set the ranges. */
  private long onCalibration() {
    Case.Making making = origin.making();
    Set<String> seen = making.calibration().stream().map(Sample::digest).collect(toSet());
    return Demands.isHalf(making.recipe())
        ? 0
        : samples.stream().map(Sample::digest).filter(seen::contains).count();
  }

  private Provenance provenance(Job job) {
    var versions = new HashMap<>(workbench().toolchain().versions());
    if (venue instanceof Venue.OnDevice device) {
      Hardware hardware = device.deployment().hardware();
      versions.put("device", hardware.chip() + " " + hardware.system());
    }
    var hashes = new HashMap<>(origin.hashes(job));
    hashes.put("samples", Sample.digest(samples));
    return Provenance.of(versions, origin.seeds(), hashes);
  }

  @Override
  public Tensors tensors(Settings settings) {
    return new TrialTensors(this, settings);
  }

  /** What the converted model shows, with no lowering. */
  List<Finding> inspect(Request request, Job job) {
    Settings settings = request.settings(origin);
    Lowered converted =
        workbench().toolchain().lower(built("inspect").plan(), Plan.Purpose.INSPECTION, job);
    Results results = new Measuring(this, converted, settings, job).run(Optional.empty()).results();
    return study(
            converted, settings, results, job, (study, _) -> Diagnosis.early(study, request.goal()))
        .stream()
        .map(fault -> new Finding(fault, this, results))
        .toList();
  }

  /** This trial with another recipe and other samples. */
  Trial with(Recipe recipe, List<Sample> others) {
    return new Trial(built("repair").with(recipe), venue, others);
  }

  /**
   * The digest of all but the samples that decides the sums. Users' code has no content to make one
   * of.
   */
  private Optional<String> key(Settings settings) {
    return origin
        .key()
        .filter(_ -> settings.metrics().isEmpty() && settings.task().isEmpty())
        .map(
            program ->
                Digest.of(
                    program, venue.key(), ranOn(), settings, OwnCode.digest("dev/layerscope/")));
  }

  private <T> T cached(
      String kind, Settings settings, Object detail, Class<T> type, Supplier<T> work) {
    return key(settings)
        .map(
            key ->
                workbench()
                    .cache()
                    .get(
                        kind,
                        Digest.of(key, venue.profile(), detail, Sample.digest(samples)),
                        folder -> Json.write(folder.resolve(FILE), work.get())))
        .map(entry -> Json.MAPPER.readValue(entry.file(FILE), type))
        .orElseGet(work);
  }

  /** What another recipe would give on the host, by a forecast on this trial's graph. */
  Preview preview(Recipe recipe, Settings settings, Document report, Job job) {
    Plan plan = built("try another recipe").plan();
    Demands.check(recipe, plan.target());
    Lowered lowered = lower(job);
    try (Torch torch = workbench().torch()) {
      return job.stage(
          "what-if",
          () ->
              Preview.of(
                  new Lab(torch, lowered.network(), settings),
                  plan,
                  recipe,
                  samples,
                  report.results(),
                  report.diagnosis()));
    }
  }

  private <T> T study(
      Lowered lowered, Settings settings, Results results, Job job, BiFunction<Case, Lab, T> work) {
    Case.Device device =
        ranOn() == RanOn.HOST
            ? null
            : new Case.Device(
                Suppliers.memoize(() -> dump(lowered, results.worstSample(), job)),
                Suppliers.memoize(() -> compiledEncodings(lowered)),
                venue::doubt);
    try (Torch torch = workbench().torch()) {
      var lab = new Lab(torch, lowered.network(), settings);
      return job.stage(
          "diagnose",
          () -> work.apply(new Case(origin.making(), lab, results, samples, device), lab));
    }
  }

  /**
   * They only add to a finding's evidence, and a program for another machine may not show them
   * here.
   */
  private List<CompiledEncoding> compiledEncodings(Lowered lowered) {
    try {
      return workbench().toolchain().encodings(lowered.binary().orElseThrow().file());
    } catch (LayerscopeException e) {
      Job.rethrowIfCancelled(e);
      if (origin instanceof Built) {
        Child.rethrowIfDied(e);
      }
      return List.of();
    }
  }

  Lowered lower(Job job) {
    SampleStore.requireWhole(SampleStore.isWhole(samples));
    job.about(origin.pace());
    return origin.lower(job);
  }

  /** A sample's dump, which stays. */
  MatchedDump dump(Lowered lowered, long sample, Job job) {
    try (Dumps dumps = dumps(Executable.of(lowered))) {
      return new MatchedDump(lowered.network(), dumps.keep(index(sample), job));
    }
  }

  @Override
  public Table dump(Path folder, long sample, Job job) {
    Lowered lowered = lower(job);
    return DumpFrame.save(
        DumpFrame.title(model(), sample, ranOn()),
        lowered.network(),
        dump(lowered, sample, job),
        folder);
  }

  Dumps dumps(Executable program) {
    return new Dumps(workbench().cache(), venue, program, samples);
  }
}
