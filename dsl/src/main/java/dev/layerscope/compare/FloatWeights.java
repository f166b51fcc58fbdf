package dev.layerscope.compare;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.graph.Constant;
import dev.layerscope.graph.Grid;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.graph.TensorType;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.toolchain.Torch;
import java.lang.foreign.Arena;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * Finds among a model's weights those that a recorded network's were quantized from. Names do not
 * survive.
 */
public final class FloatWeights {
  private static final int PROBES = 256;
  // The rest may have saturated, as a bias does that overflows.
  private static final double LEAST_SHARE = 0.5;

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
                  && derived.node().op().startsWith("dequantize")
                  && constant.type().size() > 0) {
                Torch.Reading reading = torch.read(operators.constant(key, true));
                operators.sweep();
                torch.flush();
                Tensor quantized = reading.require(key);
                double step =
                    Grid.of(recorded, key)
                        .map(grid -> Collections.max(grid.scales()))
                        .orElseGet(() -> probes(quantized).map(Math::abs).max().orElse(0) / 4);
                StoredTensor floats =
                    candidates.stream()
                        .filter(candidate -> candidate.type().size() == quantized.size())
                        .map(candidate -> match(candidate, quantized, step))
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

  private static Match match(StoredTensor candidate, Tensor quantized, double step) {
    try (Arena arena = Arena.ofConfined()) {
      double[] floats = probes(candidate.map(arena)).toArray();
      double[] rounded = probes(quantized).toArray();
      double[] errors =
          IntStream.range(0, floats.length)
              .mapToDouble(
                  i -> Math.max(0, Math.abs(floats[i] - rounded[i]) - 1e-5 * Math.abs(floats[i])))
              .toArray();
      return new Match(
          candidate,
          Arrays.stream(errors).filter(error -> error <= 0.51 * step).count()
              / (double) errors.length,
          Arrays.stream(errors).sum());
    }
  }

  private static DoubleStream probes(Tensor tensor) {
    return (tensor.size() <= PROBES
            ? LongStream.range(0, tensor.size())
            : new Random(0).longs(PROBES, 0, tensor.size()))
        .mapToDouble(tensor::get);
  }
}
