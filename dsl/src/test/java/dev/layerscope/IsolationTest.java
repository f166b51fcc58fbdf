package dev.layerscope;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.layerscope.api.CompareOption;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Side;
import dev.layerscope.api.Stage;
import dev.layerscope.pipeline.ModelSource;
import dev.layerscope.session.Session;
import java.nio.file.Path;
import java.util.stream.DoubleStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What one model's code changes in its process reaches no other model, and not the cache. */
@Tag("slow")
class IsolationTest {
  private static final String FILE = Tools.PYTHON_SOURCES.resolve("intrusive.py") + ":";
  private static final double AS_SHIPPED_DB = 2.7;
  private static final double PATCHED_DB = 35.0;

  private final Session session = Tools.SHARED.uncached();

  private Exported export(String factory) {
    return new Model(() -> session, ModelSource.parse(FILE + factory)).export();
  }

  private Report compare(String factory, CompareOption... options) {
    return export(factory).quantize(Recipe.A8W8).compare(Tools.HTP, options);
  }

  private static void assertSqnr(Report report, double decibels) {
    assertThat(report.results().worstSqnr()).isCloseTo(decibels, within(0.1));
  }

  /** With an empty cache, so that a worker has to quantize. */
  private static void assertWorkersAreClean() {
    Exported plain = Tools.model(FILE + "plain").uncached().export();
    assertSqnr(plain.quantize(Recipe.A8W8).compare(Tools.HTP), AS_SHIPPED_DB);
  }

  @Test
  void aPatchOfTheQuantizerHoldsForItsModelAloneAndIsNotCached() {
    Report patched = compare("patches_observer");

    assertSqnr(patched, PATCHED_DB);
    assertThat(patched.notes()).anyMatch(note -> note.contains("MinMaxObserver.forward"));
    assertSqnr(compare("plain"), AS_SHIPPED_DB);
    assertSqnr(compare("patches_observer"), PATCHED_DB);
  }

  @Test
  void aPatchStillHoldsAfterTheWorkersHaveEnded() {
    Exported patched = export("patches_observer");
    var _ = patched.capture(Stage.EXPORTED);
    session.worker().close();

    assertSqnr(patched.quantize(Recipe.A8W8).compare(Tools.HTP), PATCHED_DB);
  }

  @Test
  void noScriptIsWrittenThatWouldLackThePatch(@TempDir Path folder) {
    Program patched = export("patches_observer").quantize(Recipe.A8W8).lower(Tools.HTP);

    assertThatThrownBy(() -> patched.writeScript(folder.resolve("build.py").toString()))
        .hasMessageContainingAll("code of yours", "writePte");
  }

  @Test
  void aPatchThatGoesUnnoticedReachesNothing() {
    assertSqnr(compare("patches_observer_unnoticed"), AS_SHIPPED_DB);
  }

  @Test
  void aPatchOfPyTorchChangesNoOtherModel() {
    assertThat(compare("patches_gelu").results().layers()).hasSize(7);
    var _ = export("patches_gelu").capture(Stage.PYTORCH);

    assertThat(compare("plain").results().layers()).hasSize(4);
  }

  @Test
  void aModelThatOnlyImportsOrDefinesIsCachedAndRunsAgain() {
    var _ = compare("defines_operator");

    assertThat(Tools.stagesOf(() -> compare("defines_operator"))).containsExactly("export");
    assertThat(Tools.stagesOf(() -> compare("imports_executorch"))).containsExactly("export");
  }

  @Test
  void twoModelsEachHaveTheirOwnOperatorOfOneName() {
    Report doubled = compare("operator_doubles");
    Report tripled = compare("operator_triples");

    assertThat(tripled.results().layers()).isNotEqualTo(doubled.results().layers());
    assertThat(output(tripled))
        .containsExactly(
            DoubleStream.of(output(doubled)).map(value -> 1.5 * value).toArray(), within(1e-5));
    assertThat(DoubleStream.of(output(doubled)).map(Math::abs).sum()).isPositive();
  }

  private static double[] output(Report report) {
    String layer = report.results().outputs().getFirst().layer();
    return report.layer(layer).sample(1).values(Side.FLOAT).toArray();
  }

  @Test
  void aRecipesFunctionAndAMetricLeaveTheWorkersClean() {
    Recipe annotated = Recipe.A8W8.annotatedBy(FILE + "patching_annotation");
    assertSqnr(export("plain").quantize(annotated).compare(Tools.HTP), PATCHED_DB);
    assertWorkersAreClean();

    assertSqnr(compare("plain", Layerscope.atLeast(1, FILE + "patching_metric")), AS_SHIPPED_DB);
    assertWorkersAreClean();
  }

  @Test
  void aSlipOfTheWorkersOwnIsNotBlamedOnExecuTorch() {
    assertThatThrownBy(() -> compare("breaks_the_worker"))
        .hasMessageContainingAll(
            "Layerscope's worker failed in", "stages/quantizing.py", "AttributeError", "Log: ")
        .message()
        .doesNotContain("inside ExecuTorch", "ExecuTorch fails", "Try another recipe");
  }
}
