package dev.layerscope;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.Iterables;
import dev.layerscope.api.Expect;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Lowering;
import dev.layerscope.api.Performance;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Side;
import dev.layerscope.api.Soc;
import dev.layerscope.api.Stage;
import dev.layerscope.api.Target;
import dev.layerscope.executorch.Environment;
import dev.layerscope.executorch.Pte;
import dev.layerscope.io.Json;
import dev.layerscope.pipeline.BuildMode;
import dev.layerscope.pipeline.Plan;
import dev.layerscope.session.Session;
import dev.layerscope.tensor.DType;
import dev.layerscope.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import tech.tablesaw.api.Table;
import tools.jackson.databind.JsonNode;

/** The options of a lowering, on the emulator or, where they need a device, as they are sent. */
@Tag("slow")
class LoweringTest {
  private static final Exported WIDE = export("wide");
  private static final Exported PROJECTION = export("projection");
  private static final Exported DYNAMIC =
      Tools.model(Tools.harness("sum_of_two"))
          .export(Layerscope.dynamic("inputs_0", 3), Layerscope.dynamic("inputs_1", -1));

  @TempDir Path folder;

  private static Exported export(String factory) {
    return Tools.model(Tools.harness(factory)).export();
  }

  static Samples shortened() {
    float[] ramp = new float[18];
    IntStream.range(0, ramp.length).forEach(i -> ramp[i] = i / 32f);
    return Layerscope.samples(Tensor.of(ramp, 1, 2, 3, 3), Tensor.of(ramp, 1, 2, 3, 3));
  }

  @Test
  void optionsComposeAndASavedProgramAndAScriptKeepThem() throws Exception {
    Program program =
        WIDE.quantize(Recipe.A16W8)
            .lower(Tools.HTP, Lowering.split(3), Lowering.linearAsConv(), Lowering.integerIo());

    Report report = Tools.compare(program);

    Tools.assertFullReport(report);
    report.assertHealthy();
    assertThat(report.layers().stringColumn("where").unique().asList())
        .containsExactlyInAnyOrder("input", "npu 0", "npu 1", "npu 2");
    assertThat(report.layers().stringColumn("op").asList())
        .doesNotContain("linear")
        .filteredOn("convolution"::equals)
        .hasSize(3);

    Run run = program.run(Layerscope.emulator());
    Tensor codes = run.outputs().getFirst().getFirst();
    assertThat(codes.dtype()).isEqualTo(DType.UINT16);
    run.verify(Expect.close(1e-3, 0), Expect.partitions(3)).assertPassed();
    Run inFloat = WIDE.quantize(Recipe.A16W8).lower(Tools.HTP).run(Layerscope.emulator());
    assertThatThrownBy(() -> inFloat.verify(Expect.close(1e-3, 0).to(run.outputs())))
        .hasMessageContaining("against a reference of uint16");

    Program saved =
        Program.read(() -> Tools.SHARED, run.save(folder.resolve("saved").toString()).toString());
    assertThat(Tools.compare(saved).results()).isEqualTo(report.results());
    assertThat(saved.partitions().name())
        .endsWith("htp(SM8850).with(split(3), linearAsConv(), integerIo())");

    Tools.python(folder, program.writeScript(folder.resolve("ship.py").toString()).toString());
    Pte shipped = Pte.read(program.writePte(folder.resolve("own.pte").toString()));
    Pte scripted = Pte.read(folder.resolve("ship.pte"));
    assertThat(shipped.dumps()).isFalse();
    assertThat(shipped.inputs().getFirst().type().dtype()).isEqualTo(DType.UINT16);
    assertThat(scripted.instructions()).isEqualTo(shipped.instructions());
  }

  @Test
  void eachFallbackHasItsReason() {
    Program program =
        export("with_fallbacks")
            .quantize(Recipe.A8W8.opsOnCpu("linear").onCpu("aten_view_copy_default_1"))
            .lower(Tools.HTP);

    Table partitions = program.partitions();

    assertThat(
            partitions.stream()
                .map(
                    row ->
                        row.getString("where")
                            + " "
                            + row.getString("ops")
                            + ": "
                            + row.getString("reason")))
        .containsExactly(
            "cpu linear: the recipe's opsOnCpu",
            "npu 0 sigmoid: ",
            "cpu lgamma: ExecuTorch has no QNN builder for this operator",
            "cpu linear: the recipe's opsOnCpu",
            "cpu view_copy: QNN rejects it: a tensor has incorrect Rank 6.",
            "cpu sigmoid: QNN rejects it: a tensor has incorrect Rank 6.",
            "cpu view_copy: the recipe's onCpu");
  }

  @Test
  void skippedOperatorsKeepTheirWeightsAndAreCompared() {
    Report report = Tools.compare(WIDE, Recipe.A8W8.opsOnCpu("linear"));

    Tools.assertFullReport(report);
    assertThat(report.layer("head").result().info().where()).isEqualTo("cpu");
  }

  @Test
  void lpaiGivesItsOwnReasons() {
    Table partitions =
        WIDE.quantize(Recipe.A8W8.opsOnCpu("sigmoid"))
            .lower(Layerscope.lpai(Soc.SM8850).rehearsal())
            .partitions();

    assertThat(partitions.stringColumn("reason").unique().asList())
        .containsExactlyInAnyOrder(
            "", "the recipe's opsOnCpu", "LPAI leaves quantizing and dequantizing to the CPU");
  }

  @Test
  void passesAreSwitchedByName() {
    Quantized tagger = export("tagger").quantize(Recipe.A8W8);

    assertThat(
            tagger
                .compare(Tools.HTP.with(Lowering.withoutPass("FixedLinearKeepDim")))
                .layers()
                .stringColumn("op")
                .asList())
        .contains("linear")
        .doesNotContain("view_copy");
    assertThat(
            PROJECTION
                .quantize(Recipe.A8W8)
                .compare(Tools.HTP.with(Lowering.pass("ConvertLinearToConv2d")))
                .layers()
                .stringColumn("op")
                .asList())
        .contains("convolution");
  }

  static Stream<Arguments> misfitsAreExplained() {
    return Stream.of(
        Arguments.of(
            Recipe.A8W8,
            Lowering.pass("ConvertBmmToMatMul"),
            "nearest names are ConvertBmmToMatmul"),
        Arguments.of(
            Recipe.A8W8,
            Lowering.pass("FoldQDQ", "forced", true),
            "FoldQDQ has no setting 'forced'"),
        Arguments.of(Recipe.A8W8, Lowering.pass(Tools.harness("fit")), "is no class"),
        Arguments.of(Recipe.A8W8, Lowering.split(2), "split(2) needs as many operators; QNN has 1"),
        Arguments.of(Recipe.A8W8.opsOnCpu("lineer"), Lowering.split(1), "nearest names are linear"),
        Arguments.of(Recipe.FP16, Lowering.integerIo(), "needs quantized activations"),
        Arguments.of(
            Recipe.A8W8.opsOnCpu("linear"),
            Lowering.integerIo(),
            "aten_linear_default would take codes for values"),
        Arguments.of(
            Recipe.A8W8,
            Lowering.onlinePrepare(),
            "The emulator cannot run a program with onlinePrepare()"),
        Arguments.of(
            Recipe.A8W8,
            Lowering.performance(Performance.BURST),
            "The emulator cannot run a program with performance()"),
        Arguments.of(
            Recipe.A8W8,
            Lowering.sharedBuffers(),
            "The emulator cannot run a program with sharedBuffers()"),
        Arguments.of(
            Recipe.A8W8,
            Lowering.opPackage("Nowhere", "mine.op.default", "Op"),
            "Nowhere/build/x86_64-linux-clang/libQnnNowhere.so"));
  }

  @ParameterizedTest
  @MethodSource
  void misfitsAreExplained(Recipe recipe, Lowering option, String message) {
    assertThatThrownBy(() -> Tools.compare(PROJECTION.quantize(recipe).lower(Tools.HTP, option)))
        .isInstanceOf(LayerscopeException.class)
        .hasMessageContaining(message);
  }

  @Test
  void dynamicShapesWhereQnnTakesThem() {
    Program program = DYNAMIC.quantize(Recipe.A16W16).lower(Tools.HTP, Lowering.integerIo());

    Tools.assertFullReport(Tools.compare(program));
    assertThatThrownBy(() -> program.run(Layerscope.emulator(), shortened()).compare())
        .hasMessageContaining("verify(...) and outputs() take shorter ones");
    assertThatThrownBy(() -> program.run(Layerscope.emulator(), shortened()).outputs())
        .hasMessageContainingAll("dim 3 mismatch", "only in the shape of the export");
  }

  @Test
  void dynamicShapesWhereItDoesNot() {
    Run onCpu =
        DYNAMIC
            .quantize(Recipe.A8W8.opsOnCpu("add"))
            .lower(Tools.HTP)
            .run(Layerscope.emulator(), shortened());

    assertThatThrownBy(() -> DYNAMIC.quantize(Recipe.A8W8).lower(Tools.HTP).partitions())
        .hasMessageContaining("QNN takes aten_add_tensor only with fixed shapes");
    assertThat(onCpu.outputs().getFirst().getFirst().shape()).containsExactly(1L, 2L, 3L, 3L);
    onCpu.verify(Expect.close(0, 0).to(Side.FLOAT)).assertPassed();
    assertThatThrownBy(
            () ->
                Tools.model(Tools.harness("sum_of_two"))
                    .export(Layerscope.dynamic("inputs_0", 0))
                    .capture(Stage.EDGE))
        .hasMessageContaining("Name an axis longer than 1");
  }

  @Test
  void onlinePrepareAndSharedBuffersAreCompiledIn() throws IOException {
    Program program =
        PROJECTION
            .quantize(Recipe.A8W8)
            .lower(Tools.HTP, Lowering.onlinePrepare(), Lowering.sharedBuffers());

    Path file = program.writePte(folder.resolve("online.pte").toString());

    assertThat(Pte.read(file).spec())
        .hasValueSatisfying(
            spec ->
                assertThat(List.of(spec.preparesOnline(), spec.sharesBuffers()))
                    .containsOnly(true));
    ContextBinary dlc = Iterables.getOnlyElement(program.contexts());
    assertThat(dlc.name()).isEqualTo("forward_0.dlc");
    assertThatThrownBy(dlc::describe).hasMessageContaining("is a DLC");
    assertThat(Path.of("forward.dlc")).doesNotExist();
    assertThatThrownBy(
            () ->
                Program.read(() -> Tools.SHARED, file.toString())
                    .run(Layerscope.emulator(), program.samples())
                    .outputs())
        .hasMessageContaining("Run it on a device()");
  }

  /** A package of empty files, in the layout of QNN's generator. */
  static Path opPackage(Path parent) throws IOException {
    Path folder = parent.resolve("Triple");
    for (String platform : List.of("x86_64-linux-clang", "aarch64-android", "hexagon-v81")) {
      Files.writeString(
          Files.createDirectories(folder.resolve("build").resolve(platform))
              .resolve("libQnnTriple.so"),
          platform);
    }
    return folder;
  }

  @Test
  void whatOnlyADeviceUsesReachesTheCompileSpec() throws Exception {
    Lowering custom =
        Lowering.opPackage(opPackage(folder).toString(), "mine.triple.default", "Triple");
    Function<Target, String> options =
        target ->
            Session.withJob(
                job ->
                    Json.tree(
                            PROJECTION
                                .quantize(Recipe.FP16)
                                .model()
                                .plan(target, job)
                                .with(new BuildMode(Environment.ARM, Optional.empty()))
                                .loweringRequest(Plan.Purpose.PLAIN))
                        .toString());

    List<JsonNode> specs =
        Tools.python(
                folder,
                Tools.PYTHON_SOURCES.resolve("compile_spec.py").toString(),
                options.apply(
                    Tools.HTP.with(custom, Lowering.performance(Performance.LOW_POWER_SAVER))),
                options.apply(Layerscope.gpu(Soc.SM8850)))
            .lines()
            .filter(line -> line.startsWith("spec: "))
            .map(line -> Json.MAPPER.readTree(line.substring(6)))
            .toList();

    assertThat(specs.getFirst().at("/backend_options/htp_options/performance_mode").asInt())
        .isEqualTo(5);
    assertThat(specs.getFirst().at("/op_package_options/op_package_infos"))
        .extracting(info -> info.valueStream().map(JsonNode::asString).collect(joining(" ")))
        .containsExactly(
            "Triple "
                + folder
                + "/Triple/build/x86_64-linux-clang/libQnnTriple.so TripleInterfaceProvider 1 mine.triple.default Triple 1",
            "Triple libQnnTriple_CPU.so TripleInterfaceProvider 1 mine.triple.default Triple 2",
            "Triple libQnnTriple_HTP.so TripleInterfaceProvider 2 mine.triple.default Triple 2");
    assertThat(specs.getLast().at("/backend_options/backend_type").asInt()).isEqualTo(1);
    assertThat(specs.getLast().path("online_prepare").asBoolean()).isTrue();
  }

  @Test
  void theGpuSaysWhatItNeeds() {
    Target gpu = Layerscope.gpu(Soc.SM8850);

    assertThatThrownBy(() -> PROJECTION.quantize(Recipe.A8W8).lower(gpu))
        .hasMessageContaining("Use FP16");
    assertThatThrownBy(() -> Tools.compare(PROJECTION.quantize(Recipe.FP16).lower(gpu)))
        .hasMessageContaining("no emulator");
    assertThatThrownBy(() -> PROJECTION.quantize(Recipe.FP16).lower(gpu).partitions())
        .hasMessageContaining("cannot compile for the GPU");
    assertThatThrownBy(() -> gpu.with(Lowering.performance(Performance.BURST)))
        .hasMessageContaining("GPU has no performance(Performance.BURST)");
  }
}
