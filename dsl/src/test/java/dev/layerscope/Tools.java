package dev.layerscope;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.google.common.collect.Lists;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.api.Checks;
import dev.layerscope.api.CompareOption;
import dev.layerscope.api.Layer;
import dev.layerscope.api.Lowering;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Soc;
import dev.layerscope.api.Target;
import dev.layerscope.pipeline.ModelSource;
import dev.layerscope.session.Session;
import dev.layerscope.tensor.Npy;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.worker.Installation;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The real tools, with a cache of the tests' own, so that every stage really runs. */
final class Tools {
  static final Path PYTHON_SOURCES = Path.of("src/test/python").toAbsolutePath();
  static final Target HTP = Layerscope.htp(Soc.SM8850);

  /** For weights in blocks, since QNN compiles a linear with them wrongly now and then. */
  static final Target HTP_WITHOUT_LINEARS = HTP.with(Lowering.linearAsConv());

  /** The preloaded Python, in a run of the whole suite. An empty name stands for the usual one. */
  static final String PYTHON = System.getenv().getOrDefault("LAYERSCOPE_TEST_PYTHON", "");

  static final Session SHARED = sharing(Map.of());

  private Tools() {}

  /** A session with a worker and an empty cache of its own. */
  static Session with(Map<String, String> overrides) {
    return start(overrides).uncached();
  }

  /**
   * As {@link #with}; but in a run of the whole suite, all such sessions share a cache that starts
   * empty.
   */
  static Session sharing(Map<String, String> overrides) {
    return PYTHON.isEmpty() ? with(overrides) : start(overrides);
  }

  private static Session start(Map<String, String> overrides) {
    var variables = new HashMap<>(System.getenv());
    variables.remove("QNN_SDK_ROOT");
    variables.put("LAYERSCOPE_PYTHON", PYTHON);
    variables.putAll(overrides);
    Session.listen(_ -> {});
    return new Session(Installation.from(variables));
  }

  static Model model(String source) {
    return new Model(() -> SHARED, ModelSource.parse(source));
  }

  /** A factory of models.py. */
  static Exported export(String factory) {
    return model(PYTHON_SOURCES.resolve("models.py") + ":" + factory).export();
  }

  /** Something in harness.py, as the DSL names it. */
  static String harness(String name) {
    return PYTHON_SOURCES.resolve("harness.py") + ":" + name;
  }

  /** A factory of stateful.py. */
  static Exported stateful(String factory) {
    return model(PYTHON_SOURCES.resolve("stateful.py") + ":" + factory).export();
  }

  static Report compare(Program program) {
    return program.run(Layerscope.emulator()).compare();
  }

  /**
   * Every layer of the NPU's, but for permutes that may be fused, has D and its own error within
   * the limits, and the self-checks pass.
   */
  static void assertFullReport(Report report) {
    assertSelfChecksPass(report);
    assertThat(alarms(report)).isEmpty();
    assertThat(
            report.results().layers().stream()
                .filter(
                    layer ->
                        layer.info().partition().isPresent()
                            && !layer.info().op().equals("permute_copy")))
        .isNotEmpty()
        .filteredOn(layer -> layer.deviceError().isEmpty())
        .extracting(Layer::name)
        .isEmpty();
  }

  /** A factory of faults.py. */
  static Exported faulty(String factory) {
    return model(PYTHON_SOURCES.resolve("faults.py") + ":" + factory).export();
  }

  /** A factory of as_written.py. */
  static Exported asWritten(String factory) {
    return model(PYTHON_SOURCES.resolve("as_written.py") + ":" + factory).export();
  }

  static List<String> causes(Report report) {
    return Lists.transform(report.findings(), Finding::cause);
  }

  static Report compare(Exported exported, Recipe recipe, CompareOption... options) {
    return exported.quantize(recipe).lower(HTP).run(Layerscope.emulator()).compare(options);
  }

  /** Runs Python with Qualcomm's libraries at hand, and fails with its output if it does. */
  @CanIgnoreReturnValue
  static String python(Path folder, String... arguments) throws IOException, InterruptedException {
    var command = new ArrayList<>(SHARED.installation().python());
    command.add("-B");
    command.addAll(List.of(arguments));
    var builder = new ProcessBuilder(command).directory(folder.toFile()).redirectErrorStream(true);
    builder.environment().putAll(SHARED.installation().qnnVariables());
    builder.environment().put("PYTHONPATH", PYTHON_SOURCES.resolve("site").toString());
    Process process = builder.start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    assertThat(process.waitFor()).as(output).isZero();
    return output;
  }

  /**
   * Runs a Python module of the tests where it can import the worker, and returns what it printed.
   */
  static String besideTheWorker(String module) throws IOException, InterruptedException {
    String code = "import runpy, sys; sys.path.append(sys.argv[1]); runpy.run_module(sys.argv[2])";
    return python(Path.of("src/main/python"), "-c", code, PYTHON_SOURCES.toString(), module);
  }

  /** The program's script, run by ExecuTorch alone, gives what the program gives. */
  static void assertScriptBuildsTheSame(Program program, Path folder) throws Exception {
    Path script = program.writeScript(folder.resolve("build it.py").toString());
    assertThat(Files.readString(script)).doesNotContain("layerscope_worker", folder.toString());
    python(
        folder, PYTHON_SOURCES.resolve("run_program.py").toString(), script.toString(), "out.npy");
    Samples calibration = Layerscope.samples(folder.resolve("build it.calibration.npz").toString());
    Tensor shipped =
        program.run(Layerscope.emulator(), calibration.first(1)).outputs().getFirst().getFirst();
    assertThat(Npy.read(folder.resolve("out.npy")).toArray())
        .containsExactly(shipped.toArray(), within(1e-5));
  }

  /** Runs the launcher, requires an exit status, and returns what it printed. */
  static String launch(int status, Map<String, String> variables, String... arguments)
      throws IOException {
    var builder =
        new ProcessBuilder(Lists.asList(System.getenv("LAYERSCOPE_LAUNCHER"), arguments))
            .redirectErrorStream(true);
    builder.environment().remove("QNN_SDK_ROOT");
    builder.environment().put("LAYERSCOPE_PYTHON", PYTHON);
    builder.environment().putAll(variables);
    Process process = builder.start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    assertThat(process.onExit().join().exitValue()).as(output).isEqualTo(status);
    return output;
  }

  /** The stages that {@code work} reports as it runs. */
  static Set<String> stagesOf(Runnable work) {
    var stages = new LinkedHashSet<String>();
    Session.listen(progress -> stages.add(progress.stage()));
    try {
      work.run();
    } finally {
      Session.listen(_ -> {});
    }
    return stages;
  }

  static void assertSelfChecksPass(Report report) {
    Checks checks = report.results().checks();
    assertThat(checks.floatSqnr().orElseThrow()).isGreaterThan(100);
    checks.quantizedSqnr().ifPresent(sqnr -> assertThat(sqnr).isEqualTo(Double.POSITIVE_INFINITY));
    assertThat(checks.dumped()).isPositive();
    assertThat(checks.unmatched()).isEmpty();
  }

  static List<String> alarms(Report report) {
    return report.results().layers().stream()
        .filter(layer -> layer.alarm().isPresent())
        .map(Layer::name)
        .toList();
  }
}
