package dev.layerscope.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Splitter;
import dev.layerscope.io.Json;
import dev.layerscope.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;

@Tag("slow")
class CommandLineTest {
  @TempDir Path folder;

  @Test
  void compareWritesJsonAndCsvAndKeepsNoiseOffTheTerminal() throws IOException {
    Launch launch =
        Launch.cold(
            folder,
            "compare",
            "simple",
            "--skip",
            "aten_add_tensor,aten_mean_dim",
            "--soc",
            "sm8650",
            "--reference",
            "weights",
            "--samples",
            "1",
            "--no-cache",
            "--json",
            "new folder/r.json",
            "--csv",
            "r.csv");

    assertThat(launch.expect(0))
        .startsWith("simple, A8W8.onCpu(")
        .contains("htp(SM8650)", "Nothing wrong", "W-D");
    assertThat(launch.err().lines()).isNotEmpty().allMatch(line -> line.startsWith("layerscope: "));
    JsonNode json = Json.read(folder.resolve("new folder/r.json"));
    assertThat(json.at("/layers").size()).isEqualTo(16);
    assertThat(json.at("/layers/15/partition").asInt()).isEqualTo(2);
    assertThat(json.at("/seconds/lower").asDouble()).isPositive();
    assertThat(Files.readAllLines(folder.resolve("r.csv")))
        .hasSize(17)
        .first()
        .asString()
        .startsWith("layer,module,op,where,W-Q SQNR");
  }

  @Test
  void findingsGiveStatusOneWithTheUsersOwnPythonAndSamples() throws IOException {
    // A file named as a module of Python's own must not break the worker.
    Files.writeString(folder.resolve("queue.py"), "raise SystemExit('shadowed')");
    Files.writeString(
        Files.createDirectory(folder.resolve("mes modèles")).resolve("net.PY"),
        """
        \uFEFFimport torch\r
        def build():\r
            return torch.nn.Linear(2, 2), [torch.rand(1, 2)]\r
        """);
    Tensor.of(new double[] {0.1, 0.2, 500, 900}, 2, 2).save(folder.resolve("x.npy").toString());
    var variables =
        Map.of(
            "LAYERSCOPE_PYTHON", System.getenv("LAYERSCOPE_ENV") + "/bin/python3", "LC_ALL", "C");

    Launch launch =
        Launch.of(
            folder,
            variables,
            "",
            List.of(
                Launch.LAUNCHER.toString(),
                "compare",
                "mes modèles/net.PY:build",
                "--input",
                "x.npy",
                "--host-only"));

    assertThat(launch.expect(1))
        .contains("2 samples, on the host alone", "It is your input", "on sample 1", "clipping");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      compare                                | Missing required parameter
      compare simpel                         | is not a model
      compare simple --recipe 4a4w           | it takes one of 8a8w, 16a8w
          compare simple --recipe A8W8.exit(1)   | Where it has 'exit', it takes one of
          pip uninstall Torch                    | Layerscope needs it
          pip download x                         | usage: ./layerscope pip
          bench models --only gpt3               | It takes some of distilbert
          compare simple --metric top1           | needs a --goal
          compare simple --goal 1 --metric top5  | is not a task metric
          compare simple --goal 1 --at-most      | Add --metric
          compare simple --host-only --spark local | takes no --spark
          sweep simple                           | Missing required option: '--recipe
          sweep simple --recipe 8a8w --spark x   | is no master of Spark
          sweep simple --recipe 8a8w --spark-option=-v | Add --spark
          compare simple --script s.txt          | ends in .py
          bench faults --only mlp,nothing        | names no model
      compare simple --soc SM1               | SM8850
      compare simple --samples 0             | Ask for 1 or more
          compare simple --host-only --device    | takes no device
          compare x.pte --recipe fp16            | is compiled already
          compare simple --keep-bits             | Add --repair
          compare simple --repair --minutes 0    | Give a positive number
          open nowhere                           | does not exist
      compare simple --target lpai           | --target lpai-rehearsal
      compare simple --json .                | is a folder
      compare simple --input absent.npy      | Cannot find the sample file
      run absent.jsh                         | does not exist
      frobnicate                             | there is no command 'frobnicate'
      """)
  void badArgumentsAreRefusedBeforeAnyWork(String arguments, String message) {
    Launch launch =
        Launch.cold(folder, Splitter.on(' ').splitToList(arguments).toArray(String[]::new));

    assertThat(launch.expect(2)).isEmpty();
    assertThat(launch.err()).contains(message).doesNotContain("export (", "\tat ");
  }

  @Test
  void aRepairIsWrittenAsJsonAndAsAScriptThatRuns() {
    Launch launch =
        Launch.of(
            folder,
            "compare",
            "simple",
            "--recipe",
            "16a8w",
            "--target",
            "lpai-rehearsal",
            "--repair",
            "--keep-bits",
            "--json",
            "r.json",
            "--script",
            "ship.py",
            "--reproduce",
            "bugs");

    assertThat(launch.expect(1))
        .contains("It is the backend", "Reproduction: ", "Repaired: ", "A16W8.unsignedCodes()");
    JsonNode json = Json.read(folder.resolve("r.json"));
    assertThat(json.at("/findings/0/cause").asString()).isEqualTo("boundary-type");
    assertThat(json.at("/repaired/outputs/0/device/sqnr").asDouble()).isGreaterThan(30);
    Launch.cold(folder, "python", "ship.py").expect(0);
    assertThat(folder.resolve("ship.pte")).isNotEmptyFile();
  }

  @Test
  void theBenchmarkFindsFaultsThatArePlantedInTheProgram() {
    Launch launch =
        Launch.of(
            folder,
            "bench",
            "faults",
            "--seed",
            "1",
            "--no-repair",
            "--only",
            "tcn,encoding-mismatch,layout-mismatch,plain");

    assertThat(launch.expect(0)).containsPattern("top finding +2 of 2 +2 of 2 +0 of 1");
  }

  @Test
  void theShellShowsReadableText() {
    String typed =
        """
        var program = example("topk").export().quantize(A8W8).lower(htp(SM8850))
        program
        var report = program.run(emulator()).compare(metric("peak", (f, d) -> d.get(0)));
        report
        report.plot()
        report.layer("aten_add_tensor")
        /exit
        """;

    assertThat(
            Launch.of(folder, Map.of(), typed, List.of(Launch.LAUNCHER.toString(), "shell"))
                .expect(0))
        .contains(
            "model(\"topk\").export().quantize(A8W8).lower(htp(SM8850))",
            "Layers with the largest own error:",
            "█")
        .containsPattern("aten_index_tensor .* within limits")
        .containsPattern("F-D peak +\\d")
        .doesNotContain(" ... ", "Exception", "Error");
  }

  @Test
  void aScriptPrintsItsExpressionsAndStopsAtAFailure() throws IOException {
    Files.writeString(
        folder.resolve("s.jsh"),
        """
        \uFEFF// A chain may go on in the next line.
        var recipe = A8W8
            .onCpu("add");
        recipe
        "quiet".length();
        for (int i = 0; i < 2; i++) {
          System.out.println("é" + i);
        }
        lpai(SM8550)
        System.out.println("not reached");
        """
            .replace("\n", "\r\n"));

    Launch launch = Launch.of(folder, "run", "s.jsh");

    assertThat(launch.expect(2)).isEqualTo("A8W8.onCpu(\"add\")\né0\né1\n");
    assertThat(launch.err()).startsWith("layerscope: s.jsh:9: SM8550 has no LPAI");
  }

  @Test
  void theLauncherAndJavaGiveOneVersion() {
    assertThat(Launch.of(folder, "--version").expect(0))
        .matches("Layerscope \\d+\\.\\d+\\.\\d+\\S*\n")
        .isEqualTo(Launch.inProcess("--version").expect(0));
  }

  @Test
  void javaTakesTheUsersOptions() throws IOException {
    Files.writeString(
        folder.resolve("s.jsh"), "System.getProperty(\"a\") + System.getProperty(\"b\")\n");

    Launch launch =
        Launch.of(
            folder,
            Map.of("LAYERSCOPE_JAVA_OPTIONS", " -Da=one  -Db=*"),
            "",
            List.of(Launch.LAUNCHER.toString(), "run", "s.jsh"));

    assertThat(launch.expect(0)).contains("one*");
  }

  @Test
  void pythonImportsQualcommsModuleBeforePyTorch() {
    String imports = "import executorch.backends.qualcomm.python.PyQnnManagerAdaptor, torch";

    assertThat(
            Launch.cold(folder, "python", "-c", imports + "; print(torch.ones(2).sum())").expect(0))
        .contains("tensor(2.)");
  }

  @Test
  void aScriptChoosesItsStatus() throws IOException {
    Files.writeString(folder.resolve("s.jsh"), "int found = 3;\n/exit found > 0 ? 1 : 0\nfound");

    assertThat(Launch.of(folder, "run", "s.jsh").expect(1)).isEmpty();
  }

  @Test
  void aFalseAssertFailsInAScriptAndInTheShell() throws IOException {
    Files.writeString(folder.resolve("s.jsh"), "assert 1 < 2;\nassert 1 > 2;\n\"not reached\"");
    List<String> shell = List.of(Launch.LAUNCHER.toString(), "shell");

    Launch script = Launch.of(folder, "run", "s.jsh");

    assertThat(script.expect(2)).isEmpty();
    assertThat(script.err()).contains("s.jsh:2: java.lang.AssertionError\nin: assert 1 > 2;");
    assertThat(Launch.of(folder, Map.of(), "assert false : 6 * 7\n/exit\n", shell).out())
        .contains("AssertionError: 42");
  }
}
