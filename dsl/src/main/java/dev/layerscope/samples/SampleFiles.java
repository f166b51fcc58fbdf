package dev.layerscope.samples;

import com.google.common.collect.Lists;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.tensor.Npy;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.text.Numbers;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** Reads samples from NumPy's files, and pairs their arrays with a model's inputs. */
public final class SampleFiles {
  private SampleFiles() {}

  public static List<GivenSample> read(List<Input> inputs, List<Path> files) {
    var arrays = new ArrayList<Tensor>();
    var names = new ArrayList<String>();
    for (Path file : files) {
      if (isArchive(file)) {
        reading(() -> Npy.readArchive(file, all -> order(inputs, all, file)))
            .forEach(
                (name, array) -> {
                  arrays.add(array);
                  names.add("'" + name + "' in " + file.getFileName());
                });
      } else {
        arrays.add(reading(() -> Npy.read(file)));
        names.add(String.valueOf(file.getFileName()));
      }
    }
    List<List<Tensor>> samples = unstack(inputs, arrays, names);
    List<GivenLabel> labels = labels(inputs, files.getFirst(), samples.size());
    return labels.size() == samples.size()
        ? GivenSample.zip(samples, labels)
        : Lists.transform(samples, GivenSample::new);
  }

  private static boolean isArchive(Path file) {
    return file.toString().toLowerCase(Locale.ROOT).endsWith(".npz");
  }

  static <T> T reading(Supplier<T> work) {
    try {
      return work.get();
    } catch (IllegalArgumentException | UncheckedIOException e) {
      throw new LayerscopeException(e.getMessage() + ".", e);
    }
  }

  /**
   * Those of an archive. It may hold any other array, so one that is not of numbers is no error.
   */
  private static List<GivenLabel> labels(List<Input> inputs, Path file, int samples) {
    if (!isArchive(file) || samples == 0) {
      return List.of();
    }
    try {
      return Npy.readArchive(
              file, all -> all.stream().filter(name -> isLabel(name, inputs)).limit(1).toList())
          .values()
          .stream()
          .flatMap(
              array ->
                  (samples == 1
                          ? List.of(new GivenLabel(array, false))
                          : GivenLabel.rows(array, samples))
                      .stream())
          .toList();
    } catch (IllegalArgumentException notNumbers) {
      return List.of();
    }
  }

  private static boolean isLabel(String array, List<Input> inputs) {
    return array.matches("labels?")
        && inputs.stream().noneMatch(input -> input.name().equals(array));
  }

  /** Pairs arrays with inputs by name, or by position if they are unnamed or there is one. */
  private static List<String> order(List<Input> inputs, List<String> all, Path file) {
    List<String> arrays =
        all.size() == 1 ? all : all.stream().filter(name -> !isLabel(name, inputs)).toList();
    List<String> names = Lists.transform(inputs, Input::name);
    List<String> unnamed = IntStream.range(0, inputs.size()).mapToObj(i -> "arr_" + i).toList();
    if (arrays.containsAll(names)) {
      return names;
    }
    if (Set.copyOf(arrays).equals(Set.copyOf(unnamed))) {
      return unnamed;
    }
    if (arrays.size() == 1 && inputs.size() == 1) {
      return arrays;
    }
    throw new LayerscopeException(
        "%s holds the arrays %s, but the model takes %s. Name the arrays as the inputs are named."
            .formatted(file.getFileName(), all, Input.describe(inputs)));
  }

  /** The samples in one array for each input. Errors call the arrays by {@code names}. */
  public static List<List<Tensor>> unstack(
      List<Input> inputs, List<Tensor> arrays, List<String> names) {
    if (arrays.size() != inputs.size()) {
      throw new LayerscopeException(
          "The samples have %s, but the model takes %s: %s. Give one for each input."
              .formatted(
                  Numbers.count(arrays.size(), "array"), inputs.size(), Input.describe(inputs)));
    }
    List<List<Tensor>> columns =
        IntStream.range(0, inputs.size())
            .mapToObj(i -> inputs.get(i).split(arrays.get(i), names.get(i)))
            .toList();
    int samples = columns.getFirst().size();
    for (int i = 1; i < columns.size(); i++) {
      int held = columns.get(i).size();
      if (held != samples) {
        throw new LayerscopeException(
            "%s holds %s, but %s holds %s. Give every input the same number."
                .formatted(names.getFirst(), Numbers.count(samples, "sample"), names.get(i), held));
      }
    }
    return IntStream.range(0, samples)
        .mapToObj(sample -> columns.stream().map(column -> column.get(sample)).toList())
        .toList();
  }
}
