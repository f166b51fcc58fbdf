package dev.layerscope;

import dev.layerscope.samples.SampleSource;
import dev.layerscope.tensor.Tensor;

/**
 * Inputs for a model. Files are read when a result needs them, and are fitted to the model then.
 */
public final class Samples {
  private final SampleSource source;

  Samples(SampleSource source) {
    this.source = source;
  }

  /** The first {@code count} of these samples. There must be as many. */
  public Samples first(long count) {
    return new Samples(source.first(count));
  }

  /** These samples, then {@code more}. */
  public Samples and(Samples more) {
    return new Samples(source.and(more.source));
  }

  /**
   * These samples with the labels in a file: a {@code .npy} with the samples on its first axis, or
   * a text with a number or a transcript on each line.
   */
  public Samples labels(String file) {
    return new Samples(source.labels(file));
  }

  /** These samples with the labels along a tensor's first axis. */
  public Samples labels(Tensor labels) {
    return new Samples(source.labels(labels));
  }

  SampleSource source() {
    return source;
  }

  @Override
  public String toString() {
    return source.toString();
  }
}
