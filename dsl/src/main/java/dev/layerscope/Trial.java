package dev.layerscope;

import com.google.common.base.Suppliers;
import com.google.common.collect.Lists;
import dev.layerscope.api.Goal;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.RanOn;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Results;
import dev.layerscope.api.TaskScore;
import dev.layerscope.cache.Cache;
import dev.layerscope.compare.Comparison;
import dev.layerscope.compare.Detail;
import dev.layerscope.compare.Lab;
import dev.layerscope.compare.MatchedDump;
import dev.layerscope.compare.SelfCheck;
import dev.layerscope.compare.Settings;
import dev.layerscope.compare.Statistics;
import dev.layerscope.device.Hardware;
import dev.layerscope.diagnose.Case;
import dev.layerscope.diagnose.Diagnosis;
import dev.layerscope.executorch.Binary;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Sample;
import dev.layerscope.io.Digest;
import dev.layerscope.io.Job;
import dev.layerscope.io.Json;
import dev.layerscope.io.OwnCode;
import dev.layerscope.toolchain.CompiledEncoding;
import dev.layerscope.toolchain.Lowered;
import dev.layerscope.toolchain.Plan;
import dev.layerscope.toolchain.Torch;
import dev.layerscope.view.Document;
import dev.layerscope.view.DumpFrame;
import dev.layerscope.view.Provenance;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import tech.tablesaw.api.Table;

/** A program, a place and samples. Its results are cached if all three are known by content. */
record Trial(Origin origin, Venue venue, List<Sample> samples) implements Basis, Reportable {
  private static final String FILE = "value.json";

  private record Measured(Results results, List<Detail> details) {}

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
    return report(request.settings(origin), request.goal(), job).stamped();
  }

  /** Compares and diagnoses. */
  Report report(Settings settings, Goal goal, Job job) {
    Supplier<Lowered> lowered = Suppliers.memoize(() -> lower(job));
    Measured measured =
        cached(
            "compare", settings, "", Measured.class, () -> measure(lowered.get(), settings, job));
    Results results = measured.results();
    Diagnosis diagnosis =
        cached(
            "diagnose",
            settings,
            goal,
            Diagnosis.class,
            () -> study(lowered.get(), settings, results, job, study -> Diagnosis.of(study, goal)));
    var document =
        new Document(
            model(),
            origin.recipe(),
            origin.making().target().toString(),
            results,
            diagnosis.withNotes(origin.notes()),
            origin.hasFloats(),
            measured.details(),
            provenance(job));
    return new Report(this, settings, document, job.seconds());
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
    Results results = measure(converted, settings, job).results();
    return study(converted, settings, results, job, study -> Diagnosis.early(study, request.goal()))
        .stream()
        .map(fault -> new Finding(fault, this, results.worstSample()))
        .toList();
  }

  /** This trial with another recipe and other samples. */
  Trial with(Recipe recipe, List<Sample> others) {
    return new Trial(built("repair").with(recipe), venue, others);
  }

  private <T> T cached(
      String kind, Settings settings, Object detail, Class<T> type, Supplier<T> work) {
    if (!settings.metrics().isEmpty() || settings.task().isPresent() || origin.key().isEmpty()) {
      return work.get(); // Users' code has no content to make a key of.
    }
    String key =
        Digest.of(
            origin.key(),
            venue.key(),
            venue.profile(),
            ranOn(),
            settings,
            detail,
            Lists.transform(samples, Sample::digest),
            OwnCode.digest("dev/layerscope/"));
    Cache.Entry entry =
        workbench().cache().get(kind, key, folder -> Json.write(folder.resolve(FILE), work.get()));
    return Json.MAPPER.readValue(entry.file(FILE), type);
  }

  private Measured measure(Lowered lowered, Settings settings, Job job) {
    try (Torch torch = workbench().torch();
        Torch scoring = workbench().torch();
        Dumps dumps = ranOn() == RanOn.HOST ? null : dumps(Executable.of(lowered))) {
      var comparison = new Comparison(torch, lowered.network(), settings);
      Optional<Lab> scorer =
          settings.task().map(_ -> new Lab(scoring, lowered.network(), settings));
      var total = new Statistics();
      var scores = new ArrayList<TaskScore>();
      for (int i = 0; i < samples.size(); i++) {
        int index = i;
        MatchedDump dump =
            dumps == null ? null : new MatchedDump(lowered.network(), dumps.get(index, job));
        total.merge(
            job.stage(
                "compare",
                index,
                samples.size(),
                () -> {
                  scorer.ifPresent(lab -> scores.add(lab.score(samples.get(index), dump)));
                  return comparison.measure(index, samples.get(index), dump);
                }));
        if (dumps != null) {
          dumps.settle(index == 0, total.worstSample() == index);
        }
      }
      SelfCheck check = job.stage("check", () -> origin.check(torch, lowered));
      if (dumps != null) {
        dumps.keepWorst();
        boolean mayDiffer =
            venue instanceof Venue.OnDevice || lowered.network().layout().taps().isPresent();
        check = mayDiffer ? withPlainOutputs(check, lowered.network(), dumps, job) : check;
      }
      return new Measured(
          comparison.results(total, check, ranOn(), venue.profile(), scorer.map(_ -> mean(scores))),
          comparison.details(total));
    }
  }

  /** A device's compiler may fuse what a dump or a tap keeps apart. */
  private SelfCheck withPlainOutputs(SelfCheck check, Network network, Dumps dumping, Job job) {
    Binary plain = origin.plain(job).orElse(null);
    if (plain == null) {
      return check;
    }
    try (Dumps shipped = dumps(Executable.plain(plain, network))) {
      return check.withOutputs(dumping.keep(0, job), shipped.keep(0, job));
    }
  }

  private static TaskScore mean(List<TaskScore> scores) {
    return new TaskScore(
        scores.stream().mapToDouble(TaskScore::quantized).average().orElseThrow(),
        scores.stream().flatMapToDouble(score -> score.device().stream()).average());
  }

  private <T> T study(
      Lowered lowered, Settings settings, Results results, Job job, Function<Case, T> work) {
    Case.Device device =
        ranOn() == RanOn.HOST
            ? null
            : new Case.Device(
                Suppliers.memoize(() -> dump(lowered, results.worstSample(), job)),
                Suppliers.memoize(() -> compiledEncodings(lowered)),
                venue::doubt);
    try (Torch torch = workbench().torch()) {
      return job.stage(
          "diagnose",
          () ->
              work.apply(
                  new Case(
                      origin.making(),
                      new Lab(torch, lowered.network(), settings),
                      results,
                      samples,
                      device)));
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
      return List.of();
    }
  }

  Lowered lower(Job job) {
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

  private Dumps dumps(Executable program) {
    return new Dumps(workbench().cache(), venue, program, samples);
  }
}
