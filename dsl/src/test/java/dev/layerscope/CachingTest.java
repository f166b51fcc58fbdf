package dev.layerscope;

import static org.assertj.core.api.Assertions.assertThat;

import dev.layerscope.api.Recipe;
import dev.layerscope.api.Soc;
import dev.layerscope.api.Target;
import dev.layerscope.toolchain.Plan;
import dev.layerscope.toolchain.Source;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.Set;
import java.util.function.IntFunction;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Stages are lazy, and are repeated exactly when the content of their inputs changes. */
@Tag("slow")
class CachingTest {
  @TempDir Path folder;
  private final Workbench workbench = Bench.SHARED.uncached();

  @BeforeEach
  void writeModel() throws IOException {
    Files.createDirectory(folder.resolve("parts"));
    Files.writeString(folder.resolve("parts/helper.py"), "GAIN = 1\n");
    Files.writeString(
        folder.resolve("net.py"),
        """
        import torch
        from parts import helper
        def build():
            net = torch.nn.Sequential(torch.nn.Linear(4, 6), torch.nn.Sigmoid(), torch.nn.Linear(6, 3))
            net[0].weight.data *= helper.GAIN
            samples = [torch.randn(2, 4) * size for size in (1, 3, 2, 1, 50, 1)]
            return net, samples[:3], samples[2:]
        """);
  }

  private Exported exported() {
    return new Model(() -> workbench, Source.parse(folder.resolve("net.py") + ":build")).export();
  }

  private static Set<String> stages(Exported exported, Recipe recipe, Target target) {
    return Bench.stagesOf(
        () -> exported.quantize(recipe).lower(target).run(Layerscope.emulator()).compare());
  }

  @Test
  void describingAndPrintingDoNoWork() {
    assertThat(
            Bench.stagesOf(
                () ->
                    assertThat(
                            exported()
                                .quantize(Recipe.A16W8.onCpu("b", "a"))
                                .lower(Bench.HTP)
                                .run(Layerscope.emulator()))
                        .hasToString(
                            "model(\"net.py:build\").export().quantize(A16W8.onCpu(\"a\", \"b\")).lower(htp(SM8850)).run(emulator())")))
        .isEmpty();
  }

  @Test
  void onlyWhatChangedIsRepeated() throws IOException {
    Exported exported = exported();
    assertThat(stages(exported, Recipe.A8W8, Bench.HTP))
        .containsExactly("export", "quantize", "lower", "run", "compare", "check", "diagnose");
    assertThat(stages(exported, Recipe.A8W8, Bench.HTP)).isEmpty();
    assertThat(stages(exported(), Recipe.A8W8, Bench.HTP)).containsExactly("export");
    assertThat(stages(exported, Recipe.A8W8.onCpu("aten_sigmoid_default"), Bench.HTP))
        .startsWith("lower");
    assertThat(stages(exported, Recipe.A16W8, Bench.HTP)).startsWith("quantize");
    assertThat(stages(exported, Recipe.A8W8, Layerscope.htp(Soc.SM8650))).startsWith("quantize");

    // The model's own file is untouched, and the helper keeps its size and its time.
    FileTime time = Files.getLastModifiedTime(folder.resolve("parts/helper.py"));
    Files.setLastModifiedTime(
        Files.writeString(folder.resolve("parts/helper.py"), "GAIN = 2\n"), time);
    assertThat(stages(exported(), Recipe.A8W8, Bench.HTP))
        .startsWith("export", "quantize", "lower");
  }

  @Test
  void keptCalibrationGivesTheSameModelAgain() {
    Exported exported = exported();
    Report first = Bench.compare(exported, Recipe.A8W8);
    Report second = Bench.compare(exported, Recipe.A8W8.onCpu("aten_linear_default_1"));

    Bench.assertSelfChecksPass(second);
    assertThat(second.layers().stringColumn("encoding").asList())
        .isEqualTo(first.layers().stringColumn("encoding").asList());
  }

  @Test
  void tensorsAreKeptForTheFirstAndTheWorstSample() {
    Report report = Bench.compare(exported(), Recipe.A8W8);
    IntFunction<Set<String>> fetching =
        sample -> Bench.stagesOf(() -> report.layer("0").sample(sample).codes());

    assertThat(
            report.results().outputs().getFirst().deviations().worstSample().orElseThrow().index())
        .isEqualTo(2);
    assertThat(fetching.apply(0)).isEmpty();
    assertThat(fetching.apply(2)).isEmpty();
    assertThat(fetching.apply(3)).containsExactly("run");
  }

  @Test
  void aDamagedProgramIsLoweredAgain() throws IOException {
    Quantized quantized = exported().quantize(Recipe.A8W8);
    Report report = quantized.lower(Bench.HTP).run(Layerscope.emulator()).compare();
    Path program =
        Workbench.withJob(
                job ->
                    workbench
                        .toolchain()
                        .lower(quantized.plan(Bench.HTP, job), Plan.Purpose.DUMP, job))
            .binary()
            .orElseThrow()
            .file();
    byte[] bytes = Files.readAllBytes(program);
    bytes[bytes.length / 2] ^= 1;
    Files.write(program, bytes);

    assertThat(Bench.stagesOf(() -> report.layer("0").sample(1).codes()))
        .containsExactly("lower", "run");
  }
}
