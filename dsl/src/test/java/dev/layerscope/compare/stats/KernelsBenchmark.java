package dev.layerscope.compare.stats;

import com.google.common.primitives.Doubles;
import com.google.common.primitives.Floats;
import dev.layerscope.api.Side;
import dev.layerscope.compare.LayerStatistics;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.tensor.Tensor;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import java.util.stream.DoubleStream;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Warmup;

/** {@code layerscope bench kernels}: the loops of the statistics, in nanoseconds a value. */
@State(Scope.Thread)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@OperationsPerInvocation(KernelsBenchmark.VALUES)
@Warmup(iterations = 3, time = 1)
@Measurement(iterations = 5, time = 1)
@Fork(1)
public class KernelsBenchmark {
  // No more than one part, so that one core does the work.
  static final int VALUES = 1 << 14;
  private static final Encoding BYTES = new Encoding(1 / 32.0, 128, 0, 255);

  private final double[] references = new Random(1).doubles(VALUES, -4, 4).toArray();
  private final double[] actuals =
      DoubleStream.of(references).map(value -> BYTES.value(BYTES.code(value))).toArray();
  private final Tensor reference = floats(references);
  private final Tensor actual = floats(actuals);

  private static Tensor floats(double[] values) {
    return Tensor.of(Floats.toArray(Doubles.asList(values)), 1, 16, VALUES / 16).copy();
  }

  @Benchmark
  public double[] momentsInAPlainLoop() {
    var lanes = new double[BlockSums.LARGEST + BlockSums.WIDTH];
    BlockSums.add(references, actuals, 0, VALUES, lanes);
    return lanes;
  }

  @Benchmark
  public double[] momentsInVectors() {
    var lanes = new double[BlockSums.LARGEST + BlockSums.WIDTH];
    var _ = VectorBlockSums.fill(references, actuals, VALUES, lanes);
    return lanes;
  }

  @Benchmark
  public Object allColumnsOfALayer() {
    var statistics = new LayerStatistics();
    statistics.addSides(0, 1, new Sides(reference, actual, actual.copy()), Side.FLOAT, BYTES);
    statistics.addRecipe(reference, null, BYTES);
    return statistics;
  }

  @Benchmark
  public Object theDevicesOwnError() {
    return Residual.of(reference, actual, BYTES, 1);
  }
}
