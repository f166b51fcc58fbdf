package dev.layerscope;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.Iterables;
import com.google.common.collect.Sets;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Soc;
import dev.layerscope.graph.LackedOperator;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A model that does not lower gets a diagnosis, and ships only as it was asked for. */
@Tag("slow")
class WorkaroundTest {
  @TempDir Path folder;

  private static Exported export(String factory) {
    return Tools.model(Tools.PYTHON_SOURCES.resolve("obstacles.py") + ":" + factory).export();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          causal_attention | A8W8.foldConstants()      | (model) | No graph inputs present
          recurrent        | A8W8.rewriteOps("lstm")   | parts.0 | QNN rejects it
          """)
  void theReportIsOfTheWayRoundAndItsScriptBuildsIt(
      String factory, String recipe, String module, String reason) throws Exception {
    Exported model = export(factory);
    Report report = Tools.compare(model, Recipe.A8W8);

    Finding finding = report.findings().getFirst();
    assertThat(List.of(finding.cause(), finding.module()))
        .containsExactly("does-not-lower", module);
    assertThat(finding.source()).startsWith("obstacles.py:");
    assertThat(finding.evidence()).contains(reason);
    assertThat(finding.recipe().orElseThrow()).hasToString(recipe);
    assertThat(report.toString()).contains("so this report is of the nearest that does");
    Tools.assertSelfChecksPass(report);
    Tools.assertScriptBuildsTheSame(
        model.quantize(finding.recipe().orElseThrow()).lower(Tools.HTP), folder);
  }

  @Test
  void whatShipsIsTheRecipeAskedForOrAnErrorWithTheOneThatWorks() {
    Program program = export("repeats_the_edge").quantize(Recipe.FP16).lower(Tools.HTP);
    Report report = Tools.compare(program);

    assertThat(Tools.causes(report)).containsExactly("does-not-lower");
    assertThat(report.results().worstSqnr()).isGreaterThan(50);
    assertThat(report.toString()).contains("no node on the CPU");
    for (ThrowingCallable shipping :
        List.<ThrowingCallable>of(
            () -> program.writePte(folder.resolve("a.pte").toString()),
            () -> program.save(folder.resolve("saved").toString()),
            () -> program.writeScript(folder.resolve("ship.py").toString()))) {
      assertThatThrownBy(shipping)
          .isInstanceOf(LayerscopeException.class)
          .hasMessageContaining("At index in 0")
          .hasMessageEndingWith("Try: FP16.rewriteOps(\"pad\")");
    }
    assertThat(folder).isEmptyDirectory();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          loops_over_a_constant | for offset in offsets | A8W8.foldConstants()
          logarithm_of_zero     | At log (              | A8W8.foldConstants()
          largest_token         | At argmax (           | A8W8.unquantized("argmax")
          """)
  void aFailureInAPassOrInTheQuantizerIsTracedToItsOperator(
      String factory, String place, String recipe) {
    Finding finding =
        Iterables.getOnlyElement(Tools.compare(export(factory), Recipe.A8W8).findings());

    assertThat(finding.toString()).contains(place, "ExecuTorch fails with");
    assertThat(finding.recipe().orElseThrow()).hasToString(recipe);
  }

  @Test
  void anOldChipGetsOtherBitsWhereItRefusesThese() {
    Report report =
        Tools.compare(
            export("normalises").quantize(Recipe.A16W8).lower(Layerscope.htp(Soc.SA8295)));

    Finding finding = Iterables.getOnlyElement(report.findings());
    assertThat(finding.evidence()).contains("native_layer_norm in 1", "V68");
    assertThat(report.results().worstSqnr()).isGreaterThan(30);
    Tools.assertFullReport(report);
  }

  @Test
  void everyRewriteKeepsTheOutputs() throws Exception {
    String printed = Tools.besideTheWorker("rewritten");

    assertThat(printed.lines().filter(line -> line.endsWith(" changed exact")))
        .as(printed)
        .hasSize(43);
    assertThat(printed).contains("through a view kept exact");
    assertThat(printed.lines().filter(line -> line.startsWith("form of ")))
        .as("The worker has each rewrite that a finding offers")
        .map(line -> line.substring("form of ".length()))
        .containsExactlyInAnyOrderElementsOf(
            Sets.union(LackedOperator.rewritable(), Set.of("addmm")));
  }
}
