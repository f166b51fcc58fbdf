package dev.layerscope.program;

import dev.layerscope.analysis.BuiltProgram;
import dev.layerscope.analysis.ProgramRun;
import dev.layerscope.analysis.ResolvedProgram;
import dev.layerscope.analysis.ShippedProgram;
import dev.layerscope.api.Device;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Place;
import dev.layerscope.api.Target;
import dev.layerscope.executorch.Binary;
import dev.layerscope.executorch.Environment;
import dev.layerscope.graph.LayerInfos;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Sample;
import dev.layerscope.importer.QuantizedArchive;
import dev.layerscope.io.Cancellation;
import dev.layerscope.io.progress.Job;
import dev.layerscope.model.QuantizedModel;
import dev.layerscope.options.LoweringKind;
import dev.layerscope.pipeline.BuildMode;
import dev.layerscope.pipeline.Lowered;
import dev.layerscope.pipeline.LoweringOptions;
import dev.layerscope.pipeline.Obstacle;
import dev.layerscope.pipeline.Plan;
import dev.layerscope.report.LayerFinder;
import dev.layerscope.run.CheckedPlace;
import dev.layerscope.run.Executable;
import dev.layerscope.run.PlainRun;
import dev.layerscope.samples.SampleSource;
import dev.layerscope.session.Session;
import java.util.List;
import java.util.Optional;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** A model, a recipe and a target; with {@code taps}, the layers to return in place of a dump. */
public record ModelProgram(QuantizedModel quantized, Target target, Optional<List<String>> taps)
    implements ProgramSource {
  private static final String ALL = "*";

  /** Checks what can be checked at once, such as the SDK. */
  public static ModelProgram of(QuantizedModel quantized, Target target) {
    return new ModelProgram(quantized.checkedFor(target), target, Optional.empty());
  }

  @Override
  public ModelProgram requireModel(String action) {
    return this;
  }

  /** A run of F and Q alone, for which nothing is compiled. */
  public ProgramRun onHost(SampleSource samples, Job job) {
    return new ProgramRun(
        QuantizedArchive.orBuilt(
            new BuiltProgram(quantized, quantized.plan(target, job), Plan.Purpose.HOST), job),
        Optional.empty(),
        quantized.fullShapeSamples(samples, job));
  }

  public ModelProgram withTaps(String... layers) {
    List<String> all = Stream.concat(taps.orElse(List.of()).stream(), Stream.of(layers)).toList();
    return new ModelProgram(quantized, target, Optional.of(all));
  }

  @Override
  public Session session() {
    return quantized.session();
  }

  @Override
  public ProgramSource uncached() {
    return new ModelProgram(quantized.uncached(), target, taps);
  }

  @Override
  public SampleSource samples() {
    return quantized.samples();
  }

  @Override
  public ProgramRun resolve(Place place, SampleSource samples, Job job) {
    requireDumpOrTaps(place);
    CheckedPlace checked = CheckedPlace.of(session(), place, target, job);
    return new ProgramRun(
        QuantizedArchive.orBuilt(build(place, job), job),
        checked,
        quantized.fullShapeSamples(samples, job));
  }

  @Override
  public PlainRun plain(Place place, SampleSource samples, Job job) {
    CheckedPlace checked = CheckedPlace.of(session(), place, target, job);
    List<Sample> stored = quantized.export().fit(samples, job);
    Lowered lowered = asShipped(place, job).lowerExactly(job);
    return new PlainRun(
        checked, Executable.plain(lowered.binary().orElseThrow(), lowered.network()), stored);
  }

  @Override
  public ShippedProgram shipped(Place place, Job job) {
    CheckedPlace checked = CheckedPlace.of(session(), place, target, job);
    BuiltProgram built = asShipped(place, job);
    Lowered lowered = built.lowerExactly(job);
    ResolvedProgram program = QuantizedArchive.orBuilt(built, job);
    return new ShippedProgram(
        program,
        built.plan().model().quantized() ? program.lower(job) : lowered,
        checked,
        built.plan().model().inputs());
  }

  @Override
  public Binary binary(Place place, Job job) {
    return asShipped(place, job).lowerExactly(job).binary().orElseThrow();
  }

  /**
   * Fails if an operator keeps the recipe from lowering. Any other failure may be this machine's
   * alone, and a script is often run on another.
   */
  public void requireNoObstacle(Job job) {
    try {
      if (!session().toolchain().hasLowered(quantized.plan(target, job), Plan.Purpose.DUMP)) {
        var _ = asShipped(Device.of(""), job).lowerExactly(job);
      }
    } catch (LayerscopeException failure) {
      Cancellation.rethrow(failure);
      if (Obstacle.behind(failure).isPresent()) {
        throw failure;
      }
    }
  }

  private BuiltProgram asShipped(Place place, Job job) {
    var mode = new BuildMode(CheckedPlace.environment(place), Optional.empty());
    Plan plan = quantized.plan(target, job).with(mode);
    return new BuiltProgram(quantized, plan, Plan.Purpose.PLAIN);
  }

  @Override
  public Partitioned partitioned(Job job) {
    Plan plan = quantized.plan(target, job);
    Network network = session().toolchain().lower(plan, Plan.Purpose.HOST, job).network();
    return new Partitioned(network, plan.recipe(), target);
  }

  @Override
  public String title() {
    return quantized.export().name() + ", " + quantized.recipe() + ", " + target;
  }

  public void requireDumpOrTaps(Place place) {
    if (CheckedPlace.environment(place) == Environment.ADSP && taps.isEmpty()) {
      throw ProgramSource.noDumpInDirectMode();
    }
  }

  /** The program for a place, which need not be at hand. */
  public BuiltProgram build(Place place, Job job) {
    Plan plan = quantized.plan(target, job);
    // A program that the device compiles cannot dump, so by default every layer is tapped.
    boolean tapsAll =
        taps.isEmpty() && new LoweringOptions(target).has(LoweringKind.ONLINE_PREPARE);
    Optional<List<String>> wanted = tapsAll ? Optional.of(List.of(ALL)) : taps;
    var mode =
        new BuildMode(
            CheckedPlace.environment(place), wanted.map(names -> atenNodes(plan, names, job)));
    return new BuiltProgram(quantized, plan.with(mode), Plan.Purpose.DUMP);
  }

  /**
   * The exported model's nodes for layers that are named as in reports. Taps go onto these nodes.
   */
  private List<String> atenNodes(Plan plan, List<String> names, Job job) {
    if (names.isEmpty() || !plan.model().isOneCall()) {
      return List.of();
    }
    List<LayerInfo> layers =
        LayerInfos.of(session().toolchain().lower(plan, Plan.Purpose.HOST, job).network());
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
            "Cannot tap %s: a tap is a float result of an operator of the exported model. Tap a layer near it."
                .formatted(name));
      }
      chosen.add(layer.atenNode());
    }
    return List.copyOf(chosen);
  }
}
