package dev.layerscope;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.layerscope.io.Io;
import dev.layerscope.io.Json;
import dev.layerscope.tensor.Npy;
import dev.layerscope.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.function.Consumer;
import org.apache.commons.io.file.PathUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What the DSL's outputs may replace, and how. */
class UsersFilesTest {
  private static final Path BUNDLE = Path.of("src/test/saved/bundle-1.scope");
  private static final Path SAVED = Path.of("src/test/saved/format-1");
  private static final Report REPORT = Layerscope.open(BUNDLE.toString());
  private static final Tensor TENSOR = Tensor.of(new float[] {7});

  @TempDir Path folder;

  private String name(String file) {
    return folder + "/" + file;
  }

  private Path write(String file, String text) throws IOException {
    return Files.writeString(folder.resolve(file), text);
  }

  @Test
  void noOutputReplacesAnInputUnderAnyOfItsNames() throws IOException {
    Path source = write("net.py", "precious");
    var _ = Layerscope.model(source + ":build");
    Files.createSymbolicLink(folder.resolve("soft"), Path.of("net.py"));
    Files.createLink(folder.resolve("hard"), source);
    Files.createSymbolicLink(folder.resolve("here"), folder);
    Program program = Program.read(() -> Tools.SHARED, SAVED.toString());
    List<Consumer<String>> writers =
        List.of(
            REPORT::writeJson,
            REPORT::writeCsv,
            REPORT::writeHtml,
            REPORT::save,
            REPORT.graph()::save,
            REPORT.repair()::writeJson,
            REPORT.repair()::writeHtml,
            REPORT.repair()::save,
            program::writePte,
            TENSOR::save);

    for (String alias :
        List.of("net.py", "./net.py", "new/../net.py", "soft", "hard", "here/net.py")) {
      for (Consumer<String> writer : writers) {
        assertThatThrownBy(() -> writer.accept(name(alias)))
            .hasMessageContainingAll(alias, "it is an input, the model file " + source);
      }
    }
    assertThat(source).hasContent("precious");
  }

  @Test
  void samplesAndTheFilesOfAListAreInputs() throws IOException {
    var _ = Layerscope.samples(write("x.npy", "kept").toString());
    write("x.bin", "kept");
    var _ = Layerscope.samples(write("list.txt", "x:=x.bin").toString());

    for (String file : List.of("x.npy", "x.bin", "list.txt")) {
      assertThatThrownBy(() -> TENSOR.save(name(file))).hasMessageContaining("the sample file");
    }
    assertThat(folder.resolve("x.npy")).hasContent("kept");
  }

  @Test
  void aSavedProgramsFilesAreInputsAndItsFolderTakesReports() throws IOException {
    PathUtils.copyDirectory(SAVED, folder);
    write("r.json", "old");
    Program program = Program.read(() -> Tools.SHARED, folder.toString());

    for (Path file : Io.list(SAVED)) {
      String own = name(file.getFileName().toString());
      assertThatThrownBy(() -> program.writePte(own)).hasMessageContaining("it is an input");
    }
    REPORT.writeJson(name("r.json"));
    assertThat(folder.resolve("r.json")).content().startsWith("{");
  }

  @Test
  void whatOnlyTheModelsPythonReadsIsKnownByItsEnding() throws IOException {
    for (String file : List.of("layers.py", "weights.PTH", "mean.npy")) {
      Path kept = write(file, "kept");

      assertThatThrownBy(() -> REPORT.writeCsv(name(file))).hasMessageContaining("may be an input");
      assertThat(kept).hasContent("kept");
    }
  }

  @Test
  void aBundleIsReplacedByAnotherReportAndNotByItsOwn() throws IOException {
    Path file = Files.copy(BUNDLE, folder.resolve("b.scope"));
    Report opened = Layerscope.open(file.toString());

    List<Consumer<String>> writers =
        List.of(opened::writeJson, opened::save, opened.repair()::save);
    for (Consumer<String> writer : writers) {
      assertThatThrownBy(() -> writer.accept(name("./b.scope")))
          .hasMessageContaining("it is an input");
    }
    assertThat(file).hasSameBinaryContentAs(BUNDLE);

    REPORT.repair().after().save(file.toString());
    assertThat(Layerscope.open(file.toString()).results())
        .isEqualTo(REPORT.repair().after().results());
  }

  @Test
  void aCellMayWriteItsFileAgainButNotInAnotherFormat() {
    REPORT.writeJson(name("r"));
    REPORT.repair().writeJson(name("r"));
    assertThatThrownBy(() -> REPORT.writeCsv(name("./r")))
        .hasMessageContaining("the report as JSON");
    assertThat(Json.read(folder.resolve("r")).has("repaired")).isTrue();

    var _ = Layerscope.samples(Tensor.of(new float[] {1}).save(name("x.npy")).toString());
    assertThat(Npy.read(TENSOR.save(name("x.npy"))).toArray()).containsExactly(7);
  }

  @Test
  void aReplacedFileKeepsItsPermissionsAndALinkStaysOne() throws IOException {
    for (String mode : List.of("rw-------", "rwxrwxr--")) {
      Path file =
          Files.setPosixFilePermissions(write(mode, "old"), PosixFilePermissions.fromString(mode));

      REPORT.writeCsv(file.toString());

      assertThat(file).content().startsWith("layer,");
      assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(file)))
          .isEqualTo(mode);
    }
    Path link = Files.createSymbolicLink(folder.resolve("latest.csv"), Path.of("runs/1.csv"));
    REPORT.writeCsv(link.toString());
    assertThat(link).isSymbolicLink();
    assertThat(folder.resolve("runs/1.csv")).content().startsWith("layer,");
  }

  @Test
  void aFoldersNameAndALoopOfLinksAreRefused() throws IOException {
    Files.createSymbolicLink(folder.resolve("loop"), Path.of("loop"));

    assertThatThrownBy(() -> REPORT.writeJson(name("new/")))
        .hasMessageContaining("a folder's name");
    assertThatThrownBy(() -> REPORT.writeJson(name("loop"))).hasMessageContaining("loop of links");
    assertThat(folder.resolve("new")).doesNotExist();
  }
}
