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
import java.util.stream.IntStream;

/** Reads samples from NumPy's files, and pairs their arrays with a model's inputs. */
public final class SampleFiles {
  private SampleFiles() {}

  public static List<List<Tensor>> read(List<Input> inputs, List<Path> files) {
    var arrays = new ArrayList<Tensor>();
    var labels = new ArrayList<String>();
    try {
      for (Path file : files) {
        if (file.toString().toLowerCase(Locale.ROOT).endsWith(".npz")) {
          Npy.readArchive(file, names -> order(inputs, names, file))
              .forEach(
                  (name, array) -> {
                    arrays.add(array);
                    labels.add("'" + name + "' in " + file.getFileName());
                  });
        } else {
          arrays.add(Npy.read(file));
          labels.add(String.valueOf(file.getFileName()));
        }
      }
    } catch (IllegalArgumentException | UncheckedIOException e) {
      throw new LayerscopeException(e.getMessage() + ".", e);
    }
    return unstack(inputs, arrays, labels);
  }

  /** Pairs arrays with inputs by name, or by position if they are unnamed or there is one. */
  private static List<String> order(List<Input> inputs, List<String> arrays, Path file) {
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
            .formatted(file.getFileName(), arrays, Input.describe(inputs)));
  }

  /** The samples in one array for each input. Errors call the arrays by {@code labels}. */
  public static List<List<Tensor>> unstack(
      List<Input> inputs, List<Tensor> arrays, List<String> labels) {
    if (arrays.size() != inputs.size()) {
      throw new LayerscopeException(
          "The samples have %s, but the model takes %s: %s. Give one for each input."
              .formatted(
                  Numbers.count(arrays.size(), "array"), inputs.size(), Input.describe(inputs)));
    }
    List<List<Tensor>> columns =
        IntStream.range(0, inputs.size())
            .mapToObj(i -> inputs.get(i).split(arrays.get(i), labels.get(i)))
            .toList();
    int samples = columns.getFirst().size();
    for (int i = 1; i < columns.size(); i++) {
      int held = columns.get(i).size();
      if (held != samples) {
        throw new LayerscopeException(
            "%s holds %s, but %s holds %s. Give every input the same number."
                .formatted(
                    labels.getFirst(), Numbers.count(samples, "sample"), labels.get(i), held));
      }
    }
    return IntStream.range(0, samples)
        .mapToObj(sample -> columns.stream().map(column -> column.get(sample)).toList())
        .toList();
  }
}
