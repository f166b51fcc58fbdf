package dev.layerscope.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.io.Io;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A real standalone master and two workers on loopback. Every process has a cache of its own. */
@Tag("slow")
class SparkTest {
  private static final Path PYTHON = Launch.LAUNCHER.resolveSibling("dsl/src/test/python");
  private static final String MODEL = PYTHON.resolve("labelled.py") + ":classifier";
  private static final String SWEEP =
      """
      var sweep = sweep(model, List.of(A8W4, A16W8.tuneWeights()), List.of(htp(SM8850)), CLUSTER, atLeast(25));
      sweep.writeCsv("sweep.csv");
      sweep.report(1).writeJson("row.json");
      """;
  private static final String COMPARE =
      """
      run.compare(CLUSTER, atLeast(0.75, "accuracy")).writeJson("report.json");
      """;
  private static final String EVALUATE =
      """
      var evaluation = run.evaluate(CLUSTER, "%s:error_rate(outputs, labels)");
      evaluation.table().write().csv("samples.csv");
      evaluation.summary().write().csv("summary.csv");
      """
          .formatted(PYTHON.resolve("labelled.py"));
  private static final String TOKENS =
      """
      model("%s:healthy").export().quantize(A16W8).lower(htp(SM8850)).run(emulator()).compare(CLUSTER, atLeast(0.5, "agreement")).writeJson("tokens.json");
      """
          .formatted(PYTHON.resolve("decoders.py"));

  @TempDir static Path root;
  private static final List<Started> DAEMONS = new ArrayList<>();
  private static String master;
  private static Path local;

  @BeforeAll
  static void startTheClusterAndRunWithoutIt() throws IOException {
    master = daemon("master", "master").await("Starting Spark master at (spark://\\S+)");
    for (String name : List.of("first", "second")) {
      daemon(name, "worker", "--cores", "1", "--memory", "1g", master);
    }
    local = Files.createTempDirectory(root, "local");
    try (Started run =
        script(local, (SWEEP + COMPARE + EVALUATE + TOKENS).replace("CLUSTER, ", ""))) {
      run.finish();
    }
    DAEMONS.stream().skip(1).forEach(worker -> worker.await("(Successfully registered)"));
  }

  @CanIgnoreReturnValue
  private static Started daemon(String name, String role, String... more) throws IOException {
    Path own = Files.createDirectory(root.resolve(name));
    Map<String, String> variables =
        Map.of(
            "LAYERSCOPE_CACHE", own.resolve("cache").toString(),
            "SPARK_WORKER_DIR", own.resolve("work").toString(),
            "SPARK_LOCAL_DIRS", own.toString(),
            "SPARK_LOCAL_IP", "127.0.0.1");
    Stream<String> words =
        Stream.of("spark", role, "--host", "127.0.0.1", "--port", "0", "--webui-port", "0");
    DAEMONS.add(
        Started.in(own, variables, Stream.concat(words, Stream.of(more)).toArray(String[]::new)));
    return DAEMONS.getLast();
  }

  @AfterAll
  static void stopTheCluster() {
    DAEMONS.reversed().forEach(Started::close);
  }

  private static Started script(Path folder, String calls) throws IOException {
    String start =
        """
        var model = model("%s").export();
        var run = model.quantize(A8W4).lower(htp(SM8850)).run(emulator());
        """
            .formatted(MODEL);
    Files.writeString(folder.resolve("calls.jsh"), start + calls);
    return Started.in(
        folder, Map.of("LAYERSCOPE_CACHE", folder.resolve("cache").toString()), "run", "calls.jsh");
  }

  private static String on(String url, String calls) {
    return calls.replace("CLUSTER", "spark(\"" + url + "\")");
  }

  /** The files have every digit. Only the times may differ. */
  private static void assertAsLocal(Path folder, String... files) {
    for (String file : files) {
      UnaryOperator<String> timeless = text -> text.replaceAll("\"seconds\" ?: \\{[^}]*}", "");
      assertThat(timeless.apply(Io.readText(folder.resolve(file))))
          .isNotBlank()
          .isEqualTo(timeless.apply(Io.readText(local.resolve(file))));
    }
  }

  @Test
  void aSweepAComparisonAndAnEvaluationEqualTheLocalOnes(@TempDir Path folder) throws IOException {
    try (Started run = script(folder, on(master, SWEEP + COMPARE + EVALUATE))) {
      run.finish();
    }

    assertAsLocal(folder, "sweep.csv", "row.json", "report.json", "samples.csv", "summary.csv");
    assertThat(List.of("first", "second"))
        .allSatisfy(
            worker -> assertThat(root.resolve(worker + "/cache/received")).isNotEmptyDirectory());
    // Finished work outlasts the driver, so the cluster is not needed again.
    try (Started again = script(folder, on("spark://127.0.0.1:1", SWEEP + COMPARE + EVALUATE))) {
      assertThat(again.finish()).doesNotContain("start Spark");
    }
  }

  @ParameterizedTest
  @CsvSource({"sweep, sweep.csv", "compare, report.json"})
  void soTheyDoIfAnExecutorIsKilledInATask(String call, String file, @TempDir Path folder)
      throws IOException {
    Started worker = DAEMONS.get(1);
    worker.await(
        () ->
            worker.descendants("ExecutorBackend").isEmpty()
                && worker.descendants("TaskServer").isEmpty());
    try (Started run = script(folder, on(master, call.equals("sweep") ? SWEEP : COMPARE))) {
      // An executor starts that process within its first task.
      run.await(() -> !worker.descendants("TaskServer").isEmpty());
      List<ProcessHandle> servers = worker.descendants("TaskServer");
      Path log =
          Files.readSymbolicLink(
              Path.of("/proc/" + run.descendants("layerscope.tar").getLast().pid() + "/fd/2"));
      worker.descendants("ExecutorBackend").forEach(ProcessHandle::destroyForcibly);
      run.finish();
      assertThat(log).content().contains("Lost task");
      worker.await(() -> servers.stream().allMatch(server -> server.info().command().isEmpty()));
    }

    assertAsLocal(folder, file);
  }

  @Test
  void anExecutorWithOtherToolsSaysSo(@TempDir Path folder) {
    Launch run =
        Launch.of(
            folder,
            "compare",
            MODEL,
            "--no-cache",
            "--samples",
            "1",
            "--spark",
            master,
            "--spark-option=--conf",
            "--spark-option=spark.executorEnv.LAYERSCOPE_SPEED_PATCHES=off",
            "--spark-option=--conf",
            "--spark-option=spark.task.maxFailures=1");

    run.expect(Main.FAILED);
    assertThat(run.err())
        .contains("cannot run Layerscope's tasks", "unpatched, where the driver has")
        .doesNotContain("\tat ");
  }

  @ParameterizedTest
  @CsvSource({
    "spark://127.0.0.1:1, --verbose, No master of Spark answers at spark://127.0.0.1:1",
    "local, --nonsense, Unrecognized option: --nonsense"
  })
  void aClusterThatCannotStartSaysWhy(
      String url, String option, String reason, @TempDir Path folder) {
    Launch run =
        Launch.of(
            folder,
            "sweep",
            MODEL,
            "--recipe",
            "8a8w",
            "--no-cache",
            "--spark",
            url,
            "--spark-option=" + option);

    run.expect(Main.FAILED);
    assertThat(run.err()).contains(reason);
  }

  @Test
  void localModeGivesTheSameSweepAndTheSameTokens(@TempDir Path folder) throws IOException {
    Launch.of(
            folder,
            "sweep",
            MODEL,
            "--recipe",
            "8a4w",
            "--recipe",
            "A16W8.tuneWeights()",
            "--soc",
            "SM8850",
            "--samples",
            "60",
            "--goal",
            "25",
            "--csv",
            "sweep.csv",
            "--no-cache",
            "--spark",
            "local[2]")
        .expect(Main.FINDINGS);
    try (Started run = script(folder, on("local[2]", TOKENS))) {
      assertThat(run.finish()).contains("start Spark");
    }

    assertAsLocal(folder, "sweep.csv", "tokens.json");
    assertThat(folder.resolve("sweep.csv")).content().startsWith("row,recipe,soc,target,worst dB,");
  }
}
