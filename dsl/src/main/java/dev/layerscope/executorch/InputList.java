package dev.layerscope.executorch;

import static java.util.stream.Collectors.joining;

import com.google.common.io.MoreFiles;
import dev.layerscope.graph.Sample;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Writes the runner's list of samples: a line for each, with the name of a file of raw bytes for
 * each input.
 */
public final class InputList {
  public static final String FILE = "input_list.txt";

  private InputList() {}

  /** The name of one input's file. */
  public static String name(String prefix, long sample, int input) {
    return prefix + "_input_" + sample + "_" + input + ".raw";
  }

  /** The list of the files that {@link #name} names. */
  public static String text(String prefix, int samples, int inputs) {
    return IntStream.range(0, samples)
        .mapToObj(
            sample ->
                IntStream.range(0, inputs)
                    .mapToObj(input -> name(prefix, sample, input))
                    .collect(joining(" ", "", "\n")))
        .collect(joining());
  }

  /** Writes a list, and beside it the files that it names. */
  public static void write(Path list, String prefix, List<Sample> samples) throws IOException {
    int inputs = samples.isEmpty() ? 0 : samples.getFirst().inputs().size();
    Files.writeString(list, text(prefix, samples.size(), inputs));
    for (int sample = 0; sample < samples.size(); sample++) {
      for (int input = 0; input < inputs; input++) {
        Path file = list.resolveSibling(name(prefix, sample, input));
        samples.get(sample).inputs().get(input).bytes().copyTo(MoreFiles.asByteSink(file));
      }
    }
  }
}
