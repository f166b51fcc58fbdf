package dev.layerscope.analysis;

import dev.layerscope.api.Goal;
import dev.layerscope.api.Recipe;
import dev.layerscope.compare.Settings;
import dev.layerscope.graph.Sample;
import dev.layerscope.io.progress.Job;
import dev.layerscope.options.Precision;
import dev.layerscope.pipeline.TrialRequest.Ranking;
import dev.layerscope.repair.Trials;
import dev.layerscope.worker.TaskMetric;
import java.util.List;
import java.util.function.BooleanSupplier;

/** Does the slow work that the search asks for, with the real quantizer, compiler and device. */
record RepairTrials(
    Analysis start,
    Goal goal,
    HeldOutTrials host,
    ShippedSizes sizes,
    BooleanSupplier inTime,
    Job job)
    implements Trials {
  private static final int PROBED_SAMPLES = 2;

  @Override
  public Trial trial(Recipe recipe, Ranking ranking) {
    return host.trial(recipe, ranking);
  }

  @Override
  public Probe probe(Recipe recipe) {
    // A trial does not round to half precision, so the probe must judge all that is held out.
    boolean half = Precision.of(recipe.precision()).isHalf();
    // A metric over the whole set may have no value on a few samples.
    boolean wholeSet = start.settings().task().filter(TaskMetric::wholeSet).isPresent();
    List<Sample> samples =
        half || wholeSet ? host.heldOut() : Sample.spread(host.heldOut(), PROBED_SAMPLES);
    // Users' own columns play no part in the search, and would keep its runs out of the cache.
    Settings own = start.settings();
    var settings = new Settings(own.reference(), own.foldsRelu(), List.of(), own.task());
    return new Analysis(start.run().with(recipe, samples), settings)
        .probe(goal, host.floatScore(), job);
  }

  @Override
  public long shippedBytes(Recipe recipe) {
    return sizes.of(recipe);
  }

  @Override
  public boolean hasTime() {
    return inTime.getAsBoolean();
  }

  @Override
  public void announce(String activity) {
    job.announce(activity);
  }
}
