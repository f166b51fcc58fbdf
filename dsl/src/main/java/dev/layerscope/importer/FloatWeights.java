package dev.layerscope.importer;

import com.google.common.collect.Lists;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Target;
import dev.layerscope.compare.walk.Operators;
import dev.layerscope.graph.Constant;
import dev.layerscope.graph.Grid;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.OpKind;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.graph.TensorType;
import dev.layerscope.io.progress.Job;
import dev.layerscope.model.ModelExport;
import dev.layerscope.pipeline.ExportedModel;
import dev.layerscope.pipeline.Plan;
import dev.layerscope.samples.Input;
import dev.layerscope.session.Session;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.worker.Torch;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.DoubleSummaryStatistics;
import java.util.HashMap;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.LongStream;

/**
 * Finds the float weights that a recorded network's weights were quantized from. They are matched
 * by value, since lowering does not keep their names.
 */
public final class FloatWeights {
  private static final int PROBES = 256;
  private static final double LEAST_SHARE = 0.99;

  private record Match(StoredTensor floats, double share, double error) {}

  private FloatWeights() {}

  /**
   * {@code recorded} with the float weights of a model. The weights as the quantizer sees them,
   * with batch norms folded in, are the same under every recipe.
   */
  static Network add(Network recorded, ModelExport given, Target target, Job job) {
    ExportedModel exported = given.resolve(job);
    List<Input> inputs = Input.of(recorded.graph());
    if (!Lists.transform(exported.inputs(), Input::type)
        .equals(Lists.transform(inputs, Input::type))) {
      throw new LayerscopeException(
          "Cannot use %s with this program: it takes %s, and the program takes %s. It is from a different build: give the model that was lowered, or none."
              .formatted(given.name(), Input.describe(exported.inputs()), Input.describe(inputs)));
    }
    if (!ImportedProgram.isQuantized(recorded)) {
      return recorded;
    }
    Session tools = given.session();
    var plan =
        new Plan(exported, ImportedProgram.recipe(recorded), List.of(exported.example()), target);
    Network own = tools.toolchain().lower(plan, Plan.Purpose.HOST, job).network();
    try (Torch torch = tools.torch()) {
      return job.stage("open", () -> add(torch, recorded, own, given.name()));
    }
  }

  /** Errors call the model {@code name}. */
  private static Network add(Torch torch, Network recorded, Network model, String name) {
    var operators = new Operators(torch, recorded);
    List<StoredTensor> candidates = floatConstants(model);
    var constants = new HashMap<>(recorded.constants());
    for (var entry : new TreeMap<>(recorded.constants()).entrySet()) {
      if (!(entry.getValue() instanceof Constant.Derived derived)
          || !derived.node().is(OpKind.DEQUANTIZE)
          || derived.type().size() <= 0) {
        continue;
      }
      String key = entry.getKey();
      Torch.Reading reading = torch.read(operators.constant(key, true));
      operators.sweep();
      torch.flush();
      int axis = derived.node().call().args().path(3).asInt(0);
      var probes = new Probes(reading.require(key), Grid.of(recorded, key), axis);
      StoredTensor floats = probes.best(candidates).orElseThrow(() -> noMatch(name, recorded, key));
      var type = new TensorType(floats.type().dtype(), derived.type().shape());
      var original = new StoredTensor(floats.file(), floats.offset(), type);
      constants.put(key, new Constant.Derived(derived.node(), original));
    }
    return new Network(
        recorded.graph(),
        constants,
        recorded.encodings(),
        recorded.partitions(),
        recorded.layout(),
        recorded.placement());
  }

  private static List<StoredTensor> floatConstants(Network model) {
    var floats = new ArrayList<StoredTensor>();
    for (Constant constant : new TreeMap<>(model.constants()).values()) {
      StoredTensor tensor =
          switch (constant) {
            case Constant.Stored stored -> stored.tensor();
            case Constant.Derived derived -> derived.original();
          };
      if (tensor != null && tensor.type().dtype().isFloat()) {
        floats.add(tensor);
      }
    }
    return floats;
  }

  private static LayerscopeException noMatch(String model, Network recorded, String constant) {
    String user =
        recorded.graph().users(constant).stream().map(Node::name).findFirst().orElse(constant);
    return new LayerscopeException(
        "Cannot use %s with this program: it has no weights that round to the program's %s of %s. It is from a different build: give the model that was lowered, or none."
            .formatted(model, recorded.type(constant), user));
  }

  /** Places in a quantized constant, whose scales lie along {@code axis} if it has several. */
  private record Probes(Tensor quantized, Optional<Grid> grid, int axis) {
    Optional<StoredTensor> best(List<StoredTensor> candidates) {
      return candidates.stream()
          .filter(candidate -> candidate.type().size() == quantized.size())
          .map(this::match)
          .filter(match -> match.share() >= LEAST_SHARE)
          .max(
              Comparator.comparingDouble(Match::share).thenComparingDouble(match -> -match.error()))
          .map(Match::floats);
    }

    private Match match(StoredTensor candidate) {
      long size = quantized.size();
      long[] places =
          (size <= PROBES ? LongStream.range(0, size) : new Random(0).longs(PROBES, 0, size))
              .toArray();
      DoubleSummaryStatistics span =
          LongStream.of(places).mapToDouble(quantized::get).summaryStatistics();
      int agreeing = 0;
      double error = 0;
      try (Arena arena = Arena.ofConfined()) {
        Tensor floats = candidate.map(arena);
        for (long place : places) {
          double exact = floats.get(place);
          double rounded = quantized.get(place);
          double step =
              grid.map(known -> known.scale(channel(known, place)))
                  .orElse((span.getMax() - span.getMin()) / 8);
          // A value beyond the codes saturates, as a bias does that overflows. Lowering pads some
          // kernels with the lowest code.
          boolean saturated =
              (Math.abs(exact) > Math.abs(rounded) || exact == 0)
                  && (rounded == span.getMin()
                      || rounded == span.getMax()
                      || grid.filter(known -> Math.abs(rounded) >= 0.999 * step * known.max())
                          .isPresent());
          boolean near = Math.abs(exact - rounded) <= 0.51 * step + 1e-5 * Math.abs(exact);
          agreeing += saturated || near ? 1 : 0;
          error += Math.min(Math.abs(exact - rounded), Float.MAX_VALUE);
        }
      }
      return new Match(candidate, agreeing / (double) places.length, error);
    }

    private int channel(Grid known, long place) {
      List<Long> shape = quantized.shape();
      if (!known.isPerChannel()) {
        return 0;
      }
      long stride = TensorType.sizeOf(shape.subList(axis + 1, shape.size()));
      return (int) (place / stride % shape.get(axis));
    }
  }
}
