package dev.layerscope.samples;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.Lists;
import dev.layerscope.cache.Cache;
import dev.layerscope.graph.Label;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.TensorType;
import dev.layerscope.io.Io;
import dev.layerscope.io.progress.Job;
import dev.layerscope.tensor.DType;
import dev.layerscope.tensor.Npy;
import dev.layerscope.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Folders of samples, and the ways in which samples get labels. */
class LabelsTest {
  private static final List<Input> INPUTS =
      List.of(new Input("x", new TensorType(DType.FLOAT32, List.of(1L, 2L))));

  @TempDir Path folder;
  @TempDir Path cache;

  /** Each sample has its number as both of its values. */
  private static Tensor stacked(int... numbers) {
    return Tensor.of(
        IntStream.of(numbers).flatMap(n -> IntStream.of(n, n)).asDoubleStream().toArray(),
        numbers.length,
        1,
        2);
  }

  private void save(String name, int... numbers) {
    stacked(numbers).save(folder.resolve(name).toString());
  }

  private SampleSource source(String name) {
    return SampleSource.ofFiles(List.of(folder.resolve(name).toString()));
  }

  private List<Sample> resolve(SampleSource source) {
    return source.resolve(new Cache(cache), INPUTS, new Job(_ -> {}));
  }

  /** "number:label" of each sample. */
  private List<String> read(SampleSource source) {
    Function<Label, String> text =
        label ->
            label
                .classes()
                .map(classes -> "" + classes[0])
                .orElseGet(
                    () -> Io.get("read", () -> label.tensor().bytes().asCharSource(UTF_8).read()));
    return resolve(source).stream()
        .map(
            one ->
                (int) one.inputs().getFirst().read().get(0)
                    + ":"
                    + one.label().map(text).orElse(""))
        .toList();
  }

  @Test
  void aFoldersFilesAreTakenInTheOrderOfTheirNumbers() throws IOException {
    save("x10.npy", 10, 11);
    save("x2.npy", 2);
    Files.writeString(folder.resolve("._x2.npy"), "what macOS adds");
    Files.writeString(folder.resolve("notes.md"), "no sample");

    assertThat(read(source(""))).containsExactly("2:", "10:", "11:");
    Files.writeString(folder.resolve("labels.txt"), "7\n8\n9\n");
    assertThat(read(source("").first(2))).containsExactly("2:7", "10:8");
  }

  @Test
  void subfoldersAreClassesByTheAlphabetOrByTheirNumbers() {
    save("words/no/a.npy", 1);
    save("words/down/a.npy", 2, 3);
    save("numbers/10/a.npy", 1);
    save("numbers/3/a.npy", 2);

    assertThat(read(source("words"))).containsExactly("2:0", "3:0", "1:1");
    assertThat(read(source("numbers"))).containsExactlyInAnyOrder("1:10", "2:3");
  }

  @Test
  void anArchiveMayHoldItsLabels() throws IOException {
    try (var zip = new ZipOutputStream(Files.newOutputStream(folder.resolve("all.npz")))) {
      zip.putNextEntry(new ZipEntry("images.npy"));
      Npy.write(stacked(1, 2), zip);
      zip.putNextEntry(new ZipEntry("labels.npy"));
      Npy.write(Tensor.of(new int[] {4, 0, 5, 0}), zip); // two for each sample
    }

    assertThat(read(source("all.npz"))).containsExactly("1:4", "2:5");
    assertThat(read(source("all.npz").labels(Tensor.of(new long[] {6, 7}))))
        .containsExactly("1:6", "2:7");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "3\n4",
        "3\r\n4\r\n\r\n",
        "\uFEFF3\n4\n",
        " 3 \n\n4\t\n",
        "3\r4\r",
        "3.000000e+00\n4.000000e+00\n"
      })
  void aFileOfLabelsIsReadHoweverItWasSaved(String text) throws IOException {
    save("x.npy", 1, 2);
    Path plain = Files.writeString(folder.resolve("plain.txt"), text);
    Path wide = Files.writeString(folder.resolve("wide.txt"), text.replace("\uFEFF", ""), UTF_16);

    assertThat(read(source("x.npy").labels(plain.toString()))).containsExactly("1:3", "2:4");
    assertThat(read(source("x.npy").labels(wide.toString()))).containsExactly("1:3", "2:4");
  }

  @Test
  void linesOfTextAreLabelsTooAndChangeNoDigest() throws IOException {
    save("x.npy", 1, 2, 3);
    String words = Files.writeString(folder.resolve("words.txt"), "grüß dich\n\n12\n").toString();

    assertThat(read(source("x.npy").labels(words)))
        .containsExactly("1:\"grüß dich\"", "2:\"\"", "3:\"12\"");
    assertThat(Sample.digest(resolve(source("x.npy").labels(words))))
        .isEqualTo(Sample.digest(resolve(source("x.npy"))));
  }

  @Test
  void labelsThatDoNotFitAndFoldersWithoutSamplesAreRefused() throws IOException {
    save("data/x.npy", 1, 2);
    String headed = Files.writeString(folder.resolve("headed.txt"), "label\n3\n4\n").toString();
    Files.createDirectories(folder.resolve("pictures/cat"));

    for (String samples : List.of("data", "data/x.npy")) {
      assertThatThrownBy(() -> read(source(samples).labels(headed)))
          .hasMessageContaining("headed.txt has 3 labels, but there are 2 samples");
      assertThatThrownBy(() -> read(source(samples).first(3)))
          .hasMessageContaining("has 2. Ask for fewer");
    }
    assertThatThrownBy(() -> read(source("pictures"))).hasMessageContaining("write a loader");
  }

  @Test
  void samplesAreFoundAgainByTheirContentOrSaidToHaveChanged() {
    save("x.npy", 1, 2, 3);
    List<String> digests = Lists.transform(resolve(source("x.npy")), Sample::digest);
    SampleSource some =
        source("x.npy").withDigests(".worst(2)", List.of(digests.get(2), digests.get(0)));

    save("x.npy", 2, 1, 3);
    assertThat(read(some)).containsExactly("3:", "1:");
    save("x.npy", 1, 2, 4);
    assertThatThrownBy(() -> read(some))
        .hasMessageContaining("Cannot find 1 sample of the evaluation again");
  }
}
