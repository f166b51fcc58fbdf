package dev.layerscope;

import dev.layerscope.samples.SampleSource;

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

  SampleSource source() {
    return source;
  }

  @Override
  public String toString() {
    return source.toString();
  }
}
