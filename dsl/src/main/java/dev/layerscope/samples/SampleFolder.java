package dev.layerscope.samples;

import static java.util.Objects.requireNonNull;

import com.google.common.base.Strings;
import com.google.common.collect.Iterators;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.io.Io;
import dev.layerscope.tensor.Tensor;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * A folder of NumPy's files, each with one sample or several. The labels are in the files, or in
 * {@code labels.txt} or {@code labels.npy}, or each subfolder is a class.
 */
final class SampleFolder {
  private static final List<String> LABELS = List.of("labels.txt", "labels.npy");
  private static final Pattern NUMBER = Pattern.compile("\\d+");

  private SampleFolder() {}

  static SampleStream open(Path folder, List<Input> inputs) {
    List<Path> files = files(folder);
    SampleStream samples =
        files.isEmpty()
            ? byClass(folder, inputs)
            : read(folder, files, inputs, _ -> Optional.empty());
    return labelFile(folder)
        .map(file -> samples.labelled(GivenLabel.read(file), file.toString()))
        .orElse(samples);
  }

  static Optional<Path> labelFile(Path folder) {
    return LABELS.stream().map(folder::resolve).filter(Files::isRegularFile).findFirst();
  }

  /**
   * A subfolder's class is its name if all names are numbers, or else its place in the alphabet.
   */
  private static SampleStream byClass(Path folder, List<Input> inputs) {
    List<Path> classes = visible(folder).filter(Files::isDirectory).toList();
    boolean numbered = classes.stream().allMatch(one -> name(one).matches("\\d{1,9}"));
    List<Path> files = classes.stream().flatMap(one -> files(one).stream()).toList();
    if (files.isEmpty()) {
      throw new LayerscopeException(
          "Cannot read samples from %s: neither it nor its subfolders hold a .npy or .npz file. For pictures or sound, write a loader that prepares them, and give samples(\"data.py:loader\")."
              .formatted(folder));
    }
    return read(
        folder,
        files,
        inputs,
        file -> {
          Path own = requireNonNull(file.getParent());
          long number =
              numbered ? Long.parseLong(name(own)) : Collections.binarySearch(classes, own);
          return Optional.of(GivenLabel.rows(Tensor.of(new long[] {number})).getFirst());
        });
  }

  private static SampleStream read(
      Path folder,
      List<Path> files,
      List<Input> inputs,
      Function<Path, Optional<GivenLabel>> label) {
    Function<Path, Iterator<GivenSample>> ofFile =
        file ->
            SampleFiles.read(inputs, List.of(file)).stream()
                .map(
                    one ->
                        new GivenSample(
                            one.inputs(),
                            one.label().or(() -> label.apply(file)),
                            folder.relativize(file).toString()))
                .iterator();
    return new SampleStream(
        files.size(),
        false,
        Iterators.concat(Iterators.transform(files.iterator(), ofFile::apply)),
        () -> {});
  }

  /** By name, with x2 before x10. */
  private static List<Path> files(Path folder) {
    return visible(folder)
        .filter(file -> name(file).matches("(?is).*\\.np[yz]") && !LABELS.contains(name(file)))
        .map(
            file ->
                Map.entry(
                    NUMBER
                        .matcher(name(file))
                        .replaceAll(digits -> Strings.padStart(digits.group(), 20, '0')),
                    file))
        .sorted(Map.Entry.comparingByKey())
        .map(Map.Entry::getValue)
        .toList();
  }

  private static Stream<Path> visible(Path folder) {
    return Io.get("list " + folder, () -> Io.list(folder)).stream()
        .filter(entry -> !name(entry).startsWith(".") && !name(entry).equals("__MACOSX"));
  }

  private static String name(Path path) {
    return String.valueOf(path.getFileName());
  }
}
