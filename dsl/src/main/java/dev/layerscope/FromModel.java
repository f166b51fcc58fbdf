package dev.layerscope;

import dev.layerscope.api.Device;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Place;
import dev.layerscope.api.Target;
import dev.layerscope.compare.LayerInfos;
import dev.layerscope.executorch.Binary;
import dev.layerscope.executorch.Environment;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Sample;
import dev.layerscope.io.Job;
import dev.layerscope.toolchain.Demands;
import dev.layerscope.toolchain.Form;
import dev.layerscope.toolchain.Lowered;
import dev.layerscope.toolchain.Obstacle;
import dev.layerscope.toolchain.Plan;
import dev.layerscope.view.LayerFinder;
import java.util.List;
import java.util.Optional;
import java.util.TreeSet;
import java.util.function.Predicate;

/** A model, a recipe and a target; with {@code taps}, the layers to return in place of a dump. */
record FromModel(Quantized quantized, Target target, Optional<List<String>> taps)
    implements Blueprint {
  private static final String ALL = "*";

  /** The model behind a program. {@code doing} completes "Cannot ...". */
  static FromModel of(Blueprint blueprint, String doing) {
    if (blueprint instanceof FromModel model) {
      return model;
    }
    throw new LayerscopeException(
        "Cannot %s a program that is compiled already. Start from model(...).export().quantize(...).lower(...)."
            .formatted(doing));
  }

  @Override
  public Workbench workbench() {
    return quantized.exported().workbench();
  }

  @Override
  public Blueprint uncached() {
    return new FromModel(quantized.uncached(), target, taps);
  }

  @Override
  public Samples samples() {
    return quantized.samples();
  }

  @Override
  public Trial resolve(Place place, Samples samples, Job job) {
    requireVisible(place);
    Venue venue = Venue.of(workbench(), place, target, job);
    return new Trial(build(place, job), venue, quantized.wholeSamples(samples, job));
  }

  @Override
  public Plain plain(Place place, Samples samples, Job job) {
    Venue venue = Venue.of(workbench(), place, target, job);
    List<Sample> stored = samples.resolve(quantized.exported(), job);
    Lowered lowered = shipped(place, job);
    return new Plain(
        venue, Executable.plain(lowered.binary().orElseThrow(), lowered.network()), stored);
  }

  @Override
  public Binary binary(Place place, Job job) {
    return shipped(place, job).binary().orElseThrow();
  }

  /**
   * Fails if an operator keeps the recipe from lowering. Any other failure may be this machine's
   * alone, and a script is often run on another.
   */
  void requireNoObstacle(Job job) {
    try {
      if (!workbench().toolchain().hasLowered(quantized.plan(target, job), Plan.Purpose.DUMP)) {
        var _ = shipped(Device.of(""), job);
      }
    } catch (LayerscopeException failure) {
      Job.rethrowIfCancelled(failure);
      if (Obstacle.behind(failure).isPresent()) {
        throw failure;
      }
    }
  }

  private Lowered shipped(Place place, Job job) {
    Plan plan =
        quantized.plan(target, job).with(new Form(Venue.environment(place), Optional.empty()));
    return new Built(quantized, plan, Plan.Purpose.PLAIN).lowerExactly(job);
  }

  @Override
  public Network network(Job job) {
    return workbench()
        .toolchain()
        .lower(quantized.plan(target, job), Plan.Purpose.HOST, job)
        .network();
  }

  @Override
  public String title() {
    return quantized.exported().name() + ", " + quantized.recipe() + ", " + target;
  }

  void requireVisible(Place place) {
    if (Venue.environment(place) == Environment.ADSP && taps.isEmpty()) {
      throw Blueprint.noDumpInDirectMode();
    }
  }

  /** The program for a place, which need not be at hand. */
  Built build(Place place, Job job) {
    Plan plan = quantized.plan(target, job);
    // What the device compiles cannot dump.
    Optional<List<String>> wanted =
        taps.or(() -> Optional.of(List.of(ALL)).filter(_ -> Demands.has(target, "onlinePrepare")));
    var form = new Form(Venue.environment(place), wanted.map(names -> atenNodes(plan, names, job)));
    return new Built(quantized, plan.with(form), Plan.Purpose.DUMP);
  }

  /** Users name layers as reports do, and a tap goes onto the exported model, before lowering. */
  private List<String> atenNodes(Plan plan, List<String> names, Job job) {
    if (names.isEmpty() || !plan.model().isOneCall()) {
      return List.of();
    }
    List<LayerInfo> layers =
        LayerInfos.of(workbench().toolchain().lower(plan, Plan.Purpose.HOST, job).network());
    Predicate<LayerInfo> tappable =
        layer ->
            !layer.atenNode().isEmpty()
                && !layer.where().equals("input")
                && layer.dtype().isFloat();
    var chosen = new TreeSet<String>();
    for (String name : names) {
      if (name.equals(ALL)) {
        layers.stream().filter(tappable).map(LayerInfo::atenNode).forEach(chosen::add);

        continue;
      }
      LayerInfo layer = layers.get(LayerFinder.position(layers, name));
      if (!tappable.test(layer)) {
        throw new LayerscopeException(
            "Cannot tap "
                + name
                + ": a tap is a float result of an operator of the exported model. Tap a layer near it.");
      }
      chosen.add(layer.atenNode());
    }
    return List.copyOf(chosen);
  }
}
