package dev.layerscope;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Results;
import dev.layerscope.api.Side;
import dev.layerscope.pipeline.ModelSource;
import dev.layerscope.session.Session;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.view.html.Html;
import dev.layerscope.worker.Worker;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.FutureTask;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The forms in which models and samples arrive, and what users read when they are wrong. */
@Tag("slow")
class ModelTest {
  @TempDir Path folder;

  @Test
  void aPt2FileGivesWhatItsFactoryGives() throws Exception {
    Files.copy(Tools.PYTHON_SOURCES.resolve("models.py"), folder.resolve("models.py"));
    Tools.python(
        folder,
        "-c",
        """
        import numpy as np, torch, models
        torch.manual_seed(8)
        model, calibration, evaluation = models.small()
        torch.export.save(torch.export.export(model, (torch.zeros(1, 3, 10, 8),)), 'my modèle.pt2')
        np.savez_compressed('calibration.npz', image=torch.stack(calibration).numpy())
        np.save('evaluation.npy', np.asfortranarray(torch.cat(evaluation).numpy().astype('>f8')))
        """);
    Report fromFile =
        Tools.model(folder.resolve("my modèle.pt2").toString())
            .export()
            .quantize(Recipe.A8W8, Layerscope.samples(folder.resolve("calibration.npz").toString()))
            .lower(Tools.HTP)
            .run(
                Layerscope.emulator(),
                Layerscope.samples(folder.resolve("evaluation.npy").toString()))
            .compare();

    assertThat(fromFile.results().layers())
        .hasSize(5)
        .isEqualTo(Tools.compare(Tools.export("small"), Recipe.A8W8).results().layers());
    Tools.assertSelfChecksPass(fromFile);
  }

  @Test
  void samplesFromJavaArrays() {
    float[] ramp = new float[3 * 10 * 8];
    IntStream.range(0, ramp.length).forEach(i -> ramp[i] = i / 100f - 1);
    Samples samples =
        Layerscope.samples(new float[ramp.length], ramp)
            .and(Layerscope.samples(Tensor.of(ramp, 3, 10, 8)));

    Report report =
        Tools.export("small")
            .quantize(Recipe.A8W8)
            .lower(Tools.HTP)
            .run(Layerscope.emulator(), samples)
            .compare();

    assertThat(report.results().samples()).isEqualTo(3);
    assertThat(report.layer("image").sample(2).values(Side.FLOAT).toArray())
        .isEqualTo(Tensor.of(ramp).toArray());
  }

  @Test
  void keywordsDictOutputsAndTrainingMode() {
    Report report = Tools.compare(Tools.export("keywords"), Recipe.A16W8);

    Tools.assertSelfChecksPass(report);
    assertThat(report.notes()).singleElement().asString().contains("training mode");
    assertThat(report.layer("left").sample(1).values(Side.FLOAT).toArray())
        .isEqualTo(report.layer("left").values(Side.FLOAT).toArray());
  }

  @Test
  void aPythonErrorShowsTheUsersFramesAlone() {
    assertThatThrownBy(() -> Tools.compare(Tools.export("broken"), Recipe.A8W8))
        .isInstanceOf(LayerscopeException.class)
        .hasMessageContainingAll(
            "in broken", "in read_settings", "KeyError: 'no such checkpoint'", "Log: ")
        .message()
        .doesNotContain("layerscope_worker", "noise on stdout");
    assertThatThrownBy(() -> Tools.compare(Tools.export("wrong_width"), Recipe.A8W8))
        .hasMessageContainingAll("models.py", "in forward", "RuntimeError")
        .message()
        .doesNotContain("site-packages");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      smal       | has no function 'smal'. It defines: Function, Small
      no_samples | returned (ReLU). It must return (module, samples)
      ragged     | Calibration sample 1 has the shape [1, 5], but the input 'input' takes [1, 4]
      changes_input | changes an input in place
      branches   | The graph has a subgraph (cond)
      crash      | the Python worker was ended by signal 6
      """)
  void badModelsAreExplained(String factory, String message) {
    assertThatThrownBy(() -> Tools.compare(Tools.export(factory), Recipe.FP16))
        .isInstanceOf(LayerscopeException.class)
        .hasMessageContaining(message);
  }

  @Test
  void anUnknownCpuNodeIsRefused() {
    assertThatThrownBy(() -> Tools.compare(Tools.export("small"), Recipe.A8W8.onCpu("aten_tanh")))
        .hasMessageContainingAll("'aten_tanh'", "The nearest names are aten_tanh_default");
  }

  @Test
  void aNanAmongTheCalibrationSamplesIsNamed() {
    float[] image = new float[3 * 10 * 8];
    image[7] = Float.NaN;

    assertThatThrownBy(
            () ->
                Tools.export("small")
                    .quantize(Recipe.A8W8, Layerscope.samples(new float[image.length], image))
                    .compare(Tools.HTP))
        .hasMessageContaining("Calibration sample 1 holds NaN in the input 'image'");
  }

  @Test
  void aNanInASampleIsNotTheBackendsFault() {
    float[] image = new float[3 * 10 * 8];
    image[7] = Float.NaN;

    Report report =
        Tools.export("small")
            .quantize(Recipe.A8W8)
            .lower(Tools.HTP)
            .run(Layerscope.emulator(), Layerscope.samples(image))
            .compare();

    assertThat(report.findings())
        .singleElement()
        .satisfies(
            finding -> assertThat(finding.evidence()).contains("NaN, first at the input image"));
    assertThat(report.layers().longColumn("F NaN").getLong(0)).isEqualTo(1);
  }

  @Test
  void aPt2InTrainingModeIsRefused() throws Exception {
    Tools.python(
        folder,
        "-c",
        "import torch; torch.export.save(torch.export.export(torch.nn.BatchNorm1d(2), (torch.rand(4, 2),)), 'm.pt2')");

    assertThatThrownBy(
            () ->
                Tools.compare(
                    Tools.model(folder.resolve("m.pt2").toString()).export(), Recipe.FP16))
        .hasMessageContaining("Call eval() before");
  }

  @Test
  void aSampleThatTheDeviceRefusesGivesItsReason() {
    Program program = Tools.export("lookup").quantize(Recipe.A8W8).lower(Tools.HTP);

    assertThatThrownBy(
            () ->
                program
                    .run(
                        Layerscope.emulator(),
                        Layerscope.samples(Tensor.of(new int[] {0, 1, 2, 3, 4, 99})))
                    .compare())
        .hasMessageContainingAll("Cannot run sample 0", "weight sel = 99; range is 0..9");
    assertThat(program.run(Layerscope.emulator()).compare().findings()).isEmpty();
  }

  @Test
  void aDamagedPt2IsRefused() throws IOException {
    Path file = Files.writeString(folder.resolve("weights.pt2"), "not an archive");

    assertThatThrownBy(() -> Tools.compare(Tools.model(file.toString()).export(), Recipe.FP16))
        .hasMessageContaining("torch.export.save");
  }

  @Test
  @Timeout(300)
  void anInterruptEndsTheWorkerAndTheNextCallWorks() throws Exception {
    Path file = Files.copy(Tools.PYTHON_SOURCES.resolve("models.py"), folder.resolve("models.py"));
    Path pid = folder.resolve("worker.pid");
    // Not the preloaded Python, which is no child of Java's.
    Session session = Tools.with(Map.of("LAYERSCOPE_PYTHON", ""));
    Function<String, Exported> export =
        factory -> new Model(() -> session, ModelSource.parse(file + ":" + factory)).export();
    var call = new FutureTask<>(() -> Tools.compare(export.apply("hang"), Recipe.FP16));
    Thread thread = Thread.ofPlatform().start(call);
    while (!Files.exists(pid) || !Files.readString(pid).endsWith("\n")) {
      Thread.sleep(50);
    }
    thread.interrupt();

    assertThatThrownBy(call::get).hasMessageContaining("Interrupted");
    assertThat(ProcessHandle.of(Long.parseLong(Files.readString(pid).strip()))).isEmpty();
    try (Worker _ = session.worker()) {
      assertThat(Tools.compare(export.apply("log"), Recipe.A8W8).findings()).isEmpty();
    }
  }

  @Test
  void aChannelsLastModelAndItsSamplesGiveThePlainResult() throws IOException {
    Path file =
        Files.writeString(
            Files.createDirectory(folder.resolve("mon modèle")).resolve("réseau à part.py"),
            """
        import torch
        def build(form=torch.contiguous_format):
            net = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 3), torch.nn.Flatten(), torch.nn.Linear(48, 2))
            return net.to(memory_format=form), [torch.randn(1, 3, 6, 5).to(memory_format=form) for _ in "ab"]
        def last():
            return build(torch.channels_last)
        """);
    Function<String, Report> compare =
        factory -> Tools.compare(Tools.model(file + ":" + factory).export(), Recipe.A8W8);

    Report last = compare.apply("last");

    Tools.assertFullReport(last);
    assertThat(last.layer("2").codes().toArray())
        .isEqualTo(compare.apply("build").layer("2").codes().toArray());
  }

  @Test
  void float16ArraysAndAnInputListGiveTheSameReport() throws Exception {
    Tools.python(
        folder,
        "-c",
        """
        import numpy as np
        x = np.random.default_rng(0).normal(size=(2, 3, 10, 8)).astype('float16')
        np.save('half.npy', x)
        [x[i].astype('float32').tofile(f'{i}.raw') for i in range(2)]
        open('input_list.txt', 'w', encoding='utf-8-sig').write('0.raw\\r\\n\\r\\n1.raw\\r\\n')
        """);
    Program program = Tools.export("small").quantize(Recipe.A8W8).lower(Tools.HTP);
    Function<String, Results> results =
        file ->
            program
                .run(Layerscope.emulator(), Layerscope.samples(folder.resolve(file).toString()))
                .compare()
                .results();

    assertThat(results.apply("input_list.txt"))
        .isEqualTo(results.apply("half.npy"))
        .extracting(Results::samples)
        .isEqualTo(2L);
  }

  @Test
  void theFusedRoundingEqualsPyTorchs() throws Exception {
    assertThat(
            Tools.python(
                Path.of("src/main/python"),
                "-c",
                """
        import torch
        from layerscope_worker.stages.operators import fake_quantize, upstream
        upstream.prepare()
        ops = torch.ops.quantized_decomposed
        torch.manual_seed(0)
        odd = torch.tensor([float('nan'), float('inf'), -float('inf'), 0.25, -0.75, 3e38])
        x = torch.cat([torch.randn(100_000) * 40, odd])
        grids = [(0.5, 128, 0, 255), (0.0123, -7, -128, 127), (1e-3, 31000, 0, 65535)]
        def theirs(grid):
            return ops.dequantize_per_tensor(ops.quantize_per_tensor(x, *grid, torch.int32), *grid, torch.int32)
        print([torch.equal(fake_quantize(x, *grid, torch.float32), theirs(grid)) for grid in grids])
        """))
        .contains("[True, True, True]");
  }

  @Test
  void aModelThatMakesNanPassesItsSelfCheckAndItsTableShowsThat() throws IOException {
    Path file =
        Files.writeString(
            folder.resolve("net.py"),
            """
        import torch
        class Root(torch.nn.Module):
            def forward(self, x):
                return x.sqrt()
        def build():
            return Root(), [torch.randn(2, 8)]
        """);

    Report report = Tools.model(file + ":build").export().quantize(Recipe.FP16).compare(Tools.HTP);

    assertThat(report.results().checks().floatSqnr().orElseThrow()).isGreaterThan(100);
    assertThat(report.notes()).isEmpty();
    assertThat(Html.table(report.layers())).contains(">NaN</td>");
  }

  @Test
  void aNativeModuleOfTheUsersSurvivesQnnsRuntime() throws IOException {
    Path file =
        Files.writeString(
            folder.resolve("net.py"),
            """
        import contextlib, sentencepiece, torch
        def build():
            with contextlib.suppress(RuntimeError):  # An exception of C++'s, which every such module gets to see.
                torch._C._dispatch_has_kernel_for_dispatch_key("no::such", "CPU")
            return torch.nn.Linear(4, 2), [torch.randn(1, 4)]
        """);

    assertThat(Tools.compare(Tools.model(file + ":build").export(), Recipe.FP16).findings())
        .isEmpty();
  }
}
