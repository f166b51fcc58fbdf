package dev.layerscope;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.compare.Settings;

/** What a report rests on: a trial, a dump that can only be listed, or a bundle. */
sealed interface Basis permits Trial, Listing, Unbundled {
  /** The trial, for what needs the graph and the tools. */
  Trial trial();

  Tensors tensors(Settings settings);

  int sampleCount();

  default int index(long sample) {
    if (sample < 0 || sample >= sampleCount()) {
      throw new LayerscopeException(
          "There is no sample %s. The samples are 0 to %s.".formatted(sample, sampleCount() - 1));
    }
    return (int) sample;
  }
}
