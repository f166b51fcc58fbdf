package dev.layerscope;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.layerscope.api.Goal;
import dev.layerscope.api.Lowering;
import dev.layerscope.api.Observer;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Side;
import dev.layerscope.api.Soc;
import dev.layerscope.cache.Cache;
import dev.layerscope.io.Io;
import dev.layerscope.io.Json;
import dev.layerscope.pipeline.ModelSource;
import dev.layerscope.samples.SampleSource;
import dev.layerscope.session.Session;
import dev.layerscope.view.chart.Plotly;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tech.tablesaw.api.Table;

@Tag("slow")
class SweepTest {
  private static final Recipe WIDE = Recipe.A16W8.observer(Observer.MIN_MAX).headroom(2);

  @TempDir Path folder;

  @Test
  void eachRowHasTheFiguresOfItsOwnRunOrSaysWhyItFailed() throws IOException {
    Exported model = EvaluateTest.export("classifier");
    List<Recipe> recipes = List.of(Recipe.A8W4, Recipe.A16W8, WIDE, Recipe.A8W8.onCpu("=nothing"));

    Sweep sweep = Layerscope.sweep(model, recipes, List.of(Tools.HTP, Layerscope.lpai(Soc.SM8850)));

    Table table = sweep.table();
    assertThat(table.stringColumn("goal").asList())
        .containsExactly(
            "missed", "failed", "missed", "failed", "met", "failed", "failed", "failed");
    for (int row : List.of(0, 4)) {
      Program program = model.quantize(recipes.get(row / 2)).lower(Tools.HTP);
      Run run = program.run(Layerscope.emulator());
      assertThat(table.doubleColumn("worst dB").get(row))
          .isEqualTo(run.compare().results().worstSqnr());
      assertThat(table.doubleColumn("accuracy").get(row))
          .isEqualTo(run.evaluate().score("accuracy", Side.DEVICE).value());
      assertThat(table.longColumn("bytes").get(row))
          .isEqualTo(
              Files.size(
                  sweep
                      .program(row)
                      .writePte(folder.resolve(row + ".pte").toString(), Layerscope.emulator())));
    }
    assertThat(table.getString(0, "top cause")).isEqualTo("clipping");
    assertThat(table.getString(1, "failure")).contains("QAIRT SDK");
    assertThat(table.getString(6, "failure")).contains("Cannot leave '=nothing' on the CPU");
    // The same bits with worse ranges cost as much, so they are not among the best.
    assertThat(table.stringColumn("best").asList())
        .containsExactly("yes", "", "", "", "yes", "", "", "");
    assertThat(
            Plotly.of(sweep.plot())
                .path("data")
                .valueStream()
                .filter(trace -> trace.path("name").asString().startsWith("best")))
        .singleElement()
        .satisfies(trace -> assertThat(trace.path("x")).hasSize(2));
    assertThat(sweep.toString()).contains("The cheapest row that meets the goal of 20 dB is row 4");
    assertThat(sweep.report(0).notes().getLast()).contains("the worst 8 of 60");
    assertThat(sweep.report(0).layer("aten_linear_default").values(Side.DEVICE).shape())
        .containsExactly(1L, 32L);
    assertThatThrownBy(() -> sweep.report(6)).hasMessageContaining("'=nothing'");
    assertThatThrownBy(() -> sweep.report(8)).hasMessageContaining("0 to 7");
  }

  @Test
  void aGoalInATaskMetricRanksTheRows() {
    Goal goal = Layerscope.atMost(0.22, EvaluateTest.FILE + "error_rate(outputs, labels)");

    Table table =
        Layerscope.sweep(
                EvaluateTest.export("classifier"),
                List.of(Recipe.A16W8, WIDE),
                List.of(Tools.HTP),
                goal)
            .table();

    assertThat(table.doubleColumn("error_rate").get(0)).isGreaterThan(0.22);
    assertThat(table.doubleColumn("float").asList()).containsOnly(0.2);
    assertThat(table.stringColumn("goal").asList()).containsExactly("missed", "met");
    assertThat(table.stringColumn("best").asList()).containsExactly("", "yes");
  }

  @Test
  void theVerdictSaysWhatTheSamplesAndTheGoalCannotShow() {
    Goal backwards = Layerscope.atLeast(0.3, EvaluateTest.FILE + "error_rate(outputs, labels)");
    Exported model = EvaluateTest.export("classifier");
    Samples few = model.samples().first(10);

    Sweep sweep =
        Layerscope.sweep(
            model.withCalibration(few), List.of(WIDE), List.of(Tools.HTP), few, backwards);

    assertThat(sweep.toString())
        .contains(
            "the goal of at least 0.3",
            "The float model itself has 0.2",
            "10 samples are too few",
            "Evaluation was on the calibration samples");
  }

  @Test
  void aMetricThatFailsOnOneRowLeavesTheOthers() {
    Goal goal = Layerscope.atLeast(1, EvaluateTest.FILE + "best(output, reference)");

    Table table =
        Layerscope.sweep(
                EvaluateTest.export("classifier"),
                List.of(Recipe.A8W4, WIDE),
                List.of(Tools.HTP),
                goal)
            .table();

    assertThat(table.getString(0, "failure")).contains("too far off");
    assertThat(table.getString(1, "goal")).isEqualTo("met");
    assertThat(table.doubleColumn("score").get(1)).isEqualTo(1);
  }

  @Test
  void anOutputOfIntegersHasItsAccuracyAndTheDecibelsOfAllSamples() {
    Exported model = EvaluateTest.export("picks");

    Sweep sweep = Layerscope.sweep(model, List.of(WIDE), List.of(Tools.HTP));

    assertThat(sweep.report(0).results()).isEqualTo(Tools.compare(model, WIDE).results());
    assertThat(sweep.table().doubleColumn("float").get(0)).isEqualTo(0.8);
  }

  @Test
  void sharedStagesRunOnce() throws IOException {
    Path calls = folder.resolve("calls.txt");
    Path file =
        Files.writeString(
            folder.resolve("net.py"),
            """
            import torch
            def note(word):
                with open(%s, "a") as calls:
                    print(word, file=calls)
            def build():
                note("model")
                return torch.nn.Linear(4, 3), [torch.randn(1, 4)]
            def load():
                note("samples")
                return torch.randn(3, 1, 4).unbind()
            """
                .formatted(Json.tree(calls.toString())));
    var session =
        new Session(
            Tools.SHARED.installation(), Tools.SHARED.worker(), new Cache(folder.resolve("cache")));
    var samples =
        new Samples(SampleSource.ofLoader(file + ":load", session::worker, session::cache));
    Exported model =
        new Model(() -> session, ModelSource.parse(file + ":build"))
            .export()
            .withCalibration(samples);

    Sweep sweep =
        Layerscope.sweep(
            model,
            List.of(Recipe.A8W8),
            List.of(Tools.HTP, Tools.HTP.with(Lowering.linearAsConv())),
            samples);

    assertThat(Files.readAllLines(calls))
        .as("once to calibrate and once to run")
        .containsExactly("model", "samples", "samples");
    assertThat(Io.list(folder.resolve("cache/quantize"))).hasSize(1);
    assertThat(sweep.report(1).results())
        .isEqualTo(sweep.program(1).run(Layerscope.emulator(), samples).compare().results());
    assertThat(sweep.table().doubleColumn("agreement").countMissing()).isZero();
  }

  @Test
  void aLanguageModelsRowsAreRankedByItsTokens() {
    Exported model = Tools.model(Tools.PYTHON_SOURCES.resolve("decoders.py") + ":healthy").export();

    Sweep sweep =
        Layerscope.sweep(model, List.of(WIDE), List.of(Tools.HTP), Layerscope.atMost(5, "kl"));

    Report report = Tools.compare(model, WIDE, Layerscope.atMost(5, "kl"));
    assertThat(sweep.table().doubleColumn("KL").get(0))
        .isEqualTo(-report.results().figure())
        .isPositive();
    assertThat(sweep.report(0).tokens().printAll()).isEqualTo(report.tokens().printAll());
  }
}
