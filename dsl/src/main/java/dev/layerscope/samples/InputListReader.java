package dev.layerscope.samples;

import com.google.common.base.Ascii;
import com.google.common.base.Splitter;
import com.google.common.collect.ImmutableMultiset;
import com.google.common.collect.Lists;
import com.google.common.collect.Streams;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.disk.UsedFiles;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.io.Cancellation;
import dev.layerscope.io.Io;
import dev.layerscope.text.Numbers;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.Predicate;

/**
 * Reads an input list as ExecuTorch's and QNN's tools write it. Each line is a sample, with a file
 * of raw bytes for each input: in the inputs' order, or as {@code name:=file}.
 */
public final class InputListReader {
  private static final long LARGEST = 1 << 24;
  private static final Splitter WORDS = Splitter.onPattern("[\\s\\h]+").omitEmptyStrings();

  /** {@code name} is empty if the entry has none. */
  private record Entry(String name, String path) {
    static Entry parse(String word) {
      int at = word.indexOf(":=");
      return at < 0
          ? new Entry("", word)
          : new Entry(word.substring(0, at), word.substring(at + 2));
    }
  }

  private record Line(int number, String text, List<Entry> entries) {}

  private final Path list;
  private final List<Line> lines;
  private final ListedFiles files;

  private InputListReader(Path list) {
    this.list = list;
    lines = lines(list);
    try {
      files = new ListedFiles(list, paths());
    } catch (InvalidPathException e) {
      throw new LayerscopeException(
          "Cannot read %s: this system cannot name the file %s. Run Java in a UTF-8 locale, or rename the file."
              .formatted(list, brief(e.getInput())),
          e);
    }
  }

  /** Every sample of a list, or an error. */
  public static List<List<StoredTensor>> read(Path list, List<Input> inputs) {
    var reader = new InputListReader(list);
    reader.protect(reader.files::find);
    return reader.lines.stream()
        .map(line -> reader.sample(line, inputs, reader.files::find))
        .toList();
  }

  /**
   * The samples up to the first that cannot be read, for a caller that tests them against a dump.
   * Only here does a file beside the list stand in for a missing one of the same name.
   */
  public static List<List<StoredTensor>> candidates(Path list, List<Input> inputs) {
    var reader = new InputListReader(list);
    var samples = new ArrayList<List<StoredTensor>>();
    try {
      reader.lines.forEach(
          line -> samples.add(reader.sample(line, inputs, reader::findOrNamesake)));
    } catch (LayerscopeException e) {
      Cancellation.rethrow(e);
    }
    return samples;
  }

  /** Keeps outputs from replacing a list and its files. A text that names no file is no list. */
  public static void protect(Path list) {
    try {
      var reader = new InputListReader(list);
      reader.protect(reader::findOrNamesake);
    } catch (LayerscopeException e) {
      Cancellation.rethrow(e); // Otherwise reading the samples reports it.
    }
  }

  private void protect(Function<String, Path> find) {
    List<Path> found = paths().stream().distinct().map(find).filter(Files::isRegularFile).toList();
    found.forEach(file -> UsedFiles.addInput(file, "sample"));
    if (!found.isEmpty()) {
      UsedFiles.addInput(list, "sample");
    }
  }

  private Path findOrNamesake(String path) {
    Path file = files.find(path);
    return Files.exists(file) ? file : files.namesake(path);
  }

  private List<String> paths() {
    return lines.stream().flatMap(line -> line.entries().stream()).map(Entry::path).toList();
  }

  /** A comment starts with #. QNN's lists name their outputs in a line that starts with # or %. */
  private static List<Line> lines(Path list) {
    long size = list.toFile().length();
    if (size > LARGEST) {
      throw new LayerscopeException(
          "Cannot read %s: it has %s, and an input list may have %s. Give the list, not a tensor's file."
              .formatted(list, Numbers.megabytes(size), Numbers.megabytes(LARGEST)));
    }
    String whole = Files.isRegularFile(list) ? Io.readText(list) : "";
    Predicate<String> startsComment =
        word ->
            (word.startsWith("#") || word.startsWith("%"))
                && !new File(list.toFile().getParentFile(), word).isFile();
    var lines = new ArrayList<Line>();
    int number = 0;
    for (String text : whole.replaceAll("[\\uFEFF\\x00\\x1A]", "").lines().toList()) {
      number++;
      List<Entry> entries =
          WORDS.splitToStream(text).takeWhile(startsComment.negate()).map(Entry::parse).toList();
      if (!entries.isEmpty()) {
        lines.add(new Line(number, text.strip(), entries));
      }
    }
    return lines;
  }

  private List<StoredTensor> sample(Line line, List<Input> inputs, Function<String, Path> find) {
    return Streams.zip(
            ordered(line, inputs).stream(),
            inputs.stream(),
            (entry, input) -> tensor(line, entry.path(), find.apply(entry.path()), input))
        .toList();
  }

  /** A line's entries in the order of the inputs. An only input goes by any name. */
  private List<Entry> ordered(Line line, List<Input> inputs) {
    List<Entry> entries = line.entries();
    if (entries.size() != inputs.size()) {
      throw failure(
          line,
          "it names %s, but the model takes %s: %s. Give a file for each input, with spaces between the files and none in their names."
              .formatted(
                  Numbers.count(entries.size(), "file"), inputs.size(), Input.describe(inputs)));
    }
    List<String> given = Lists.transform(entries, Entry::name);
    if (inputs.size() == 1 || given.stream().allMatch(String::isEmpty)) {
      return entries;
    }
    if (given.contains("")) {
      throw failure(line, "only some of its files have an input's name. Name all, or none.");
    }
    List<String> wanted = Lists.transform(inputs, Input::name);
    if (!ImmutableMultiset.copyOf(given).equals(ImmutableMultiset.copyOf(wanted))) {
      throw failure(
          line,
          "it names the inputs %s, but the model takes %s. Use those names; or leave the names out, and give the files in that order."
              .formatted(brief(String.join(", ", given)), Input.describe(inputs)));
    }
    return wanted.stream().map(name -> entries.get(given.indexOf(name))).toList();
  }

  private StoredTensor tensor(Line line, String path, Path file, Input input) {
    if (!Files.isRegularFile(file)) {
      String reason = Files.exists(file) ? "is not a file" : "does not exist";
      throw failure(line, brief(file.toString()) + " " + reason + ". " + adviceOnMissing(path));
    }
    long size = file.toFile().length();
    if (size != input.type().bytes()) {
      throw failure(
          line,
          "%s has %s, but the input '%s' is %s, which takes %s. Write the values alone and in that type, as NumPy's tofile does."
              .formatted(
                  file,
                  Numbers.count(size, "byte"),
                  input.name(),
                  input.type(),
                  input.type().bytes()));
    }
    return new StoredTensor(file, 0, input.type());
  }

  private String adviceOnMissing(String path) {
    if (path.contains("\uFFFD")) {
      return "The list is not UTF-8. Save it again with that encoding.";
    }
    Path namesake = files.namesake(path);
    return Files.isRegularFile(namesake)
        ? "If you mean the %s beside the list, write that name alone."
            .formatted(namesake.getFileName())
        : "A relative path starts at the list's folder.";
  }

  private LayerscopeException failure(Line line, String problem) {
    return new LayerscopeException(
        "Cannot read line %s of %s, '%s': %s"
            .formatted(line.number(), list, brief(line.text()), problem));
  }

  private static String brief(String text) {
    return Ascii.truncate(text, 300, "...");
  }
}
