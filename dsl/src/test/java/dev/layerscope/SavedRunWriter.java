package dev.layerscope;

import static org.assertj.core.api.Assertions.assertThat;

import dev.layerscope.align.NetworkReader;
import dev.layerscope.analysis.BuiltProgram;
import dev.layerscope.analysis.ProgramRun;
import dev.layerscope.api.RanOn;
import dev.layerscope.executorch.InputList;
import dev.layerscope.io.Json;
import dev.layerscope.io.progress.Job;
import dev.layerscope.pipeline.Lowered;
import dev.layerscope.run.Dumps;
import dev.layerscope.run.Executable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDateTime;
import java.util.List;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Records each {@link SavedRun} whose file is missing, with ExecuTorch and the emulator: {@code
 * ./layerscope test -Dtest=SavedRunWriter}. It is not part of the suite.
 */
class SavedRunWriter {
  private static final int MOST_LOWERINGS = 200;

  @ParameterizedTest
  @EnumSource
  void write(SavedRun saved, @TempDir Path folder) throws IOException {
    if (Files.exists(saved.zip())) {
      return;
    }
    Report report =
        Stream.generate(() -> lowerAndCompare(saved))
            .limit(MOST_LOWERINGS)
            .filter(one -> saved != SavedRun.MISCOMPILED_BLOCKS || !Tools.alarms(one).isEmpty())
            .findFirst()
            .orElseThrow();
    ProgramRun run = report.data().source().whole().run();
    try (var job = new Job(_ -> {})) {
      Lowered lowered = run.lower(job);
      BuiltProgram built = run.requireBuilt("record");
      Path entry =
          built.session().cache().find("lower", built.key().orElseThrow()).orElseThrow().folder();
      for (String name : List.of(NetworkReader.GRAPH, NetworkReader.CONSTANTS)) {
        Files.copy(entry.resolve(name), folder.resolve(name));
      }
      for (int index = 0; saved.ranOn != RanOn.HOST && index < run.samples().size(); index++) {
        try (Dumps dumps =
            run.dumpSource().orElseThrow().open(Executable.of(lowered), run.samples())) {
          dumps.keep(index, job).write(Files.createDirectory(folder.resolve("dump" + index)));
        }
      }
    }
    InputList.write(folder.resolve(InputList.FILE), "", run.samples());
    InputList.write(
        folder.resolve(SavedRun.CALIBRATION), "calibration", run.program().spec().calibration());
    Json.write(
        folder.resolve(SavedRun.FLOAT_SQNR),
        Math.min(300, report.results().checks().floatSqnr().orElseThrow()));
    zip(folder, saved.zip());

    assertThat(Tools.causes(saved.compare())).isEqualTo(Tools.causes(report));
  }

  private static Report lowerAndCompare(SavedRun saved) {
    Model model = Tools.model(Tools.PYTHON_SOURCES + "/" + saved.factory).uncached();
    Quantized quantized = model.export().quantize(saved.recipe);
    return saved.ranOn == RanOn.HOST
        ? quantized.compare(saved.target())
        : Tools.compare(quantized.lower(saved.target()));
  }

  private static void zip(Path folder, Path file) throws IOException {
    try (var zip = new ZipOutputStream(Files.newOutputStream(file));
        Stream<Path> tree = Files.walk(folder)) {
      for (Path one : tree.filter(Files::isRegularFile).sorted().toList()) {
        var entry = new ZipEntry(folder.relativize(one).toString());
        entry.setTimeLocal(LocalDateTime.of(2026, 1, 1, 0, 0));
        zip.putNextEntry(entry);
        Files.copy(one, zip);
      }
    }
  }
}
