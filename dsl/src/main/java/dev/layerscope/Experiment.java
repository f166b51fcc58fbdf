package dev.layerscope;

import dev.layerscope.api.Backend;
import dev.layerscope.api.CompareOption;
import dev.layerscope.api.Goal;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Place;
import dev.layerscope.api.RanOn;
import dev.layerscope.api.Side;
import dev.layerscope.api.Target;
import dev.layerscope.compare.Settings;
import dev.layerscope.diagnose.Diagnosis;
import dev.layerscope.io.Job;
import dev.layerscope.toolchain.Plan;
import dev.layerscope.toolchain.Sdk;
import dev.layerscope.toolchain.TaskMetric;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A comparison as described. Without a place it is on the host alone. */
record Experiment(Quantized quantized, Target target, @Nullable Place place, Samples samples) {
  Report compare(CompareOption... options) {
    Settings settings = settings(options);
    return Workbench.withJob(job -> resolve(job).report(settings, goal(options), job));
  }

  List<Finding> inspect(CompareOption... options) {
    Settings settings = settings(options);
    return Workbench.withJob(job -> resolve(job).inspect(settings, goal(options), job));
  }

  private static Goal goal(CompareOption... options) {
    List<Goal> goals =
        Stream.of(options).filter(Goal.class::isInstance).map(Goal.class::cast).distinct().toList();
    if (goals.size() > 1) {
      throw new LayerscopeException(
          "A comparison has one goal, but was given " + goals + ". Keep one atLeast(...).");
    }
    return goals.stream().findFirst().orElse(Diagnosis.DEFAULT_GOAL);
  }

  Trial resolve(Job job) {
    Exported exported = quantized.exported();
    Plan plan = quantized.plan(target, job);
    return new Trial(quantized, plan, ranOn(), samples.resolve(exported, job));
  }

  private RanOn ranOn() {
    if (place == null) {
      return RanOn.HOST;
    }
    if (target.backend() == Backend.HTP) {
      return RanOn.HTP_EMULATOR;
    }
    return target.isRehearsal() ? RanOn.LPAI_REHEARSAL : RanOn.LPAI_SIMULATOR;
  }

  private Settings settings(CompareOption... options) {
    Side reference = Side.FLOAT;
    var metrics = new ArrayList<CompareOption.Metric>();
    var taken = new HashSet<>(Set.of("sqnr", "cosine", "mse", "l1", "max"));
    for (CompareOption option : options) {
      switch (option) {
        case Goal _ -> {}
        case CompareOption.Reference chosen -> reference = chosen.side();
        case CompareOption.Metric metric -> {
          if (!taken.add(metric.name().strip().toLowerCase(Locale.ROOT))) {
            throw new LayerscopeException(
                "The report has a metric '" + metric.name() + "' already. Choose another name.");
          }
          metrics.add(metric);
        }
      }
    }
    return new Settings(
        reference,
        !Sdk.needsLpai(target),
        List.copyOf(metrics),
        goal(options).metric().map(TaskMetric::parse));
  }
}
