package dev.layerscope.device;

import dev.layerscope.executorch.Dump;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.SampleSteps;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;

/** A program that is loaded somewhere and runs samples. */
public interface Runner extends AutoCloseable {
  /** Takes the dump of each sample that has finished. */
  interface Sink {
    /** {@code fill} writes into a folder what {@link Dump#read} reads. */
    void accept(int index, Consumer<Path> fill);
  }

  /** Runs the sample at {@code first}, and as many of those before {@code end} as suits it. */
  void run(List<Sample> samples, int first, int end, Sink sink);

  /** Runs one step of a program without buffers, and writes its dump into {@code folder}. */
  void run(SampleSteps.Call call, Path folder);

  /** {@code scratch} is a folder to work in. */
  Timed time(Sample sample, Timed.Rounds rounds, Path scratch);

  @Override
  void close();
}
