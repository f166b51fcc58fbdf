package dev.layerscope.task;

import com.google.common.collect.ContiguousSet;
import com.google.common.collect.Iterators;
import com.google.common.collect.Lists;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Sample;
import dev.layerscope.io.Digest;
import dev.layerscope.samples.GivenSample;
import dev.layerscope.samples.Input;
import dev.layerscope.samples.SampleStore;
import java.nio.file.Path;
import java.util.Iterator;
import java.util.List;

/** The consecutive samples of one task. {@code first} is the position of the first among all. */
public record Chunk(int first, List<Sample> samples) {
  private static final long MOST_ACTIVATIONS = 100_000_000;
  private static final int MOST_SAMPLES = 256;
  private static final int GROWTH = 16;

  /** The most samples of a chunk: about as many as an emulator runs in a quarter of a minute. */
  public static int longest(Network network) {
    long activations = network.graph().values().mapToLong(value -> value.type().size()).sum();
    return Math.clamp(MOST_ACTIVATIONS / Math.max(1, activations), 1, MOST_SAMPLES);
  }

  /**
   * The length of the chunk that starts at {@code first}. Chunks start short, so that few samples
   * still use many cores. They depend neither on the cores nor on the number of samples, so any
   * later run finds their results in the cache.
   */
  public static int length(int first, int longest) {
    return Math.min(longest, 1 + first / GROWTH);
  }

  /**
   * Writes the next samples of a stream into a folder, so that they can travel without the others.
   */
  public static Chunk write(
      Path folder, List<Input> inputs, Iterator<GivenSample> all, int first, int longest) {
    Iterator<GivenSample> own = Iterators.limit(all, length(first, longest));
    return new Chunk(first, SampleStore.writePart(folder.resolve("chunk.bin"), inputs, own, first));
  }

  public int end() {
    return first + samples.size();
  }

  public Sample at(int position) {
    return samples.get(position - first);
  }

  public String digest() {
    return Digest.of(first, Sample.digest(samples));
  }

  /** A list in which the samples have their true positions, which a runner's errors name. */
  List<Sample> atTheirPositions() {
    return Lists.transform(ContiguousSet.closedOpen(0, end()).asList(), this::at);
  }
}
