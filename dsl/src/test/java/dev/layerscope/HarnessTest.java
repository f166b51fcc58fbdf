package dev.layerscope;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import dev.layerscope.api.Expect;
import dev.layerscope.api.Lowering;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Side;
import dev.layerscope.api.Soc;
import dev.layerscope.pipeline.ModelSource;
import dev.layerscope.session.Session;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.worker.Installation;
import dev.layerscope.worker.Sdk;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tech.tablesaw.api.Table;

/** Verification, profiles and context binaries, on the model of ExecuTorch's own tests. */
@Tag("slow")
class HarnessTest {
  private static final Program SIMPLE =
      Tools.model("simple").export().quantize(Recipe.A8W8).lower(Tools.HTP);
  private static final Run RUN = SIMPLE.run(Layerscope.emulator());

  @TempDir Path folder;

  @Test
  void theExpectationsOfExecuTorchsTestsHold() {
    Checkup checkup =
        RUN.verify(
            Expect.close(0.1, 1),
            Expect.partitions(1),
            Expect.profileEvents(30),
            Expect.dumpedTensors(19),
            Expect.comparedLayers(14));

    checkup.assertPassed();
    assertThat(checkup.table().stringColumn("check").asList())
        .containsExactly(
            "output 0", "partitions", "profile events", "dumped tensors", "compared layers");
  }

  @Test
  void eachExpectationCanFail() {
    Checkup checkup =
        RUN.verify(
            Expect.close(0, 0),
            Expect.partitions(2),
            Expect.profileEvents(99),
            Expect.dumpedTensors(18),
            Expect.comparedLayers(15));

    assertThat(checkup.table().stringColumn("status").asList()).hasSize(5).containsOnly("FAILED");
    assertThatThrownBy(checkup::assertPassed)
        .isInstanceOf(AssertionError.class)
        .hasMessageContainingAll(
            "Found 1, and not 2", "Found 19, and not 18", "14 rows, and not 15");
  }

  @Test
  void theNamedTolerancesPassAndSlightlyLessDoesNot() {
    Matcher named =
        Pattern.compile("with atol ([\\d.]+) at this rtol, or with rtol ([\\d.]+) at this atol")
            .matcher(RUN.verify(Expect.close(1e-4, 1e-3).to(Side.FLOAT)).toString());
    assertThat(named.find()).isTrue();
    double atol = Double.parseDouble(named.group(1));
    double rtol = Double.parseDouble(named.group(2));

    assertThat(
            Stream.of(
                Expect.close(atol, 1e-3),
                Expect.close(1e-4, rtol),
                Expect.close(0.98 * atol, 1e-3),
                Expect.close(1e-4, 0.98 * rtol)))
        .map(close -> RUN.verify(close.to(Side.FLOAT)).passed())
        .containsExactly(true, true, false, false);
  }

  @Test
  void booleansMustBeEqual() {
    Run run =
        Tools.model(Tools.harness("above_zero"))
            .export()
            .quantize(Recipe.A8W8)
            .lower(Tools.HTP)
            .run(Layerscope.emulator());

    Table checks = run.verify(Expect.close(9, 9).to(Side.FLOAT)).table();

    assertThat(checks.stringColumn("status").asList()).containsExactly("FAILED", "ok");
    assertThat(checks.getString(0, "found")).contains("1 of 3 values differ as booleans");
    assertThat(run.verify(Expect.close(9, 9).to(RUN.outputs())).toString())
        .contains("Give the outputs for the same samples");
  }

  @Test
  void cyclesAreTiedToLayersAndLabelled() {
    Timing timing = RUN.profile(1, 2);

    Table layers = timing.layers();
    Table events = timing.events();
    double total =
        events
            .where(events.stringColumn("event").containsString(":OpId_"))
            .doubleColumn("mean")
            .sum();
    assertThat(layers.doubleColumn("emulator cycles").sum())
        .isPositive()
        .isCloseTo(total, within(1.0));
    assertThat(layers.doubleColumn("% of cycles").sum()).isCloseTo(100, within(1e-6));
    Table joined = timing.join(RUN.compare());
    assertThat(joined.stringColumn("layer").asList())
        .isEqualTo(layers.stringColumn("layer").asList());
    assertThat(joined.doubleColumn("emulator cycles").asList())
        .isEqualTo(layers.doubleColumn("emulator cycles").asList());
    assertThat(joined.columnNames()).contains("F-D SQNR");
    // The permute's name in the partition is another than in the edge graph.
    assertThat(
            layers
                .where(layers.stringColumn("op").isEqualTo("permute_copy"))
                .doubleColumn("emulator cycles")
                .getDouble(0))
        .isPositive();
    assertThat(timing.milliseconds()).isPositive();
    assertThat(
            List.of(
                timing.toString(),
                timing.overviewHtml(),
                layers.name(),
                joined.name(),
                timing.plot().asJavascript("plot")))
        .allMatch(text -> text.contains("no estimate of a device"));
    assertThatThrownBy(timing::heap).hasMessageContaining("only a device's HTP");
    assertThatThrownBy(() -> RUN.profile(0, 0)).hasMessageContaining("Give at least 1");
  }

  @Test
  void aContextBinaryIsExtractedDescribedAndRunAlone() {
    Path file =
        Iterables.getOnlyElement(SIMPLE.contexts())
            .save(folder.resolve("my context.bin").toString());
    var context = new ContextBinary(Tools.SHARED, file, Soc.SM8850);

    assertThat(
            context.describe().stream()
                .map(
                    row ->
                        String.join(
                            " ",
                            row.getString("graph"),
                            row.getString("role"),
                            row.getString("type"),
                            row.getString("shape"))))
        .containsExactly(
            "forward input float_32 [1, 32, 28, 28]",
            "forward input float_32 [1, 32, 28, 28]",
            "forward output float_32 [8, 10]");
    assertThat(context.validate().table().stringColumn("status").asList())
        .containsExactly("ok", "ok", "warning");
    Run alone = context.program().run(Layerscope.emulator(), SIMPLE.samples());
    alone.verify(Expect.close(0, 0).to(RUN.outputs()), Expect.partitions(1)).assertPassed();
    assertThat(alone.profile(0, 1).layers().stringColumn("layer").asList())
        .contains("aten_relu_default");
    assertThatThrownBy(() -> alone.verify(Expect.close(1, 1)))
        .hasMessageContaining("there is no reference");
    assertThatThrownBy(() -> context.program("backward")).hasMessageContaining("It has [forward]");
  }

  @Test
  void itsEncodingsAreThoseOfTheReportAndLoadingItBreaksNoLowering() {
    Program coded =
        Tools.model(Tools.harness("projection"))
            .export()
            .quantize(Recipe.A8W8)
            .lower(Tools.HTP, Lowering.integerIo());
    ContextBinary context = coded.contexts().getFirst();
    assertThat(context.program()).isNotNull();

    Report report = Tools.compare(coded);

    Tools.assertFullReport(report);
    List<Encoding> encodings =
        Lists.transform(report.results().layers(), layer -> layer.info().encoding().orElseThrow());
    assertThat(context.describe().doubleColumn("scale").asList())
        .isEqualTo(Lists.transform(encodings, Encoding::scale));
    assertThat(context.describe().doubleColumn("zero point").asList())
        .isEqualTo(Lists.transform(encodings, encoding -> (double) encoding.zeroPoint()));
  }

  @Test
  void aBinaryThatIsCutShortFailsValidation() throws IOException {
    Path file = SIMPLE.contexts().getFirst().save(folder.resolve("cut.bin").toString());
    Files.write(file, Arrays.copyOf(Files.readAllBytes(file), 200));

    assertThat(new ContextBinary(Tools.SHARED, file, Soc.SM8850).validate().passed()).isFalse();
  }

  /** Each tool notes its words, and the last gives a binary that ExecuTorch compiled. */
  @Test
  void theFullSdksToolsGetWhatExecuTorchsTestsGiveThem() throws Exception {
    Path sdk = Files.createDirectories(folder.resolve("my sdk"));
    Path tools = Files.createDirectories(sdk.resolve("bin/x86_64-linux-clang"));
    Files.createSymbolicLink(
        Files.createDirectory(sdk.resolve("lib")).resolve("x86_64-linux-clang"),
        Tools.SHARED.installation().sdk().libraries().toRealPath());
    Files.writeString(sdk.resolve("bin/envsetup.sh"), "export PREPARED=prepared$#\n");
    SIMPLE.contexts().getFirst().save(sdk.resolve("real.bin").toString());
    for (var tool :
        Map.of(
                "pytorch-converter",
                    "test -s model.pt && test -s \"$(cut -d' ' -f1 input_list.txt)\" && touch model.bin",
                "model-lib-generator", "test -n \"$ANDROID_NDK_ROOT\"",
                "context-binary-generator", "cp \"$QNN_SDK_ROOT/real.bin\" context.bin",
                "context-binary-utility", "echo {} > \"$4\"")
            .entrySet()) {
      Path file =
          Files.writeString(
              tools.resolve("qnn-" + tool.getKey()),
              "#!/bin/sh\necho $PREPARED \"${0##*/}\" \"$@\" >> \"$QNN_SDK_ROOT/calls\"\n"
                  + tool.getValue()
                  + "\n");
      assertThat(file.toFile().setExecutable(true)).isTrue();
    }
    Installation usual = Tools.SHARED.installation();
    var full =
        new Session(
            new Installation(
                usual.home(),
                usual.python(),
                new Sdk(sdk, false),
                usual.bridge(),
                Map.of(
                    "ANDROID_NDK_ROOT", "ndk", "LAYERSCOPE_ENV", usual.environment().toString())),
            Tools.SHARED.worker(),
            Tools.SHARED.cache());

    ContextBinary generated =
        new Model(() -> full, ModelSource.example("simple"))
            .export()
            .generateContext(Soc.SM8850, true);

    assertThat(generated.validate().table().stringColumn("status").asList())
        .containsExactly("ok", "ok", "ok");
    assertThat(Files.readAllLines(sdk.resolve("calls")))
        .map(line -> line.replace(sdk.toString(), "SDK").replaceAll("\\S*/(context\\.\\w+)", "$1"))
        .containsExactly(
            "prepared0 qnn-pytorch-converter -i model.pt -d x 1,32,28,28 -d y 1,32,28,28 --input_list input_list.txt --preserve_io -o model.cpp",
            "prepared0 qnn-model-lib-generator -c model.cpp -t x86_64-linux-clang -l model -o libs -b model.bin",
            "prepared0 qnn-context-binary-generator --model libs/x86_64-linux-clang/libmodel.so --backend SDK/lib/x86_64-linux-clang/libQnnHtp.so --binary_file context --output_dir .",
            "qnn-context-binary-utility --context_binary context.bin --json_file context.json");
    assertThatThrownBy(() -> Tools.model("simple").export().generateContext(Soc.SM8850, true))
        .hasMessageContainingAll("has no qnn-pytorch-converter", "program.contexts()");
  }
}
