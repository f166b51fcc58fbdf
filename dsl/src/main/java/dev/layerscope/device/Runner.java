package dev.layerscope.device;

import dev.layerscope.graph.Sample;
import java.nio.file.Path;

/** A program that is loaded somewhere and runs samples. */
public interface Runner extends AutoCloseable {
  /**
   * Runs the {@code index}th sample, and writes into {@code folder} what {@link Dump#read} reads.
   */
  void run(long index, Sample sample, Path folder);

  @Override
  void close();
}
