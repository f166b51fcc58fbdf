package dev.layerscope.compare;

import com.google.common.primitives.Doubles;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.graph.TensorType;
import dev.layerscope.tensor.Tensor;
import java.util.List;
import java.util.stream.LongStream;

/**
 * A way to read classes from one output.
 *
 * @param stride the distance between the scores of one answer's classes; 0 if one value gives the
 *     answer
 * @param classes how many there are; 0 if the output holds them as integers
 * @param threshold above which a single float stands for class 1
 * @param answers how many a sample has
 */
public record AnswerForm(int output, long stride, long classes, double threshold, long answers) {
  static AnswerForm ofIntegers(int output, TensorType type) {
    return new AnswerForm(output, 0, 0, 0, type.size());
  }

  static AnswerForm along(int output, TensorType type, int axis) {
    long classes = type.shape().get(axis);
    return new AnswerForm(
        output,
        TensorType.sizeOf(type.shape().subList(axis + 1, type.rank())),
        classes,
        0,
        type.size() / classes);
  }

  static AnswerForm binary(int output, TensorType type, double threshold) {
    return new AnswerForm(output, 0, 2, threshold, type.size());
  }

  /** The class of each answer. Of equal scores the first wins, and NaN gives -1. */
  public long[] read(List<StoredTensor> outputs) {
    Tensor values = outputs.get(output).read();
    return LongStream.range(0, answers).map(answer -> read(values, answer)).toArray();
  }

  private long read(Tensor values, long answer) {
    if (stride == 0) {
      double value = values.get(answer);
      return classes == 0
          ? Math.round(value)
          : Double.isNaN(value) ? -1 : value > threshold ? 1 : 0;
    }
    long start = answer / stride * stride * classes + answer % stride;
    double[] scores =
        LongStream.range(0, classes).mapToDouble(at -> values.get(start + at * stride)).toArray();
    return Doubles.indexOf(scores, Doubles.max(scores));
  }
}
