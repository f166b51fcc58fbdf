package dev.layerscope;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.layerscope.api.Recipe;
import dev.layerscope.api.Soc;
import dev.layerscope.executorch.CompileSpec;
import dev.layerscope.executorch.Pte;
import dev.layerscope.worker.Releases;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The default release's files, changed into those of earlier and later ones. */
@Tag("slow")
class OtherReleasesTest {
  private static final String TOPK = "topk,8a8w,htp";

  @TempDir Path folder;

  /** A copy of a program, as other_releases.py changes it. */
  static Path changed(Path program, String change, Path to) throws Exception {
    String script = Tools.PYTHON_SOURCES.resolve("other_releases.py").toString();
    Tools.python(to.getParent(), script, program.toString(), to.toString(), change);
    return to;
  }

  private Path runWithProgram(String change) throws Exception {
    Upstream.copy(TOPK, folder, "record", "dump", "buffer");
    return changed(Upstream.files(TOPK).resolve("pte"), change, folder.resolve("a.pte"));
  }

  private static Program program(Path file) {
    return Program.read(() -> Tools.SHARED, file.toString());
  }

  @Test
  void theBundledLibrariesAreThoseThatAreTestedWithTheDefaultRelease() {
    Map<String, String> versions = Tools.SHARED.toolchain().versions();

    assertThat(Releases.areTested(versions.get("executorch"), versions.get("qnn"))).isTrue();
    assertThat(Tools.SHARED.installation().deviceSetup()).hasFileName(versions.get("executorch"));
    assertThat(Releases.areTested("1.6.0+cu132", "v2.51.0.260929")).isTrue();
    assertThat(Releases.areTested("1.6.0", versions.get("qnn"))).isFalse();
  }

  @Test
  void openSaysWhichReleaseWroteADump() {
    assertThat(Upstream.open(Upstream.files(TOPK)).notes())
        .anyMatch(
            note ->
                note.startsWith("ExecuTorch 1.3, 1.4 or 1.5 wrote these files, with QNN v2.49"));
  }

  @ParameterizedTest
  @CsvSource({"1.0,ExecuTorch 1.0 or earlier wrote it", "1.1,ExecuTorch 1.1 wrote it"})
  void anOldProgramIsRefusedButGivesItsContextBinary(String release, String said) throws Exception {
    Path old = runWithProgram(release);
    Path current = Upstream.files(TOPK).resolve("pte");

    CompileSpec spec = Pte.read(old).spec().orElseThrow();

    assertThat(spec)
        .usingRecursiveComparison()
        .ignoringFields("namesGraphs")
        .isEqualTo(Pte.read(current).spec().orElseThrow());
    assertThatThrownBy(() -> Upstream.open(folder)).hasMessageContainingAll(said, "1.3 or later");
    assertThatThrownBy(() -> program(old).run(Layerscope.emulator()).outputs())
        .hasMessageContaining("1.1 or earlier lowered it");
    assertThat(program(old).contexts().getFirst().save(folder.resolve("old.bin").toString()))
        .hasSameBinaryContentAs(
            program(current).contexts().getFirst().save(folder.resolve("new.bin").toString()));
  }

  @ParameterizedTest
  @CsvSource({"true,ExecuTorch 1.2 wrote it", "false,ExecuTorch 1.2 or earlier wrote it"})
  void anEtRecordWithoutTheMapOfTensorsIsRefusedForThatReason(boolean withProgram, String said)
      throws Exception {
    Upstream.copy(TOPK, folder, "dump", "buffer");
    Path record = folder.resolve("record");
    Upstream.rewrite(
        Upstream.files(TOPK).resolve("record"),
        record,
        (name, bytes) ->
            name.equals("delegate_map") || name.endsWith("/forward")
                ? new String(bytes, UTF_8)
                    .replace("\"minor\": 4", "\"minor\": 3")
                    .replaceAll("\"delegate_map\": \\{[^}]*}", "\"delegate_map\": {}")
                    .getBytes(UTF_8)
                : bytes);
    if (withProgram) {
      Upstream.copy(TOPK, folder, "pte");
    } else {
      try (var zip = FileSystems.newFileSystem(record)) {
        for (String part : new String[] {"", "_state_dict", "_constants", "_example_inputs"}) {
          Files.delete(zip.getPath("edge_after_transform/forward" + part));
        }
      }
    }

    assertThatThrownBy(() -> Upstream.open(folder))
        .hasMessageContainingAll(said, "which node each of QNN's tensors belongs to")
        .hasMessageNotContaining("generate_etrecord");
  }

  @ParameterizedTest
  @CsvSource({
    "chip=68,htp(SM8635),ExecuTorch 1.5.1 does not know SM8635",
    "chip=123,htp(chip 123),'chip 123, which Layerscope does not know'",
    "chips=SM8750+SM8850,'htp(SM8750, SM8850)',does not know programs for several chips"
  })
  void aProgramForOtherChipsIsListedAndNamed(String change, String target, String said)
      throws Exception {
    Path file = runWithProgram(change);

    Report report = Upstream.open(folder);

    assertThat(report.toString()).contains(target, said, "Nothing was compared");
    assertThat(report.layers().rowCount()).isPositive();
    assertThatThrownBy(() -> program(file).run(Layerscope.emulator()).outputs())
        .hasMessageContaining(said);
  }

  @Test
  void aNewChipAsksForTheReleaseThatHasIt() {
    Program program = Tools.export("small").quantize(Recipe.A8W8).lower(Layerscope.htp(Soc.SM7675));

    assertThatThrownBy(program::partitions)
        .hasMessageContainingAll("SM7675, which came with 1.6.0", "LAYERSCOPE_PYTHON");
  }
}
