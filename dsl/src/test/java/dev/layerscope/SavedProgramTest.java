package dev.layerscope;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.Lists;
import dev.layerscope.analysis.ResolvedProgram;
import dev.layerscope.api.Layer;
import dev.layerscope.api.Recipe;
import dev.layerscope.graph.Sample;
import dev.layerscope.io.Digest;
import dev.layerscope.io.Io;
import dev.layerscope.program.SavedProgram;
import dev.layerscope.session.Session;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.worker.Worker;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("slow")
class SavedProgramTest {
  @TempDir Path folder;

  /** A program that the first release saved. It stays as it is, and must always open. */
  static Path copyOfFormatOne(Path folder) throws IOException {
    Path copy = Files.createDirectory(folder.resolve("format 1"));
    for (Path file : Io.list(Path.of("src/test/saved/format-1"))) {
      Files.copy(file, copy.resolve(file.getFileName()));
    }
    return copy;
  }

  private static Program read(Path path) {
    return Program.read(() -> Tools.SHARED, path.toString());
  }

  @Test
  void aSavedProgramGivesTheSameReportElsewhere() throws IOException {
    Program program = Tools.export("small").quantize(Recipe.A8W8).lower(Tools.HTP);
    Report here = program.run(Layerscope.emulator()).compare();
    Path moved =
        Files.move(
            program.save(folder.resolve("a/saved").toString()), folder.resolve("it's moved"));

    Report there = read(moved.resolve("program.pte")).run(Layerscope.emulator()).compare();

    assertThat(there.results()).isEqualTo(here.results());
    assertThat(here.findings()).isNotEmpty();
    assertThat(there.toString()).isEqualTo(here.toString());
    assertThatThrownBy(there::repair).hasMessageContaining("only a finished program");
    assertThatThrownBy(() -> program.save(moved.toString())).hasMessageContaining("is not empty");
    assertThatThrownBy(() -> read(moved).taps("conv")).hasMessageContaining("compiled already");
    assertThatThrownBy(() -> read(moved).run(Layerscope.device().direct("dsp")).outputs())
        .hasMessageContaining("compiled for a device in RPC mode");
  }

  @Test
  void itsResultsAreCachedUnderTheWorkersCodeToo() throws IOException {
    var saved = SavedProgram.read(Tools.SHARED, copyOfFormatOne(folder));

    ResolvedProgram program =
        Session.withJob(job -> saved.resolve(Layerscope.emulator(), saved.samples(), job))
            .program();

    List<String> samples = Lists.transform(program.spec().calibration(), Sample::digest);
    Map<String, String> versions = Tools.SHARED.toolchain().versions();
    assertThat(program.key())
        .hasValue(Digest.of(saved.manifest(), samples, versions, Worker.codeDigest()));
  }

  @Test
  void formatOneOpens() throws IOException {
    Report report = read(copyOfFormatOne(folder)).run(Layerscope.emulator()).compare();

    assertThat(report.toString())
        .contains(
            "A16W8.observer(MIN_MAX).unsignedCodes()",
            "lpai(SM8850).fps(30).cores(1).rehearsal()",
            "Nothing wrong");
    assertThat(report.results().layers())
        .extracting(Layer::name)
        .contains("aten_convolution_default");
    assertThat(report.results().worstSqnr()).isBetween(35.0, 60.0);
    Tools.assertSelfChecksPass(report);
  }

  @Test
  void aLaterFormatOrSdkIsRefused() throws IOException {
    Path saved = copyOfFormatOne(folder);
    Path newer = folder.resolve("newer.pte");
    Files.writeString(
        newer,
        Files.readString(saved.resolve("plain.pte"), ISO_8859_1)
            .replaceAll("v2(\\.\\d+\\.\\d+\\.\\d{6})", "v9$1"),
        ISO_8859_1);
    assertThatThrownBy(() -> read(newer).run(Layerscope.emulator()).outputs())
        .hasMessageContainingAll("QNN v9.", "the older v2.");
    assertThatThrownBy(() -> read(saved.resolve("plain.pte")).run(Layerscope.emulator()).compare())
        .hasMessageContaining("without dump_intermediate_outputs");

    Path manifest = saved.resolve("layerscope.json");
    Files.writeString(
        manifest, Files.readString(manifest).replace("\"format\" : 1", "\"format\" : 2"));
    assertThatThrownBy(() -> read(saved)).hasMessageContaining("from a later Layerscope");
  }

  @Test
  void aRunSavesItsOwnSamplesAndAFaultInItCanBeReproduced() {
    Samples two =
        Layerscope.samples(
            Tensor.of(
                IntStream.range(0, 4096).mapToDouble(i -> 1 + i / 1024.0).toArray(), 2, 1, 32, 64));
    Path saved =
        Tools.export("log")
            .quantize(Recipe.A16W8)
            .lower(Tools.HTP)
            .run(Layerscope.emulator(), two)
            .save(folder.resolve("saved").toString());
    Report report = read(saved).run(Layerscope.emulator()).compare();

    assertThat(report.results().samples()).isEqualTo(2);
    assertThat(report.findings().getFirst().reproduce(folder.resolve("bug").toString()))
        .content()
        .contains("aten.log");
    assertThat(Tools.stagesOf(() -> read(saved).run(Layerscope.emulator()).compare()))
        .doesNotContain("run");
    assertThat(Tools.stagesOf(() -> read(saved).uncached().run(Layerscope.emulator()).compare()))
        .contains("run");
  }
}
