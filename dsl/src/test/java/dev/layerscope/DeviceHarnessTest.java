package dev.layerscope;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.layerscope.analysis.ProgramRun;
import dev.layerscope.api.Device;
import dev.layerscope.api.Expect;
import dev.layerscope.api.Lowering;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Target;
import dev.layerscope.executorch.Pte;
import dev.layerscope.pipeline.ModelSource;
import dev.layerscope.run.CheckedPlace;
import dev.layerscope.run.Executable;
import dev.layerscope.run.PlainRun;
import dev.layerscope.session.Session;
import dev.layerscope.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Steps, profiles and the options that need a device: what is sent to one, and what comes back. */
class DeviceHarnessTest extends OnPhone {
  private static Exported harness(String factory) {
    return model(Tools.harness(factory));
  }

  private static Exported stateful(String factory) {
    return model(Tools.PYTHON_SOURCES.resolve("stateful.py") + ":" + factory);
  }

  @Test
  void aProfileHasCyclesTimeAndHeap() throws IOException {
    // The emulator has no DSP, so the two lines are written as the runtime writes them.
    phone.behave(
        """
        real "$@" || exit
        while [ $# -gt 1 ]; do
          [ "$1" != --performance_output_path ] || echo 12 > "$2"
          [ "$1" != --heap_profiling_path ] || printf 'DSP:before_context_created (bytes), 900\\nDSP:after_context_freed (bytes), 1000\\n' > "$2"
          shift
        done""");

    Timing timing = small.run(device).profile(2, 4);

    assertThat(String.join(" ", phone.words()))
        .contains("--warm_up 2 --iteration 4 --profile_level 2 --heap_profiling_path ")
        .doesNotContain("dump_intermediate");
    assertThat(timing.milliseconds()).isEqualTo(3);
    assertThat(timing.heap()).isEqualTo(new Timing.Heap(900, 1000));
    assertThat(timing.layers().stringColumn("layer").asList())
        .isEqualTo(
            small.run(Layerscope.emulator()).profile(0, 1).layers().stringColumn("layer").asList());
    assertThat(timing.layers().doubleColumn("cycles").sum()).isPositive();
    assertThat(timing.toString()).contains("DSP heap").doesNotContain("no estimate");
  }

  @Test
  void eachSampleOfAStreamGetsOneStartOfTheRunner() throws IOException {
    Program program = stateful("stream").quantize(StepsTest.HELD).lower(Tools.HTP);

    Report report = program.run(device).compare();

    assertThat(phone.batches()).containsExactly(3, 3, 3);
    assertThat(report.results().layers()).isEqualTo(Tools.compare(program).results().layers());
    assertThatThrownBy(() -> program.run(device.flags("--warm_up", "1")).outputs())
        .hasMessageContaining("would advance the model's state");
  }

  @Test
  void anEvaluationGoesToTheDeviceInBatches() throws IOException {
    Program program =
        model(EvaluateTest.FILE + "classifier").quantize(Recipe.A8W4).lower(Tools.HTP);
    Samples samples = program.samples().first(20);

    Evaluation evaluation = program.run(device, samples).evaluate();

    assertThat(phone.batches()).endsWith(1, 2, 2);
    assertThat(evaluation.table().printAll())
        .isEqualTo(program.run(Layerscope.emulator(), samples).evaluate().table().printAll());
  }

  @Test
  void eachMethodGetsAStartOfItsOwn() throws IOException {
    Run run = stateful("pair").quantize(Recipe.A8W8).lower(Tools.HTP).run(device);

    run.verify(Expect.close(0.02, 0)).assertPassed();

    assertThat(phone.batches()).containsExactly(1, 1);
    assertThat(String.join(" ", phone.words())).contains("--method_index 1");
  }

  @Test
  void aDecoderGetsItsCacheBackBetweenStartsOfTheRunner() throws IOException {
    Program program =
        model(Tools.PYTHON_SOURCES.resolve("decoders.py") + ":healthy")
            .quantize(StepsTest.DELEGATED)
            .lower(Tools.HTP);
    Samples first = program.samples().first(1);

    Report report = program.run(device, first).compare();

    Report emulated = program.run(Layerscope.emulator(), first).compare();
    assertThat(report.results().layers()).isEqualTo(emulated.results().layers());
    assertThat(report.tokens().stringColumn("device").asList())
        .isEqualTo(emulated.tokens().stringColumn("device").asList());
    assertThat(phone.batches()).containsOnly(1);
  }

  @Test
  void aShortenedSampleComesWithItsShapes() throws IOException {
    phone.behave(
        "real \"$@\" && cat run-*-input_shape.txt run-*-output_shape.txt > \"$control/shapes\"");
    Run run =
        new Model(() -> phone.session, ModelSource.parse(Tools.harness("sum_of_two")))
            .export(Layerscope.dynamic("inputs_0", 3), Layerscope.dynamic("inputs_1", 3))
            .quantize(Recipe.FP16.opsOnCpu("add"))
            .lower(Tools.HTP)
            .run(device, LoweringTest.shortened());

    run.verify(Expect.close(0, 0)).assertPassed();

    assertThat(phone.root.resolve("control/shapes")).hasContent("1, 2, 3, 3\n".repeat(3));
  }

  @Test
  void aShortenedSampleMayHaveAScalarButNotRunInDirectMode() throws IOException {
    Program program =
        new Model(() -> phone.session, ModelSource.parse(Tools.harness("scaled_sum")))
            .export(Layerscope.dynamic("inputs_0", 1))
            .quantize(Recipe.FP16.opsOnCpu("mul", "sum"))
            .lower(Tools.HTP);
    Samples shorter =
        Layerscope.samples(Tensor.of(new float[] {1, 2, 3}, 1, 3), Tensor.of(new float[] {2}));
    Device direct = device.direct(phone.directBuild(3));

    assertThat(program.run(device, shorter).outputs().getFirst().getFirst().toArray())
        .containsExactly(12);
    assertThatThrownBy(() -> program.run(direct, shorter).outputs())
        .hasMessageContaining("takes only the shapes of the export");
  }

  @Test
  void onlinePrepareIsTappedAndSharedBuffersHaveTheirFlag() throws IOException {
    phone.behave("cp \"$2\" \"$control/sent.pte\"; exit 7");
    Program program =
        harness("tagger")
            .quantize(Recipe.A8W8)
            .lower(Tools.HTP, Lowering.onlinePrepare(), Lowering.sharedBuffers());

    assertThatThrownBy(() -> program.run(device).compare()).hasMessageContaining("status 7");

    Pte sent = Pte.read(phone.root.resolve("control/sent.pte"));
    assertThat(sent.spec().orElseThrow().preparesOnline()).isTrue();
    assertThat(sent.dumps()).isFalse();
    assertThat(sent.outputs()).hasSize(5);
    assertThat(phone.words()).contains("--shared_buffer");
  }

  /** No op package can be built here, so a program without one goes with its libraries. */
  @Test
  void anOpPackagesLibrariesArePushed(@TempDir Path folder) throws IOException {
    Target target =
        Tools.HTP.with(
            Lowering.opPackage(
                LoweringTest.opPackage(folder).toString(), "mine.triple.default", "Triple"));

    Session.withJob(
        job -> {
          ProgramRun run = Tools.compare(small).data().source().analysis().run();
          return new PlainRun(
                  CheckedPlace.of(phone.session, device, target, job),
                  Executable.of(run.lower(job)),
                  run.samples().subList(0, 1))
              .outputs(job);
        });

    assertThat(storage.resolve("layerscope/htp/libQnnTriple_CPU.so")).hasContent("aarch64-android");
    assertThat(storage.resolve("layerscope/htp/libQnnTriple_HTP.so")).hasContent("hexagon-v81");
  }
}
