package dev.layerscope.samples;

import com.google.common.collect.Lists;
import com.google.common.collect.Streams;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.tensor.Tensor;
import java.util.List;
import java.util.Optional;

/**
 * A sample as it was given, before it is fitted to a model and stored. {@code origin} is its file
 * in a folder of samples, or empty.
 */
public record GivenSample(List<Tensor> inputs, Optional<GivenLabel> label, String origin) {
  public GivenSample(List<Tensor> inputs, Optional<GivenLabel> label) {
    this(inputs, label, "");
  }

  GivenSample with(GivenLabel other) {
    return new GivenSample(inputs, Optional.of(other), origin);
  }

  public GivenSample(List<Tensor> inputs) {
    this(inputs, Optional.empty());
  }

  public static GivenSample of(Sample stored) {
    return new GivenSample(
        Lists.transform(stored.inputs(), StoredTensor::read), stored.label().map(GivenLabel::of));
  }

  /** The samples, each with its label. There must be as many of both. */
  static List<GivenSample> zip(List<List<Tensor>> samples, List<GivenLabel> labels) {
    return Streams.zip(
            samples.stream(),
            labels.stream(),
            (inputs, label) -> new GivenSample(inputs, Optional.of(label)))
        .toList();
  }
}
