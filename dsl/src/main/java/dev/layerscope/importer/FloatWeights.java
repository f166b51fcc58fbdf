package dev.layerscope.importer;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.compare.walk.Operators;
import dev.layerscope.graph.Constant;
import dev.layerscope.graph.Grid;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.OpKind;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.graph.TensorType;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.worker.Torch;
import java.lang.foreign.Arena;
import java.util.Comparator;
import java.util.DoubleSummaryStatistics;
import java.util.HashMap;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * Finds among a model's weights those that a recorded network's were quantized from. Names do not
 * survive.
 */
public final class FloatWeights {
  private static final int PROBES = 256;
  private static final double LEAST_SHARE = 0.99;

  private record Match(StoredTensor floats, double share, double error) {}

  private FloatWeights() {}

  /** {@code recorded} with the float weights of {@code model}, which errors call {@code name}. */
  public static Network add(Torch torch, Network recorded, Network model, String name) {
    var operators = new Operators(torch, recorded);
    List<StoredTensor> candidates =
        new TreeMap<>(model.constants())
            .values().stream()
                .flatMap(
                    constant ->
                        Stream.ofNullable(
                            constant instanceof Constant.Stored stored
                                ? stored.tensor()
                                : ((Constant.Derived) constant).original()))
                .filter(tensor -> tensor.type().dtype().isFloat())
                .toList();
    var constants = new HashMap<>(recorded.constants());
    new TreeMap<>(recorded.constants())
        .forEach(
            (key, constant) -> {
              if (constant instanceof Constant.Derived derived
                  && derived.node().is(OpKind.DEQUANTIZE)
                  && constant.type().size() > 0) {
                Torch.Reading reading = torch.read(operators.constant(key, true));
                operators.sweep();
                torch.flush();
                Tensor quantized = reading.require(key);
                Probes probes =
                    new Probes(
                        quantized,
                        Grid.of(recorded, key),
                        derived.node().call().args().path(3).asInt(0));
                StoredTensor floats =
                    candidates.stream()
                        .filter(candidate -> candidate.type().size() == quantized.size())
                        .map(candidate -> probes.match(candidate))
                        .filter(match -> match.share() >= LEAST_SHARE)
                        .max(
                            Comparator.comparingDouble(Match::share)
                                .thenComparingDouble(match -> -match.error()))
                        .map(Match::floats)
                        .orElseThrow(
                            () ->
                                new LayerscopeException(
                                    "Cannot use %s with this dump: it has no weights that round to the program's %s of %s. It is from a different build: give the model that was lowered, or none."
                                        .formatted(
                                            name,
                                            constant.type(),
                                            recorded.graph().users(key).stream()
                                                .map(Node::name)
                                                .findFirst()
                                                .orElse(key))));
                constants.put(
                    key,
                    new Constant.Derived(
                        derived.node(),
                        new StoredTensor(
                            floats.file(),
                            floats.offset(),
                            new TensorType(floats.type().dtype(), constant.type().shape()))));
              }
            });
    return new Network(
        recorded.graph(),
        constants,
        recorded.encodings(),
        recorded.partitions(),
        recorded.layout());
  }

  /** Places in a quantized constant, whose scales lie along {@code axis} if it has several. */
  private record Probes(Tensor quantized, Optional<Grid> grid, int axis) {
    Match match(StoredTensor candidate) {
      long[] places =
          (quantized.size() <= PROBES
                  ? LongStream.range(0, quantized.size())
                  : new Random(0).longs(PROBES, 0, quantized.size()))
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
          agreeing +=
              saturated || Math.abs(exact - rounded) <= 0.51 * step + 1e-5 * Math.abs(exact)
                  ? 1
                  : 0;
          error += Math.min(Math.abs(exact - rounded), Float.MAX_VALUE);
        }
      }
      return new Match(candidate, agreeing / (double) places.length, error);
    }

    private int channel(Grid known, long place) {
      List<Long> shape = quantized.shape();
      return known.isPerChannel()
          ? (int)
              (place / TensorType.sizeOf(shape.subList(axis + 1, shape.size())) % shape.get(axis))
          : 0;
    }
  }
}
