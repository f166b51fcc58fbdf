package dev.layerscope.executorch;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Ascii;
import com.google.common.base.Splitter;
import com.google.common.collect.ImmutableMultiset;
import com.google.common.collect.Lists;
import com.google.common.collect.Multiset;
import com.google.common.collect.Streams;
import com.google.common.io.MoreFiles;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.graph.TensorType;
import dev.layerscope.io.Io;
import dev.layerscope.text.Numbers;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/**
 * The runner's list of samples: a line for each, with the name of a file of raw bytes for each
 * input.
 */
public final class InputList {
  public static final String FILE = "input_list.txt";

  private static final long LARGEST = 1 << 24;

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

  /** The samples of a list, up to the first whose files are missing or do not fit. */
  public static List<List<StoredTensor>> read(Path list, List<TensorType> types) {
    return read(list, lines(list), types);
  }

  private static List<List<StoredTensor>> read(
      Path list, List<List<String>> lines, List<TensorType> types) {
    Multiset<String> baseNames =
        lines.stream()
            .flatMap(List::stream)
            .distinct()
            .map(InputList::baseName)
            .collect(ImmutableMultiset.toImmutableMultiset());
    // A list may have the device's paths. Their base names will do, unless two paths share one.
    Function<String, Path> locate =
        name -> {
          Path given = list.resolveSibling(name);
          boolean asGiven = Files.exists(given) || baseNames.count(baseName(name)) > 1;
          return asGiven ? given : list.resolveSibling(baseName(name));
        };
    return lines.stream()
        .map(names -> sample(Lists.transform(names, locate::apply), types))
        .takeWhile(sample -> !sample.isEmpty())
        .toList();
  }

  /** Every sample of a list, or an error. */
  public static List<List<StoredTensor>> readAll(Path list, List<TensorType> types) {

    long size = list.toFile().length();
    if (size > LARGEST) {
      throw new LayerscopeException(
          "Cannot read %s: it has %s, and an input list may have %s. Give the list, not a tensor's file."
              .formatted(list, Numbers.megabytes(size), Numbers.megabytes(LARGEST)));
    }
    List<List<String>> lines = lines(list);
    List<List<StoredTensor>> samples;
    try {
      samples = read(list, lines, types);
    } catch (InvalidPathException e) {
      throw new LayerscopeException(
          "Cannot read %s: this system cannot name the file %s. Run Java in a UTF-8 locale, or rename the file."
              .formatted(list, Ascii.truncate(e.getInput(), 200, "...")),
          e);
    }
    if (samples.size() < lines.size()) {
      String line = Ascii.truncate(String.join(" ", lines.get(samples.size())), 200, "...");
      throw new LayerscopeException(
          "Cannot read sample %s of %s, which names %s: a sample needs a file for each of %s, with %s bytes. Mend the line or its files, and save the list as UTF-8."
              .formatted(
                  samples.size(), list, line, types, Lists.transform(types, TensorType::bytes)));
    }
    return samples;
  }

  private static List<List<String>> lines(Path list) {
    if (!Files.isRegularFile(list) || list.toFile().length() > LARGEST) {
      return List.of();
    }
    return Io.readText(list)
        .replaceAll("[\\uFEFF\\x00\\x1A]", "")
        .lines()
        .map(Splitter.onPattern("[\\s\\h]+").omitEmptyStrings()::splitToList)
        .filter(names -> !names.isEmpty())
        .toList();
  }

  private static String baseName(String path) {
    return path.substring(path.lastIndexOf('/') + 1);
  }

  /** The tensors in the files, or an empty list if a file is missing or has the wrong size. */
  private static List<StoredTensor> sample(List<Path> files, List<TensorType> types) {
    List<StoredTensor> tensors =
        Streams.zip(files.stream(), types.stream(), (file, type) -> new StoredTensor(file, 0, type))
            .toList();
    Predicate<StoredTensor> fillsFile =
        one ->
            Files.isRegularFile(one.file()) && one.file().toFile().length() == one.type().bytes();
    return files.size() == types.size() && tensors.stream().allMatch(fillsFile)
        ? tensors
        : List.of();
  }
}
