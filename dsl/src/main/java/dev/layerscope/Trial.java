package dev.layerscope;

import com.google.common.collect.Lists;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.RanOn;
import dev.layerscope.api.Results;
import dev.layerscope.cache.Cache;
import dev.layerscope.compare.Comparison;
import dev.layerscope.compare.MatchedDump;
import dev.layerscope.compare.SelfCheck;
import dev.layerscope.compare.Settings;
import dev.layerscope.compare.Statistics;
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
import java.util.List;

/** An experiment whose inputs are all known by content, so that its results can be cached. */
record Trial(Workbench workbench, String model, Plan plan, RanOn ranOn, List<Sample> samples) {
  private static final String RESULTS = "results.json";

  Results results(Settings settings, Job job) {
    if (!settings.metrics().isEmpty()) {
      return measure(settings, job); // A lambda has no content to make a key of.
    }
    String key =
        Digest.of(
            programKey(),
            ranOn,
            settings,
            Lists.transform(samples, Sample::digest),
            OwnCode.digest("dev/layerscope/"));
    Cache.Entry entry =
        workbench
            .cache()
            .get(
                "compare",
                key,
                folder -> Json.write(folder.resolve(RESULTS), measure(settings, job)));
    return Json.MAPPER.readValue(entry.file(RESULTS), Results.class);
  }

  private Results measure(Settings settings, Job job) {
    Lowered lowered = lower(job);
    try (Torch torch = workbench.torch();
        var dumps = new Dumps(this, lowered)) {
      var comparison = new Comparison(torch, lowered.network(), settings);
      var total = new Statistics();
      for (int i = 0; i < samples.size(); i++) {
        int index = i;
        MatchedDump dump = ranOn == RanOn.HOST ? null : dumps.get(index, job);
        total.merge(
            job.stage(
                "compare",
                index,
                samples.size(),
                () -> comparison.measure(index, samples.get(index), dump)));
        dumps.settle(index == 0, total.worstSample() == index);
      }
      dumps.keepWorst();
      SelfCheck check = job.stage("check", () -> SelfCheck.run(torch, plan.model(), lowered));
      return comparison.results(total, check, ranOn);
    }
  }

  Lowered lower(Job job) {
    return workbench.toolchain().lower(plan, purpose(), job);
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
    Path bridge = workbench.installation().bridge();
    return Digest.of(plan.key(purpose()), Io.get("read the bridge", () -> Digest.ofFile(bridge)));
  }

  private Plan.Purpose purpose() {
    return ranOn == RanOn.HOST ? Plan.Purpose.HOST : Plan.Purpose.DUMP;
  }
}
