package dev.layerscope.compare.stats;

import dev.layerscope.api.Deviations;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.api.Range;
import dev.layerscope.api.RecipeError;
import dev.layerscope.api.Side;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.io.Cancellation;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.tensor.Tensor;
import java.lang.foreign.Arena;
import java.util.BitSet;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;

/** What tensors show by themselves, with no reference. */
public final class TensorSummary {
  private static final int BLOCK = 4096;

  private final DoubleSummaryStatistics finite = new DoubleSummaryStatistics();
  private final BitSet codes = new BitSet();
  private long nan;
  private long infinite;

  public static TensorSummary of(List<StoredTensor> tensors) {
    var summary = new TensorSummary();
    tensors.forEach(summary::add);
    return summary;
  }

  private void add(StoredTensor stored) {
    boolean narrow = !stored.type().dtype().isFloat() && stored.type().dtype().bytes() <= 2;
    try (Arena arena = Arena.ofConfined()) {
      Tensor tensor = stored.map(arena);
      var block = new double[BLOCK];
      for (long start = 0; start < tensor.size(); start += BLOCK) {
        Cancellation.check();
        int count = (int) Math.min(BLOCK, tensor.size() - start);
        tensor.read(start, block, count);
        for (int i = 0; i < count; i++) {
          if (Double.isFinite(block[i])) {
            finite.accept(block[i]);
          } else if (Double.isNaN(block[i])) {
            nan++;
          } else {
            infinite++;
          }
          if (narrow) {
            codes.set((int) block[i] - Short.MIN_VALUE);
          }
        }
      }
    }
  }

  /** The lowest and the highest finite value; or code, if there is no encoding. */
  public Optional<Range> range(Optional<Encoding> encoding) {
    if (finite.getCount() == 0) {
      return Optional.empty();
    }
    var raw = new Range(finite.getMin(), finite.getMax());
    return Optional.of(
        encoding.map(grid -> new Range(grid.value(raw.low()), grid.value(raw.high()))).orElse(raw));
  }

  /** A row that has only the numbers of this summary. */
  public Layer layer(LayerInfo info) {
    OptionalDouble none = OptionalDouble.empty();
    boolean seen = finite.getCount() + nan + infinite > 0;
    return new Layer(
        info,
        new Deviations(Optional.empty(), Optional.empty(), Optional.empty(), Optional.empty()),
        Optional.empty(),
        new RecipeError(none, none, none, none),
        Optional.empty(),
        codes.isEmpty() ? OptionalInt.empty() : OptionalInt.of(codes.cardinality()),
        range(info.encoding()),
        none,
        seen ? Map.of(Side.DEVICE, new Layer.NonFinite(nan, infinite)) : Map.of(),
        Map.of(),
        Optional.of("the range is that of the raw integers")
            .filter(_ -> seen && !info.dtype().isFloat() && info.encoding().isEmpty()));
  }
}
