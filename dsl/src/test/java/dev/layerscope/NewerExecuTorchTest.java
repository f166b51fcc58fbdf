package dev.layerscope;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.layerscope.api.Lowering;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Side;
import dev.layerscope.api.Soc;
import dev.layerscope.executorch.Pte;
import dev.layerscope.importer.DumpImporter;
import dev.layerscope.io.Json;
import dev.layerscope.io.process.Tool;
import dev.layerscope.pipeline.ModelSource;
import dev.layerscope.session.Session;
import dev.layerscope.worker.Installation;
import dev.layerscope.worker.Releases;
import dev.layerscope.worker.Sdk;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** ExecuTorch 1.6.0 as users install it, with its own PyTorch. That takes about 6 GB, once. */
@Tag("slow")
@Tag("large")
class NewerExecuTorchTest {
  private static String python;
  private static Session newer;

  @TempDir Path folder;

  @BeforeAll
  @Timeout(1800)
  static void install() throws IOException {
    Installation tools = Tools.SHARED.installation();
    Path environment = tools.home().resolve("envs/executorch-1.6.0");
    python = environment.resolve("bin/python").toString();
    if (!Files.exists(environment.resolve("ready"))) {
      for (List<String> command :
          List.of(
              List.of(tools.environment() + "/bin/python", "-m", "venv", environment.toString()),
              List.of(python, "-m", "pip", "install", "executorch==1.6.0", "pydot"))) {
        Tool.run("Cannot install", command, Map.of(), tools.home(), tools.newLog("setup"));
      }
      Files.createFile(environment.resolve("ready"));
    }
    newer = Tools.SHARED.withPython(python);
  }

  private static Model model(String source) {
    return Tools.model(source).withPython(python);
  }

  private static String factory(String name) {
    return Tools.PYTHON_SOURCES.resolve(name).toString();
  }

  private String launch(String... arguments) throws IOException {
    return Tools.launch(0, Map.of("LAYERSCOPE_PYTHON", python), arguments);
  }

  @Test
  void theQuickStartGivesItsFindingsAndItsRepair() throws IOException {
    Path notebook =
        Files.copy(Path.of("../notebooks/quick-start.ipynb"), folder.resolve("quick-start.ipynb"));

    assertThat(launch("run", notebook.toString()))
        .contains("It is your recipe: 2 findings", "1. mask-constant in attention", "2. clipping")
        .contains("Repaired: from 7.2 dB", "No longer found: mask-constant, clipping");
    assertThat(
            Layerscope.open(folder.resolve("results/quick-start.scope").toString())
                .provenance()
                .printAll())
        .contains("1.6.0", "v2.51");
  }

  // That release's debugger has no rows for LPAI's boundary, whose nodes have no handles.
  @ParameterizedTest
  @CsvSource({"8a8w,htp", "fp16,htp", "8a8w,lpai"})
  void simpleAgreesWithThatReleasesDebugger(String precision, String backend) throws IOException {
    String name = String.join(",", "simple", precision, backend);
    launch("python", factory("executorch_debugger.py"), folder.toString(), name);
    var theirs = Json.read(folder.resolve(name + ".json"));

    Report report = OracleTest.ours(model("simple"), precision, backend);
    Report opened =
        new Report(
            DumpImporter.report(
                () -> newer,
                folder.resolve(name).toString(),
                Optional.empty(),
                Layerscope.against(Side.WEIGHTS)));

    assertThat(theirs.size()).isEqualTo(14);
    Tools.assertSelfChecksPass(report);
    OracleTest.assertAgrees(report, theirs, 0);
    OracleTest.assertAgrees(opened, theirs, 0);
    assertThat(opened.results().checks().unmatched()).isEmpty();
    assertThat(opened.notes()).contains("ExecuTorch 1.6 wrote these files, with QNN v2.51.0.");
    assertThat(Upstream.open(folder.resolve(name)).findings()).isEmpty();
  }

  @Test
  void aDiffSaysWhatTheUpgradeChanged() {
    Report before = Tools.compare(Tools.model("simple").export(), Recipe.A8W8);
    Report after = Tools.compare(model("simple").export(), Recipe.A8W8);
    // In fp16, 1.6 folds a batch norm into its convolution, which rounds differently.
    Diff half =
        Tools.compare(Tools.model("simple").export(), Recipe.FP16)
            .diff(Tools.compare(model("simple").export(), Recipe.FP16));

    Diff diff = before.diff(after);

    assertThat(diff.toString()).contains("executorch (1.5.1, then 1.6.0", "qnn (v2.49");
    assertThat(diff.layers().rowCount()).isEqualTo(before.layers().rowCount());
    assertThat(diff.firstLayer()).isEmpty();
    assertThat(half.layers().doubleColumn("SQNR").min()).isGreaterThan(40);
  }

  @Test
  void programsThatWereSavedBeforeStillRun() throws IOException {
    String saved = SavedProgramTest.copyOfFormatOne(folder).toString();

    Report report = Tools.compare(Program.read(() -> newer, saved));

    Report before = Tools.compare(Program.read(() -> Tools.SHARED, saved));
    assertThat(Tools.causes(report)).isEqualTo(Tools.causes(before));
    assertThat(report.results().checks().dumped())
        .isPositive()
        .isEqualTo(before.results().checks().dumped());
    Tools.assertSelfChecksPass(report);
    assertThat(before.diff(report).firstLayer()).isEmpty();
    assertThat(report.notes()).anyMatch(note -> note.contains("the libraries of v2.51"));
  }

  @Test
  void aPairThatCannotWorkIsRefusedBeforeTheModelRuns() {
    Map<Session, String> wrong =
        Map.of(
            Tools.SHARED.withSdk(new Sdk(newer.installation().sdk().root(), false)),
            "ExecuTorch 1.5.1 cannot start HTP with QAIRT v2.51",
            newer.withSdk(new Sdk(Tools.SHARED.installation().sdk().root(), false)),
            "cannot start HTP with QAIRT v2.49");

    wrong.forEach(
        (session, said) -> {
          Exported model = new Model(() -> session, ModelSource.example("simple")).export();
          assertThat(
                  Tools.stagesOf(
                      () ->
                          assertThatThrownBy(() -> Tools.compare(model, Recipe.A8W8))
                              .hasMessageContainingAll(
                                  said, Releases.tested(), "Set QNN_SDK_ROOT")))
              .doesNotContain("export");
        });
  }

  @ParameterizedTest
  @CsvSource({"SM7675", "SM8635", "SA8540", "SC8480XP"})
  void theNewChipsRun(Soc soc) {
    Program program = model("simple").export().quantize(Recipe.A8W8).lower(Layerscope.htp(soc));

    Tools.assertFullReport(Tools.compare(program));
    assertThat(
            Pte.read(program.writePte(folder.resolve("a.pte").toString()))
                .spec()
                .orElseThrow()
                .soc())
        .isEqualTo(soc);
  }

  @Test
  void quantizedLinearsStillBecomeConvolutions() {
    Quantized quantized = model(factory("lpai.py:chain")).export().quantize(Recipe.A16W8);

    Report report = Tools.compare(quantized.lower(Tools.HTP, Lowering.linearAsConv()));

    Tools.assertFullReport(report);
    assertThat(report.layers().stringColumn("op").asList())
        .contains("convolution")
        .doesNotContain("linear");
  }

  @Test
  void theCpusOperatorsHaveTheirReasons() {
    Program constants =
        model(factory("obstacles.py:causal_attention"))
            .export()
            .quantize(Recipe.A8W8)
            .lower(Tools.HTP);
    Program lacking =
        model(factory("lpai.py:lacking"))
            .export()
            .quantize(Recipe.A8W8)
            .lower(Layerscope.lpai(Soc.SM8850).rehearsal());

    assertThat(constants.partitions().stringColumn("reason").asList())
        .anyMatch(reason -> reason.contains("reads only constants"))
        .noneMatch(reason -> reason.contains("left it out"));
    Report report = Tools.compare(lacking);
    assertThat(report.findings().getFirst().layers()).hasSize(3);
    Tools.assertSelfChecksPass(report);
  }
}
