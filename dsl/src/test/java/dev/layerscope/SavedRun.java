package dev.layerscope;

import com.google.common.base.CaseFormat;
import dev.layerscope.align.NetworkReader;
import dev.layerscope.analysis.CompareRequest;
import dev.layerscope.analysis.ProgramRun;
import dev.layerscope.analysis.ResolvedProgram;
import dev.layerscope.api.CompareOption;
import dev.layerscope.api.Lowering;
import dev.layerscope.api.Observer;
import dev.layerscope.api.RanOn;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Soc;
import dev.layerscope.api.Target;
import dev.layerscope.compare.DeviceErrorTable;
import dev.layerscope.compare.SelfCheck;
import dev.layerscope.compare.Settings;
import dev.layerscope.executorch.Binary;
import dev.layerscope.executorch.Dump;
import dev.layerscope.executorch.InputList;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Sample;
import dev.layerscope.io.Io;
import dev.layerscope.io.Json;
import dev.layerscope.io.progress.Job;
import dev.layerscope.pipeline.BuildSpec;
import dev.layerscope.pipeline.Lowered;
import dev.layerscope.run.RecordedDumps;
import dev.layerscope.samples.Input;
import dev.layerscope.samples.InputListReader;
import dev.layerscope.samples.SampleSource;
import dev.layerscope.session.Session;
import dev.layerscope.whatif.WhatIfRunner;
import dev.layerscope.worker.Torch;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.apache.commons.compress.archivers.examples.Expander;

/**
 * Small models whose lowered graphs, samples and dumps are stored in src/test/runs, so that the
 * analysis can be tested without lowering. {@link SavedRunWriter} records them.
 */
public enum SavedRun {
  ACTIVATION_OUTLIERS("faults.py:massive_channel", Recipe.A8W8, RanOn.HOST),
  ACTIVATION_ROUNDING("faults.py:many_roundings", Recipe.A8W8, RanOn.HOST),
  BACKEND_OP("faults.py:log_inside", Recipe.A16W8, RanOn.HTP_EMULATOR),
  BIAS_OVERFLOW("faults.py:dead_channel", Recipe.A16W8, RanOn.HOST),
  BIAS_WRAP("faults.py:large_bias", Recipe.A16W8, RanOn.HOST),
  BOUNDARY_TYPE("models.py:folded_relu", Recipe.A16W8, RanOn.LPAI_REHEARSAL),
  CACHE_POSITION("decoders.py:late_slot", StepsTest.DELEGATED, RanOn.HOST),
  CACHE_POSITION_EARLY("decoders.py:early_slot", StepsTest.DELEGATED, RanOn.HOST),
  CACHE_ROUNDING("decoders.py:loud_cache", StepsTest.DELEGATED, RanOn.HOST),
  CACHE_SCALE("decoders.py:wrong_scale", StepsTest.DELEGATED, RanOn.HOST),
  EMBEDDING_ROUNDING("decoders.py:one_loud_token", StepsTest.DELEGATED, RanOn.HOST),
  HEAD_ROUNDING("decoders.py:uneven_head", Recipe.A16W8.observer(Observer.MIN_MAX), RanOn.HOST),
  MASK_LENGTH("decoders.py:short_mask", StepsTest.DELEGATED, RanOn.HOST),
  MASSIVE_VALUES("decoders.py:massive_values", StepsTest.DELEGATED, RanOn.HOST),
  STATE_ENCODING("decoders.py:growing_stream", StepsTest.DELEGATED, RanOn.HTP_EMULATOR),
  STUCK_POSITION("decoders.py:stuck_position", StepsTest.DELEGATED, RanOn.HOST),
  CHANNEL_IMBALANCE("faults.py:faint_channel", Recipe.A8W8, RanOn.HOST),
  CLIPPING("faults.py:quiet_start", Recipe.A16W8, RanOn.HOST),
  CONCAT_RANGE("faults.py:detector", Recipe.A8W8, RanOn.HOST),
  CONSTANT_MISMATCH(
      "faults.py:linear",
      Recipe.A8W8.annotatedBy("src/test/python/faults.py:clips_a_weight"),
      RanOn.HOST),
  ENCODING_MISMATCH("miscompiled.py:wrong_scale", Recipe.A8W8, RanOn.HTP_EMULATOR),
  FP16_OVERFLOW("faults.py:large_square", Recipe.FP16, RanOn.HTP_EMULATOR),
  LAYOUT_MISMATCH("miscompiled.py:wrong_axes", Recipe.A8W8, RanOn.HTP_EMULATOR),
  LOST_BIAS("harness.py:forgetful", Recipe.A16W8, RanOn.HTP_EMULATOR),
  LOST_BIAS_WITH_BLOCKS("harness.py:forgetful", Recipe.A16W4.blocks(32), RanOn.HTP_EMULATOR),
  /** QNN's own fault, which about one lowering in fifteen has. */
  MISCOMPILED_BLOCKS("harness.py:wide", Recipe.A16W4.blocks(32), RanOn.HTP_EMULATOR),
  MASK_CONSTANT("faults.py:mask_in_a_buffer", Recipe.A16W8, RanOn.HOST),
  RANDOM_MODEL("as_written.py:always_drops", Recipe.A8W8, RanOn.HOST),
  MULTIPLIER_UNDERFLOW("faults.py:pruned_channel", Recipe.A16W8, RanOn.HTP_EMULATOR),
  SHARED_BIAS("faults.py:one_layer_twice", Recipe.A8W8, RanOn.HTP_EMULATOR),
  STALE_STATE("stateful.py:delay", Recipe.A16W8.stateOnCpu(), RanOn.HTP_EMULATOR),
  WEIGHT_GRANULARITY("faults.py:depthwise", Recipe.A16W8.perChannelConv(false), RanOn.HOST),
  WEIGHT_ROUNDING("faults.py:amplified_weights", Recipe.A16W8, RanOn.HOST),
  TWO_FAULTS("faults.py:two_faults", Recipe.A8W8, RanOn.HOST);

  static final String CALIBRATION = "calibration_list.txt";
  static final String FLOAT_SQNR = "float_sqnr.json";

  final String factory;

  @SuppressWarnings("ImmutableEnumChecker") // A recipe is immutable.
  final Recipe recipe;

  final RanOn ranOn;

  SavedRun(String factory, Recipe recipe, RanOn ranOn) {
    this.factory = factory;
    this.recipe = recipe;
    this.ranOn = ranOn;
  }

  /** The run that shows the cause with this id. */
  static SavedRun of(String cause) {
    return valueOf(CaseFormat.LOWER_HYPHEN.to(CaseFormat.UPPER_UNDERSCORE, cause));
  }

  Path zip() {
    return Path.of(
        "src/test/runs", CaseFormat.UPPER_UNDERSCORE.to(CaseFormat.LOWER_HYPHEN, name()) + ".zip");
  }

  Target target() {
    if (this == STATE_ENCODING) {
      return Tools.HTP.with(Lowering.integerIo());
    }
    return ranOn == RanOn.LPAI_REHEARSAL ? Layerscope.lpai(Soc.SM8850).rehearsal() : Tools.HTP;
  }

  public Report compare(CompareOption... options) {
    return compareAs(recipe, options);
  }

  /** As if the program had been built with {@code other}, which must give the same graph. */
  Report compareAs(Recipe other, CompareOption... options) {
    return new Report(
        Session.withJob(job -> load(other, job).report(CompareRequest.of(options), job)));
  }

  /** Gives {@code work} the what-ifs of the run's graph, and how its program was built. */
  public <T> T withWhatIfs(BiFunction<WhatIfRunner, BuildSpec, T> work) {
    return Session.withJob(
        job -> {
          ProgramRun run = load(recipe, job);
          try (Torch torch = Tools.SHARED.torch()) {
            Settings settings = run.analysis(CompareRequest.of()).settings();
            return work.apply(
                new WhatIfRunner(torch, run.lower(job).network(), settings), run.program().spec());
          }
        });
  }

  private ProgramRun load(Recipe built, Job job) {
    Path folder = Tools.SHARED.cache().newFolder().path();
    Io.run("unpack " + zip(), () -> new Expander().expand(zip(), folder));
    Network network = NetworkReader.read(folder, !recipe.isQuantized());
    List<Input> inputs = Input.of(network.graph());
    Function<String, List<Sample>> listed =
        list ->
            SampleSource.ofRaw(list, () -> InputListReader.read(folder.resolve(list), inputs))
                .resolve(Tools.SHARED.cache(), inputs, job);
    List<Sample> samples = listed.apply(InputList.FILE);
    // The compiled program is not stored, so a file that QNN cannot read stands for it.
    var lowered = new Lowered(network, Binary.of(folder.resolve(FLOAT_SQNR)));
    var program =
        new Stored(
            factory,
            new BuildSpec(built, target(), listed.apply(CALIBRATION)),
            lowered,
            Json.read(folder.resolve(FLOAT_SQNR)).asDouble());
    if (ranOn == RanOn.HOST) {
      return new ProgramRun(program, Optional.empty(), samples);
    }
    List<Dump> dumps =
        IntStream.range(0, samples.size())
            .mapToObj(index -> Dump.read(folder.resolve("dump" + index)))
            .toList();
    return new ProgramRun(program, new RecordedDumps(dumps, ranOn, DeviceErrorTable.NONE), samples);
  }

  private record Stored(String model, BuildSpec spec, Lowered lowered, double floatSqnr)
      implements ResolvedProgram {
    @Override
    public Session session() {
      return Tools.SHARED;
    }

    @Override
    public Lowered lower(Job job) {
      return lowered;
    }

    @Override
    public Optional<Binary> plain(Job job) {
      return Optional.empty();
    }

    @Override
    public Optional<String> key() {
      return Optional.empty();
    }

    @Override
    public SelfCheck check(Torch torch, Lowered unused, Job job) {
      return new SelfCheck(
          OptionalDouble.of(floatSqnr), OptionalDouble.empty(), OptionalDouble.empty(), Map.of());
    }

    @Override
    public List<String> notes() {
      return List.of();
    }
  }
}
