package dev.layerscope;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.io.Job;
import java.nio.file.Path;
import tech.tablesaw.api.Table;

/** What a report rests on: a trial, or a dump that can only be listed. */
sealed interface Basis permits Trial, Listing {
  Report report(Request request, Job job);

  /** Saves a sample's tensors into a folder, and lists them. */
  Table dump(Path folder, long sample, Job job);

  /** The trial, for what needs the graph and the tools. */
  Trial trial();

  int sampleCount();

  default int index(long sample) {
    if (sample < 0 || sample >= sampleCount()) {
      throw new LayerscopeException(
          "There is no sample %s. The samples are 0 to %s.".formatted(sample, sampleCount() - 1));
    }
    return (int) sample;
  }
}
