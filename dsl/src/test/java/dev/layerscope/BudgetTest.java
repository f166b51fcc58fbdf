package dev.layerscope;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.assertj.core.api.Assertions.withinPercentage;

import com.google.common.primitives.Doubles;
import dev.layerscope.api.Observer;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Side;
import dev.layerscope.io.Json;
import dev.layerscope.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tech.tablesaw.api.Table;
import tools.jackson.databind.JsonNode;

/** The loss budget, and what the verdict says of its own limits. */
@Tag("slow")
class BudgetTest {
  @TempDir Path folder;

  private static double share(Table frame, String name) {
    return frame.doubleColumn("share").get(frame.stringColumn(0).indexOf(name));
  }

  /** Rounding's noise is a twelfth of the step squared, times the gain squared. */
  private static double noise(Report report, String layer, double gain) {
    return Math.pow(gain * report.layer(layer).result().info().encoding().orElseThrow().scale(), 2);
  }

  @Test
  void theSharesOfModulesAreThoseThatTheirStepsPredict() {
    Report report = Tools.faulty("two_noises").quantize(Recipe.A8W8).compare(Tools.HTP);
    Table modules = report.budget().byModule();

    assertThat(share(modules, "parts.0") / share(modules, "parts.1"))
        .isCloseTo(noise(report, "parts.0", 3) / noise(report, "parts.1", 1), withinPercentage(15));
    assertThat(share(report.budget().byCause(), "activation-rounding")).isGreaterThan(0.95);
  }

  @Test
  void aFaultOfTheBackendHasItsShareInFramesPlotsFilesAndBundles() throws IOException {
    Report report = Tools.compare(Tools.faulty("pool_inside"), Recipe.A8W8);
    LossBudget budget = report.budget();

    assertThat(share(budget.byCause(), "backend-op")).isGreaterThan(0.6);
    assertThat(share(budget.byModule(), "1")).isGreaterThan(0.6);
    assertThat(List.of(budget.byCause(), budget.byModule()))
        .allSatisfy(
            frame -> {
              assertThat(frame.doubleColumn("share").sum()).isCloseTo(1, within(1e-9));
              assertThat(share(frame, "remainder"))
                  .isEqualTo(budget.remainder())
                  .isBetween(0.0, 0.2);
            });
    assertThat(budget.plot().getTraces()).hasSize(2);

    report.writeJson(folder.resolve("r.json").toString());
    JsonNode json = Json.read(folder.resolve("r.json"));
    assertThat(json.at("/budget/causes/0/cause").asString()).isEqualTo("backend-op");
    assertThat(json.at("/budget/modules/0/share").asDouble())
        .isEqualTo(share(budget.byModule(), "1"));
    assertThat(json.at("/budget/remainder").asDouble()).isEqualTo(budget.remainder());

    Report opened = Layerscope.open(report.save(folder.resolve("r.scope").toString()).toString());
    assertThat(opened.budget()).hasToString(budget.toString());
    assertThat(opened).hasToString(report.toString());
  }

  @Test
  void theVerdictCountsChangedAnswersAndSaysHowThinItIs() {
    Quantized quantized =
        Tools.faulty("close_classes").quantize(Recipe.A8W8.observer(Observer.MIN_MAX));
    Report all = quantized.compare(Tools.HTP);
    Report few = quantized.compare(Tools.HTP, quantized.samples().first(2));

    long changed =
        IntStream.range(0, 40)
            .mapToObj(sample -> all.layer("aten_linear_default").sample(sample))
            .filter(
                logits ->
                    answer(logits.values(Side.FLOAT)) != answer(logits.values(Side.QUANTIZED)))
            .count();
    assertThat(changed).isPositive();
    assertThat(all.toString())
        .contains(
            "Nothing wrong in SQNR, but some answers changed",
            changed + " of 40 answers changed",
            "Calibration has seen 20 of the samples")
        .doesNotContain("too few");
    assertThat(few.toString())
        .contains("2 samples are too few", "Evaluation was on the calibration samples");
  }

  private static int answer(Tensor logits) {
    return Doubles.indexOf(logits.toArray(), Doubles.max(logits.toArray()));
  }
}
