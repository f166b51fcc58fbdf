package dev.layerscope;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import com.google.common.collect.Lists;
import com.google.common.primitives.Doubles;
import dev.layerscope.api.Cluster;
import dev.layerscope.api.Estimate;
import dev.layerscope.api.Goal;
import dev.layerscope.api.Lowering;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Side;
import dev.layerscope.api.TaskScore;
import dev.layerscope.samples.SampleSource;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.text.Numbers;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tech.tablesaw.api.Table;

@Tag("slow")
class EvaluateTest {
  static final String FILE = Tools.PYTHON_SOURCES.resolve("labelled.py") + ":";
  private static final Program COARSE = export("classifier").quantize(Recipe.A8W4).lower(Tools.HTP);

  @TempDir Path folder;

  static Exported export(String factory) {
    return Tools.model(FILE + factory).export();
  }

  private static Samples loader(String name) {
    return new Samples(
        SampleSource.ofLoader(FILE + name, Tools.SHARED::worker, Tools.SHARED::cache));
  }

  private static Evaluation evaluate(Samples samples, String... metrics) {
    return COARSE.run(Layerscope.emulator(), samples).evaluate(metrics);
  }

  private static long largest(Tensor logits) {
    return Doubles.indexOf(logits.toArray(), Doubles.max(logits.toArray()));
  }

  @Test
  void theFiguresAreThoseOfTheShippedProgramAndOfAComparison() {
    Run run = COARSE.run(Layerscope.emulator());

    Evaluation evaluation = run.evaluate();

    Table table = evaluation.table();
    List<Long> shipped = Lists.transform(run.outputs(), outputs -> largest(outputs.getFirst()));
    assertThat(table.longColumn("D answer").asList()).isEqualTo(shipped);
    // Every fifth label is wrong, and the others are the float model's own answers.
    assertThat(evaluation.score("accuracy", Side.FLOAT).value()).isEqualTo(0.8);
    long right =
        IntStream.range(0, 60)
            .filter(i -> shipped.get(i).equals(table.longColumn("label").get(i)))
            .count();
    assertThat(evaluation.score("accuracy", Side.DEVICE).value())
        .isEqualTo(right / 60.0)
        .isLessThan(0.8);
    Report report = run.compare(Layerscope.atLeast(0.5, "top1"));
    TaskScore top1 = report.results().task().orElseThrow();
    assertThat(evaluation.score("agreement", Side.QUANTIZED).value())
        .isCloseTo(top1.quantized(), within(1e-12));
    assertThat(evaluation.score("agreement", Side.DEVICE).value())
        .isCloseTo(top1.overall(), within(1e-12));
    assertThat(table.doubleColumn("F-D SQNR").min())
        .isCloseTo(report.results().worstSqnr(), within(1e-9));
    assertThat(evaluation.toString()).contains("Accuracy goes from 80.0% in float to");
  }

  @Test
  void theChangedSamplesComeWorstFirstAndAreComparedInOneCall() {
    Evaluation evaluation = evaluate(loader("shuffled"));

    Table changed = evaluation.changed();
    Table all = evaluation.table();
    assertThat(changed.rowCount())
        .isEqualTo(
            all.where(all.longColumn("F answer").isNotEqualTo(all.longColumn("D answer")))
                .rowCount())
        .isBetween(2, 8);
    assertThat(changed.getString(0, "effect")).isEqualTo("lost");
    assertThat(
            changed
                .where(changed.stringColumn("effect").isEqualTo("lost"))
                .doubleColumn("F-D SQNR")
                .asList())
        .isSorted();
    Report report = evaluation.compare();
    assertThat(report.results().samples()).isEqualTo(changed.rowCount());
    assertThat(report.results().worstSqnr())
        .isCloseTo(changed.doubleColumn("F-D SQNR").min(), within(1e-9));
    assertThat(report.notes().getLast())
        .contains("of 60", "its samples " + changed.getString(0, "sample") + ", ");
    assertThat(Tools.causes(report)).contains("clipping");
  }

  @Test
  void aLoaderOfBatchesGivesWhatTheFactoryGivesAndNeedsNoNewRun() {
    Evaluation own = evaluate(COARSE.samples());
    var loaded = new ArrayList<Evaluation>();

    Set<String> stages = Tools.stagesOf(() -> loaded.add(evaluate(loader("batches"))));

    assertThat(loaded.getFirst().table().printAll()).isEqualTo(own.table().printAll());
    assertThat(stages).doesNotContain("evaluate");
    assertThat(Tools.stagesOf(() -> evaluate(loader("endless").first(3)))).contains("evaluate");
  }

  @Test
  void metricsTakeLabelsOfAnyKindForOneSampleOrForTheWholeSet() {
    Evaluation numbers =
        evaluate(
            COARSE.samples(), FILE + "hit(output, label)", FILE + "error_rate(outputs, labels)");
    Evaluation words = evaluate(loader("with_words"), FILE + "word_error_rate(labels, outputs)");
    Evaluation boxes = evaluate(loader("with_boxes"), FILE + "box_hit(output, label)");

    for (Side side : List.of(Side.FLOAT, Side.QUANTIZED, Side.DEVICE)) {
      double accuracy = numbers.score("accuracy", side).value();
      assertThat(
              List.of(
                  numbers.score("hit", side).value(),
                  boxes.score("box_hit", side).value(),
                  1 - numbers.score("error_rate", side).value(),
                  1 - words.score("word_error_rate", side).value()))
          .allSatisfy(figure -> assertThat(figure).isCloseTo(accuracy, within(1e-12)));
    }
    // The labels that are wrong come at a fixed interval, which must not widen that of the
    // jackknife.
    Estimate whole = numbers.score("error_rate", Side.FLOAT);
    assertThat(whole.high() - whole.low()).isBetween(0.14, 0.28);
    assertThatThrownBy(() -> words.score("accuracy", Side.DEVICE))
        .hasMessageContaining("It has agreement, word_error_rate");
    assertThat(evaluate(loader("with_words")).toString())
        .contains("Cannot compute the accuracy", "the label of sample 0 is text");
  }

  @Test
  void aFunctionTakesThePlaceOfTheScoreWhoseNameItHas() {
    String own = FILE + "accuracy(output, label)";

    assertThat(evaluate(COARSE.samples(), own).score("accuracy", Side.FLOAT).value())
        .isCloseTo(80, within(1e-9));
    assertThatThrownBy(() -> evaluate(COARSE.samples(), own, "accuracy"))
        .hasMessageContaining("Rename one function");
  }

  /** Each model's labels are its own answers, but for every fifth. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          two_heads | The answers are those of output 1, which fits the labels best
          segmenter | A sample has 6 answers
          one_logit | Accuracy goes from 80.0%
          one_probability | Accuracy goes from 80.0%
          """)
  void theAnswersAreReadFromTheOutputAndTheAxisThatFitTheLabels(String factory, String said) {
    Run run = export(factory).quantize(Recipe.A16W8).lower(Tools.HTP).run(Layerscope.emulator());

    Evaluation evaluation = run.evaluate();

    assertThat(evaluation.score("accuracy", Side.FLOAT).value()).isEqualTo(0.8);
    assertThat(evaluation.toString()).contains(said);
    assertThat(run.compare(Layerscope.atLeast(0.1, "accuracy")).results().figure())
        .isEqualTo(evaluation.score("accuracy", Side.DEVICE).value());
  }

  @Test
  void labelsThatTheModelCannotGiveAreNamedAndAFoldersFilesAreListed() {
    Tensor.of(new float[12]).save(folder.resolve("5/a.npy").toString());
    Samples beyond = Layerscope.samples(folder.toString());

    Evaluation evaluation = evaluate(beyond);

    assertThat(evaluation.toString())
        .contains("the label of sample 0 is 5, where the model's classes are 0 to 4")
        .doesNotContain("Accuracy goes");
    assertThat(evaluation.table().getString(0, "file")).isEqualTo("5/a.npy");
    assertThatThrownBy(() -> evaluate(beyond, "accuracy")).hasMessageContaining("0 to 4");
    assertThatThrownBy(() -> evaluate(loader("classifier")))
        .hasMessageContaining("it is a factory");
    assertThatThrownBy(() -> Layerscope.samples("data.py"))
        .hasMessageContaining("as in data.py:validation");
  }

  @Test
  void aModelWithoutAnswersIsJudgedInDecibels() {
    Evaluation evaluation =
        export("embedding")
            .quantize(Recipe.A8W4)
            .lower(Tools.HTP)
            .run(Layerscope.emulator())
            .evaluate();

    Table all = evaluation.table();
    assertThat(evaluation.changed().doubleColumn("F-D SQNR").asList())
        .isNotEmpty()
        .isEqualTo(
            all.doubleColumn("F-D SQNR").asList().stream()
                .filter(sqnr -> sqnr < 20)
                .sorted()
                .toList());
    assertThat(evaluation.toString())
        .contains("An output is under 20 dB in", "Calibration has seen 2 of");
  }

  @Test
  void integerOutputsTapsAndSavedProgramsGiveTheSameAnswers() {
    List<Long> answers = evaluate(COARSE.samples()).table().longColumn("D answer").asList();
    Path saved =
        COARSE.taps("*").run(Layerscope.emulator()).save(folder.resolve("saved").toString());
    Program coded =
        export("classifier").quantize(Recipe.A8W4).lower(Tools.HTP, Lowering.integerIo());

    for (Program program : List.of(Program.read(() -> Tools.SHARED, saved.toString()), coded)) {
      assertThat(
              program.run(Layerscope.emulator()).evaluate().table().longColumn("D answer").asList())
          .isEqualTo(answers);
    }
    Program bare =
        Program.read(
            () -> Tools.SHARED, COARSE.writePte(folder.resolve("x.pte").toString()).toString());
    assertThatThrownBy(() -> bare.run(Layerscope.emulator()).evaluate())
        .hasMessageContaining("has no float model");
  }

  @Test
  void aLoaderThatFailsLosesNoWork() {
    Program program = export("classifier").quantize(Recipe.A16W4).lower(Tools.HTP);

    assertThatThrownBy(() -> program.run(Layerscope.emulator(), loader("breaks")).evaluate())
        .hasMessageContainingAll(
            "Cannot read samples from labelled.py:breaks", "picture 200 is damaged");

    assertThat(
            Tools.stagesOf(
                () -> program.run(Layerscope.emulator(), loader("breaks").first(16)).evaluate()))
        .doesNotContain("evaluate");
    assertThat(
            program
                .run(Layerscope.emulator(), loader("breaks").first(200))
                .evaluate()
                .table()
                .rowCount())
        .isEqualTo(200);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          classifier | error_rate               | as in error_rate(output, label) for one sample
          classifier | hit(label, output)       | would get the output as its parameter 'label'
          classifier | nothing(outputs, labels) | has no function 'nothing'
          classifier | hit(outputs, label)      | Cannot give 'label'
          classifier | hit(logits, label)       | choose among output, label and reference
          unlabelled | hit(output, label)       | needs labels
          """)
  void aMetricThatCannotWorkIsRefusedBeforeAnySampleRuns(
      String factory, String metric, String reason) {
    Run run =
        export(factory)
            .quantize(Recipe.A8W4)
            .lower(Tools.HTP)
            .run(Layerscope.emulator(), export(factory).samples().first(7));

    Set<String> stages =
        Tools.stagesOf(
            () ->
                assertThatThrownBy(() -> run.evaluate(FILE + metric)).hasMessageContaining(reason));

    assertThat(stages).doesNotContain("evaluate");
  }

  @Test
  void aRepairReachesAGoalAboutLabels() {
    Run run =
        export("classifier").quantize(Recipe.A8W8).lower(Tools.HTP).run(Layerscope.emulator());
    Goal goal = Layerscope.atMost(0.22, FILE + "error_rate(outputs, labels)");

    Repair repair = run.compare(goal).repair();

    double before = 1 - run.evaluate().score("accuracy", Side.DEVICE).value();
    assertThat(before).isGreaterThan(0.22);
    assertThat(repair.before().toString())
        .contains(
            "The score is " + Numbers.brief(before), "at most 0.22 in labelled.py:error_rate");
    assertThat(repair.reached()).as(repair.toString()).isTrue();
    assertThat(
            repair
                .program()
                .run(Layerscope.emulator())
                .evaluate()
                .score("accuracy", Side.DEVICE)
                .value())
        .isGreaterThanOrEqualTo(0.78);
    assertThat(run.compare(Layerscope.atLeast(0.78, "accuracy")).results().figure())
        .isCloseTo(1 - before, within(1e-12));
  }

  @Test
  void aGoalThatFloatMissesOrThatLacksLabelsIsRefused() {
    assertThatThrownBy(
            () -> COARSE.run(Layerscope.emulator()).compare(Layerscope.atLeast(0.9, "accuracy")))
        .hasMessageContaining("beyond the float model, which has 0.8");
    Run run =
        export("unlabelled")
            .quantize(Recipe.A8W4)
            .lower(Tools.HTP)
            .run(Layerscope.emulator(), COARSE.samples().first(3));
    assertThatThrownBy(() -> run.compare().repair(Layerscope.atLeast(0.5, "accuracy")))
        .hasMessageContaining("not all calibration samples");
  }

  @Test
  void whatCannotTravelIsRefusedBeforeSparkStarts() {
    Cluster cluster = Layerscope.spark("local[2]");
    Program custom =
        Tools.model(Tools.PYTHON_SOURCES.resolve("intrusive.py") + ":patches_observer")
            .export()
            .quantize(Recipe.A8W8)
            .lower(Tools.HTP);

    assertThatThrownBy(() -> COARSE.run(Layerscope.device()).evaluate(cluster))
        .hasMessageContaining("cannot reach a device");
    assertThatThrownBy(
            () ->
                COARSE
                    .run(Layerscope.emulator())
                    .compare(cluster, Layerscope.metric("mine", (_, _) -> 0)))
        .hasMessageContaining("Java code of this process");
    assertThatThrownBy(() -> custom.run(Layerscope.emulator()).compare(cluster))
        .hasMessageContaining("patches ExecuTorch");
    assertThatThrownBy(() -> Layerscope.spark("host:7077"))
        .hasMessageContaining("spark://HOST:7077");
  }
}
