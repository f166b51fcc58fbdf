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
import dev.layerscope.compare.Lab;
import dev.layerscope.compare.MatchedDump;
import dev.layerscope.compare.SelfCheck;
import dev.layerscope.compare.Settings;
import dev.layerscope.compare.Statistics;
import dev.layerscope.diagnose.Case;
import dev.layerscope.diagnose.Diagnosis;
import dev.layerscope.graph.Sample;
import dev.layerscope.io.Digest;
import dev.layerscope.io.Io;
import dev.layerscope.io.Job;
import dev.layerscope.io.Json;
import dev.layerscope.io.OwnCode;
import dev.layerscope.toolchain.Lowered;
import dev.layerscope.toolchain.Plan;
import dev.layerscope.toolchain.Torch;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;

/** An experiment whose inputs are all known by content, so that its results can be cached. */
record Trial(Quantized quantized, Plan plan, RanOn ranOn, List<Sample> samples) {
  private static final String FILE = "value.json";

  Workbench workbench() {
    return quantized.exported().workbench();
  }

  String model() {
    return quantized.exported().name();
  }

  /** Compares and diagnoses. */
  Report report(Settings settings, Goal goal, Job job) {
    Supplier<Lowered> lowered = Suppliers.memoize(() -> lower(job));
    Results results =
        cached("compare", settings, "", Results.class, () -> measure(lowered.get(), settings, job));
    Diagnosis diagnosis =
        cached(
            "diagnose",
            settings,
            goal,
            Diagnosis.class,
            () -> study(lowered.get(), settings, results, job, study -> Diagnosis.of(study, goal)));
    return new Report(this, settings, results, diagnosis, job.seconds());
  }

  /** What the converted model shows, with no lowering. */
  List<Finding> inspect(Settings settings, Goal goal, Job job) {
    Lowered converted = workbench().toolchain().lower(plan, Plan.Purpose.INSPECTION, job);
    Results results = measure(converted, settings, job);
    return study(converted, settings, results, job, study -> Diagnosis.early(study, goal)).stream()
        .map(fault -> new Finding(fault, this, results.worstSample()))
        .toList();
  }

  /** This trial with another recipe and other samples. */
  Trial with(Recipe recipe, List<Sample> others) {
    return new Trial(quantized.with(recipe), plan.with(recipe), ranOn, others);
  }

  private <T> T cached(
      String kind, Settings settings, Object detail, Class<T> type, Supplier<T> work) {
    if (!settings.metrics().isEmpty() || settings.task().isPresent()) {
      return work.get(); // Users' code has no content to make a key of.
    }
    String key =
        Digest.of(
            programKey(),
            ranOn,
            settings,
            detail,
            Lists.transform(samples, Sample::digest),
            OwnCode.digest("dev/layerscope/"));
    Cache.Entry entry =
        workbench().cache().get(kind, key, folder -> Json.write(folder.resolve(FILE), work.get()));
    return Json.MAPPER.readValue(entry.file(FILE), type);
  }

  private Results measure(Lowered lowered, Settings settings, Job job) {
    try (Torch torch = workbench().torch();
        Torch scoring = workbench().torch();
        var dumps = new Dumps(this, lowered)) {
      var comparison = new Comparison(torch, lowered.network(), settings);
      Optional<Lab> scorer =
          settings.task().map(_ -> new Lab(scoring, lowered.network(), settings));
      var total = new Statistics();
      var scores = new ArrayList<TaskScore>();
      for (int i = 0; i < samples.size(); i++) {
        int index = i;
        MatchedDump dump = ranOn == RanOn.HOST ? null : dumps.get(index, job);
        total.merge(
            job.stage(
                "compare",
                index,
                samples.size(),
                () -> {
                  scorer.ifPresent(lab -> scores.add(lab.score(samples.get(index), dump)));
                  return comparison.measure(index, samples.get(index), dump);
                }));
        dumps.settle(index == 0, total.worstSample() == index);
      }
      dumps.keepWorst();
      SelfCheck check = job.stage("check", () -> SelfCheck.run(torch, plan.model(), lowered));
      return comparison.results(total, check, ranOn, scorer.map(_ -> mean(scores)));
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
        ranOn == RanOn.HOST
            ? null
            : new Case.Device(
                Suppliers.memoize(() -> dump(lowered, results.worstSample(), job)),
                Suppliers.memoize(() -> workbench().toolchain().encodings(lowered)));
    try (Torch torch = workbench().torch()) {
      return job.stage(
          "diagnose",
          () ->
              work.apply(
                  new Case(
                      plan,
                      new Lab(torch, lowered.network(), settings),
                      results,
                      samples,
                      device)));
    }
  }

  Lowered lower(Job job) {
    return workbench().toolchain().lower(plan, purpose(), job);
  }

  /** A sample's dump, which stays in the cache. */
  MatchedDump dump(Lowered lowered, long sample, Job job) {
    try (var dumps = new Dumps(this, lowered)) {
      return dumps.keep(index(sample), job);
    }
  }

  int index(long sample) {
    if (sample < 0 || sample >= samples.size()) {
      throw new LayerscopeException(
          "There is no sample %s. The samples are 0 to %s.".formatted(sample, samples.size() - 1));
    }
    return (int) sample;
  }

  /** The digest of the program and of the bridge that runs it. */
  String programKey() {
    Path bridge = workbench().installation().bridge();
    return Digest.of(plan.key(purpose()), Io.get("read the bridge", () -> Digest.ofFile(bridge)));
  }

  private Plan.Purpose purpose() {
    return ranOn == RanOn.HOST ? Plan.Purpose.HOST : Plan.Purpose.DUMP;
  }
}
