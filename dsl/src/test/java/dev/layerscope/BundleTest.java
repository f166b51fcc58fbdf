package dev.layerscope;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import com.google.common.hash.Hashing;
import com.google.common.io.Resources;
import dev.layerscope.api.Include;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Results;
import dev.layerscope.api.Side;
import dev.layerscope.io.Io;
import dev.layerscope.tensor.DType;
import java.io.IOException;
import java.lang.reflect.Method;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class BundleTest {
  private static final Path FORMAT_1 = Path.of("src/test/saved/bundle-1.scope");

  @TempDir Path folder;

  private String file(String name) {
    return folder.resolve(name).toString();
  }

  private static Report released() {
    return Layerscope.open(FORMAT_1.toString());
  }

  private static List<String> names(Path bundle) throws IOException {
    try (var zip = new ZipFile(bundle.toFile())) {
      return zip.stream().map(ZipEntry::getName).toList();
    }
  }

  /** The released bundle with one file changed, and its checksum too if {@code consistent}. */
  private String edited(String name, boolean consistent, UnaryOperator<String> edit)
      throws IOException {
    Path copy =
        Files.copy(FORMAT_1, folder.resolve("edited.scope"), StandardCopyOption.REPLACE_EXISTING);
    try (var zip = FileSystems.newFileSystem(copy)) {
      Function<String, String> sum = text -> Hashing.sha256().hashString(text, UTF_8).toString();
      String before = Files.readString(zip.getPath(name));
      Files.writeString(zip.getPath(name), edit.apply(before));
      Path manifest = zip.getPath("manifest.json");
      if (consistent) {
        Files.writeString(
            manifest,
            Files.readString(manifest).replace(sum.apply(before), sum.apply(edit.apply(before))));
      }
    }
    return copy.toString();
  }

  @Test
  void aBundleOfFormat1OpensWhole() {
    Report report = released();
    LayerView sum = report.layer(report.findings().getFirst().layer());

    assertThat(report.findings())
        .extracting(Finding::cause)
        .containsExactly("mask-constant", "clipping");
    assertThat(report.findings().getFirst().recipe()).contains(Recipe.A8W8.limitMasks(64));
    assertThat(report.layers().rowCount()).isEqualTo(24);
    assertThat(report.results().worstSqnr()).isCloseTo(7.2, within(0.05));
    assertThat(report.provenance().stringColumn("name").asList())
        .contains("weights", "samples", "model seed", "executorch", "qnn");
    assertThat(sum.plot().toString()).contains("Error by channel");
    assertThat(sum.values(Side.DEVICE).get(1)).isCloseTo(-10003, within(1.0));
    assertThat(sum.codes().dtype()).isEqualTo(DType.UINT8);
    assertThat(report.layer("query").constants(Side.FLOAT).getFirst().shape())
        .containsExactly(32L, 32L);
    assertThat(report.graph().svg()).contains("finding 1");
    assertThat(report.heatMap().toString()).contains("sample 7");
    assertThat(report.repair().reached()).isTrue();
    assertThat(report.repair().recipe().toString()).contains("limitMasks(64)");
    assertThat(report.beside(report.repair().after()).differences()).isEmpty();
  }

  @Test
  void tensorsAndWeightsStayOutUnlessAskedFor() throws IOException {
    Path plain = released().save(file("plain.scope"));
    Path weights = released().save(file("weights.scope"), Include.WEIGHTS);
    Report opened = Layerscope.open(plain.toString());

    assertThat(names(plain)).allMatch(name -> name.endsWith(".json"));
    assertThat(names(weights))
        .anyMatch(name -> name.contains("/weights/"))
        .noneMatch(name -> name.contains("/tensors/"));
    assertThat(opened.results()).isEqualTo(released().results());
    assertThat(opened.layer("head").plot().toString())
        .isEqualTo(released().layer("head").plot().toString());
    assertThatThrownBy(() -> opened.layer("head").values(Side.DEVICE))
        .hasMessageContaining("Include.TENSORS");
    assertThatThrownBy(() -> opened.diff(opened)).hasMessageContaining("That takes the model");
  }

  @Test
  void aSaveThatFailsLeavesTheOldFile() throws IOException {
    Path plain = released().save(file("plain.scope"));
    Path copy = Files.copy(plain, folder.resolve("copy.scope"));

    assertThatThrownBy(
            () -> Layerscope.open(copy.toString()).save(plain.toString(), Include.TENSORS))
        .hasMessageContaining("saved without its tensors");

    assertThat(plain).hasSameBinaryContentAs(copy);
    assertThat(Io.list(folder)).containsExactly(copy, plain);
  }

  @Test
  void aChangedOrLaterBundleIsRefused() throws IOException {
    String changed = edited("report/about.json", false, text -> text.replace("A8W8", "A8W4"));
    assertThatThrownBy(() -> Layerscope.open(changed))
        .hasMessageContaining("has changed since it was saved");
    String later =
        edited("manifest.json", false, text -> text.replace("\"format\":1", "\"format\":2"));
    assertThatThrownBy(() -> Layerscope.open(later))
        .hasMessageContaining("from a later Layerscope");
    for (String nonsense : List.of("[]", "null", "{}", "[".repeat(100_000))) {
      for (String name : List.of("about", "results", "diagnosis", "graph", "histograms")) {
        String file = edited("report/" + name + ".json", true, _ -> nonsense);
        assertThatThrownBy(() -> Layerscope.open(file))
            .as(name)
            .isInstanceOf(LayerscopeException.class)
            .hasMessageContaining("Cannot open the bundle");
      }
    }
  }

  @Test
  void damageGivesAnErrorOrTheSameReport() throws IOException {
    byte[] whole = Files.readAllBytes(released().save(file("plain.scope")));
    Results expected = released().results();
    var random = new Random(7);
    int refused = 0;
    for (int round = 0; round < 100; round++) {
      byte[] bytes =
          Arrays.copyOf(whole, round % 4 == 0 ? 1 + random.nextInt(whole.length) : whole.length);
      bytes[random.nextInt(bytes.length)] ^= (byte) (1 + random.nextInt(255));
      Files.write(folder.resolve("damaged.scope"), bytes);
      try {
        assertThat(Layerscope.open(file("damaged.scope")).results()).isEqualTo(expected);
      } catch (LayerscopeException e) {
        refused++;
      }
    }
    assertThat(refused).isGreaterThan(80);
  }

  @Test
  void helpFitsAScreen() throws IOException {
    String help = Resources.toString(Resources.getResource("dev/layerscope/help.txt"), UTF_8);

    assertThat(help.lines()).hasSizeBetween(10, 24).allMatch(line -> line.length() <= 105);
    assertThat(
            Pattern.compile("report\\.(\\w+)\\(")
                .matcher(help)
                .results()
                .map(call -> call.group(1)))
        .isNotEmpty()
        .isSubsetOf(Stream.of(Report.class.getMethods()).map(Method::getName).toList());
  }
}
