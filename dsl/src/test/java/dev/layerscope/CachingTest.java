package dev.layerscope;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.layerscope.api.CancelledException;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Side;
import dev.layerscope.api.Soc;
import dev.layerscope.api.Target;
import dev.layerscope.io.Io;
import dev.layerscope.pipeline.ModelSource;
import dev.layerscope.pipeline.Plan;
import dev.layerscope.session.Session;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.view.chart.Plotly;
import dev.layerscope.worker.Installation;
import dev.layerscope.worker.Sdk;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.FileTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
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
  private final Session session = Tools.SHARED.uncached();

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
    return new Model(() -> session, ModelSource.parse(folder.resolve("net.py") + ":build"))
        .export();
  }

  private static Set<String> stages(Exported exported, Recipe recipe, Target target) {
    return Tools.stagesOf(
        () -> exported.quantize(recipe).lower(target).run(Layerscope.emulator()).compare());
  }

  @Test
  void describingAndPrintingDoNoWork() {
    assertThat(
            Tools.stagesOf(
                () ->
                    assertThat(
                            exported()
                                .quantize(Recipe.A16W8.onCpu("b", "a"))
                                .lower(Tools.HTP)
                                .run(Layerscope.emulator()))
                        .hasToString(
                            "model(\"net.py:build\").export().quantize(A16W8.onCpu(\"a\", \"b\")).lower(htp(SM8850)).run(emulator())")))
        .isEmpty();
  }

  @Test
  void onlyWhatChangedIsRepeated() throws IOException {
    Exported exported = exported();
    assertThat(stages(exported, Recipe.A8W8, Tools.HTP))
        .containsExactly("export", "quantize", "lower", "check", "run", "compare", "diagnose");
    assertThat(stages(exported, Recipe.A8W8, Tools.HTP)).isEmpty();
    assertThat(stages(exported(), Recipe.A8W8, Tools.HTP)).containsExactly("export");
    assertThat(stages(exported, Recipe.A8W8.onCpu("aten_sigmoid_default"), Tools.HTP))
        .startsWith("lower");
    assertThat(stages(exported, Recipe.A16W8, Tools.HTP)).startsWith("quantize");
    assertThat(stages(exported, Recipe.A8W8, Layerscope.htp(Soc.SM8650))).startsWith("quantize");

    // The model's own file is untouched, and the helper keeps its size and its time.
    FileTime time = Files.getLastModifiedTime(folder.resolve("parts/helper.py"));
    Files.setLastModifiedTime(
        Files.writeString(folder.resolve("parts/helper.py"), "GAIN = 2\n"), time);
    assertThat(stages(exported(), Recipe.A8W8, Tools.HTP))
        .startsWith("export", "quantize", "lower");
  }

  @Test
  void keptCalibrationGivesTheSameModelAgain() {
    Exported exported = exported();
    Report first = Tools.compare(exported, Recipe.A8W8);
    Report second = Tools.compare(exported, Recipe.A8W8.onCpu("aten_sigmoid_default"));

    Tools.assertSelfChecksPass(second);
    assertThat(second.layers().stringColumn("encoding").asList())
        .isEqualTo(first.layers().stringColumn("encoding").asList());
  }

  @Test
  void tensorsAreKeptForTheFirstAndTheWorstSample() {
    Report report = Tools.compare(exported(), Recipe.A8W8);
    IntFunction<Set<String>> fetching =
        sample -> Tools.stagesOf(() -> report.layer("0").sample(sample).codes());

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
    Report report = quantized.lower(Tools.HTP).run(Layerscope.emulator()).compare();
    Path program =
        Session.withJob(
                job ->
                    session
                        .toolchain()
                        .lower(quantized.model().plan(Tools.HTP, job), Plan.Purpose.DUMP, job))
            .binary()
            .orElseThrow()
            .file();
    byte[] bytes = Files.readAllBytes(program);
    bytes[bytes.length / 2] ^= 1;
    Files.write(program, bytes);

    assertThat(Tools.stagesOf(() -> report.layer("0").sample(1).codes()))
        .containsExactly("lower", "run");
  }

  /** The stages that a model takes once a piece of its source is replaced. */
  private Set<String> after(String piece, String replacement) throws IOException {
    Path file = folder.resolve("net.py");
    String source = Files.readString(file);
    assertThat(source).contains(piece);
    Files.writeString(file, source.replace(piece, replacement));
    return stages(exported(), Recipe.A8W8, Tools.HTP);
  }

  @Test
  void eachPartOfAModelAndOfAComparisonIsInItsKey() throws IOException {
    Run run = exported().quantize(Recipe.A8W8).lower(Tools.HTP).run(Layerscope.emulator());
    assertThat(Tools.stagesOf(run::compare)).contains("lower");
    assertThat(Tools.stagesOf(() -> run.compare(Layerscope.atLeast(50))))
        .containsExactly("diagnose");
    assertThat(Tools.stagesOf(() -> run.compare(Layerscope.against(Side.WEIGHTS))))
        .contains("compare")
        .doesNotContain("lower");

    assertThat(after("import torch", "import torch  # A comment changes nothing."))
        .containsExactly("export");
    assertThat(after("50, 1)", "50, 2)"))
        .as("a sample to run")
        .contains("run")
        .doesNotContain("quantize", "lower");
    assertThat(after("(1, 3,", "(1, 4,")).as("one to calibrate on").contains("quantize", "lower");
    assertThat(after("Sigmoid()", "LeakyReLU(0.1)"))
        .as("an operator")
        .contains("quantize", "lower");
    assertThat(after("(0.1)", "(0.2)")).as("a scalar").contains("quantize", "lower");
  }

  @Test
  void theToolsAreKnownByTheirContent() throws Exception {
    Path library = Files.writeString(folder.resolve("libQnnHtp.so"), "one");
    Path pass =
        Files.writeString(
            Files.createDirectories(folder.resolve("executorch/exir")).resolve("a.py"), "one");
    Files.createFile(folder.resolve("executorch/__init__.py"));
    String script =
        "import sys, pathlib; sys.modules.pop('executorch', None); sys.path.append('%s'); from layerscope_worker import versions; print(versions.digest_of_tools(pathlib.Path()))"
            .formatted(Path.of("src/main/python").toAbsolutePath());
    var digests = new ArrayList<>(List.of(Tools.python(folder, "-c", script)));
    for (Path edited : List.of(library, pass)) {
      Files.writeString(edited, "two");
      digests.add(Tools.python(folder, "-c", script));
    }
    assertThat(digests).doesNotHaveDuplicates();

    Installation tools = session.installation();
    Path bridge = Files.copy(tools.bridge(), folder.resolve("bridge"));
    Files.writeString(bridge, "another build", StandardOpenOption.APPEND);
    var other =
        new Session(
            new Installation(tools.home(), tools.python(), tools.sdk(), bridge, tools.variables()),
            session.worker(),
            session.cache());
    assertThat(stages(exported(), Recipe.A8W8, Tools.HTP)).contains("lower");
    assertThat(
            stages(
                new Model(() -> other, ModelSource.parse(folder.resolve("net.py") + ":build"))
                    .export(),
                Recipe.A8W8,
                Tools.HTP))
        .contains("run")
        .doesNotContain("lower");
  }

  @Test
  void aWorkerThatStartsWithOtherToolsAddsNothingUnderTheOldKeys() throws IOException {
    Path libraries = Files.createDirectories(folder.resolve("sdk/lib/x86_64-linux-clang"));
    for (Path library : Io.list(session.installation().sdk().libraries())) {
      Files.createSymbolicLink(libraries.resolve(library.getFileName()), library);
    }
    Files.createSymbolicLink(
        libraries.resolveSibling("onnxruntime_qnn.libs"),
        session
            .installation()
            .sdk()
            .libraries()
            .toRealPath()
            .resolveSibling("onnxruntime_qnn.libs"));
    Session own = session.withSdk(new Sdk(folder.resolve("sdk"), false));
    try (var _ = own.worker()) {
      Quantized quantized =
          new Model(() -> own, ModelSource.parse(folder.resolve("net.py") + ":build"))
              .export()
              .quantize(Recipe.A8W8);
      Plan before = Session.withJob(job -> quantized.model().plan(Tools.HTP, job));
      Files.writeString(libraries.resolve("libQnnAdded.so"), "new");
      own.worker().close();

      assertThatThrownBy(
              () -> Session.withJob(job -> own.toolchain().lower(before, Plan.Purpose.HOST, job)))
          .hasMessageContaining("has changed since this report was made");
      assertThat(Tools.stagesOf(() -> quantized.compare(Tools.HTP)))
          .startsWith("export", "quantize", "lower");
    }
  }

  /** The samples that a run compares, if it is interrupted at the sample {@code stop}. */
  private static List<Long> compared(Run run, long stop) {
    var compared = new ArrayList<Long>();
    Session.listen(
        progress -> {
          if (progress.stage().equals("compare") && progress.done() == stop) {
            Thread.currentThread().interrupt();
          } else if (progress.stage().equals("compare")) {
            compared.add(progress.done());
          }
        });
    try {
      var _ = run.compare();
    } catch (CancelledException _) {
      assertThat(stop).isNotNegative();
    } finally {
      Session.listen(_ -> {});
    }
    return compared;
  }

  @Test
  void aRunResumesWhereItBrokeOffAndGivesTheSameNumbers() {
    Program program =
        Tools.model(Tools.PYTHON_SOURCES.resolve("models.py") + ":small")
            .uncached()
            .export()
            .quantize(Recipe.A8W8)
            .lower(Tools.HTP);
    Samples samples =
        Layerscope.samples(
            Tensor.of(new Random(1).doubles(12 * 240, -2, 2).toArray(), 12, 3, 10, 8));
    Run run = program.run(Layerscope.emulator(), samples);

    assertThat(compared(program.run(Layerscope.emulator(), samples.first(2)), -1))
        .containsExactly(0L, 1L);
    assertThat(compared(run, 5)).containsExactly(2L, 3L, 4L);
    assertThat(compared(run, -1)).containsExactly(5L, 6L, 7L, 8L, 9L, 10L, 11L);

    Report whole = program.uncached().run(Layerscope.emulator(), samples).compare();
    assertThat(run.compare().results()).isEqualTo(whole.results());
    assertThat(Plotly.of(run.compare().heatMap())).isEqualTo(Plotly.of(whole.heatMap()));
  }
}
