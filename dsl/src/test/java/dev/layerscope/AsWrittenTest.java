package dev.layerscope;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import com.google.common.base.Suppliers;
import com.google.common.collect.Lists;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Side;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Supplier;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Models as people write and load them get a true report, or a refusal that names the line. */
@Tag("slow")
class AsWrittenTest {
  private static final Supplier<Report> PLAIN = Suppliers.memoize(() -> onHost("float32"));

  private static Report onHost(String factory) {
    return Tools.asWritten(factory).quantize(Recipe.A8W8).compare(Tools.HTP);
  }

  private static List<LayerInfo> rows(Report report) {
    return Lists.transform(report.results().layers(), Layer::info);
  }

  @ParameterizedTest
  @CsvSource({
    "float16, float16",
    "bfloat16, bfloat16",
    "float64, float64",
    "pairs, label",
    "labels_by_name, label"
  })
  void otherFloatsAndLabelsGiveThePlainReportWithANote(String factory, String noted) {
    Report report = onHost(factory);

    assertThat(report.results().layers()).isEqualTo(PLAIN.get().results().layers());
    assertThat(report.notes()).singleElement().asString().contains(noted);
    assertThat(PLAIN.get().notes()).isEmpty();
  }

  @Test
  void aPt2InHalfPrecisionGivesThePlainFigures(@TempDir Path folder) throws Exception {
    Tools.python(
        folder,
        "-c",
        """
        import sys, torch
        sys.path.append(sys.argv[1])
        import as_written
        torch.manual_seed(8)
        model, samples = as_written.float16()
        torch.export.save(torch.export.export(model, tuple(samples)), 'half.pt2')
        """,
        Tools.PYTHON_SOURCES.toString());
    Report report =
        Tools.model(folder.resolve("half.pt2").toString())
            .export()
            .quantize(Recipe.A8W8)
            .compare(Tools.HTP);

    assertThat(report.results().outputs()).isEqualTo(PLAIN.get().results().outputs());
    assertThat(report.notes()).singleElement().asString().contains("float16");
  }

  @ParameterizedTest
  @CsvSource({"optional_input, gate", "conditional, labels"})
  void anOptionalInputIsNoLabel(String factory, String input) {
    Report report = onHost(factory);

    assertThat(rows(report)).extracting(LayerInfo::name).contains(input);
    assertThat(report.notes()).isEmpty();
  }

  @Test
  void tensorsAreTakenOutOfAnyOutputAndOtherObjectsAreNoted() {
    Report report = onHost("objects_in_the_output");

    assertThat(report.results().outputs())
        .singleElement()
        .extracting(output -> output.layer())
        .isEqualTo("aten_linear_default");
    assertThat(report.notes()).singleElement().asString().contains("Session");
  }

  @ParameterizedTest
  @ValueSource(strings = {"strict_only", "casts_by_itself", "from_timm", "from_torchvision"})
  void strictExportOwnCastsAndTheVisionLibrariesNeedNoSetUp(String factory) {
    Report report = onHost(factory);

    assertThat(report.results().checks().floatSqnr().orElseThrow()).isGreaterThan(100);
    assertThat(rows(report)).allMatch(row -> !row.module().isEmpty() && !row.source().isEmpty());
  }

  @Test
  void aStockLanguageModelIsReportedOnItsLogits() {
    Report report = Tools.compare(Tools.asWritten("language_model"), Recipe.A16W8);

    Tools.assertSelfChecksPass(report);
    assertThat(report.results().outputs()).hasSize(1);
    assertThat(report.results().worstSqnr()).isGreaterThan(25);
    assertThat(String.join("\n", report.notes())).contains("bfloat16", "DynamicCache", "label");
    assertThat(report.toString()).contains("of 6 answers changed");
    assertThat(rows(report)).allMatch(row -> !row.module().isEmpty() && !row.source().isEmpty());
  }

  @Test
  void rowsInsideAttentionAndHelpersHaveTheirModuleAndLine() {
    List<LayerInfo> rows = rows(onHost("with_helpers"));

    assertThat(rows)
        .filteredOn(row -> row.op().equals("bmm"))
        .hasSize(2)
        .allSatisfy(
            row ->
                assertThat(List.of(row.module(), row.code()))
                    .containsExactly("encoder.self_attn", "return self.squash(self.encoder(x))"));
    assertThat(List.of(rows.getLast().module(), rows.getLast().code()))
        .containsExactly("(model)", "return x.tanh()");
  }

  @Test
  void theHostRoundsOnlyWhatTheProgramRounds() {
    Report report = Tools.compare(Tools.asWritten("counts_on_the_cpu"), Recipe.A8W8);

    assertThat(report.results().layers().getLast().info().where()).isEqualTo("cpu");
    assertThat(report.layer("aten_add_tensor").values(Side.QUANTIZED).toArray())
        .containsExactly(
            report.layer("aten_add_tensor").values(Side.DEVICE).toArray(), within(0.05));
    report.assertHealthy();
  }

  @Test
  void anInputThatIsReturnedAndMemoryThatIsUnwrittenAreNoFaults() {
    Report returned = Tools.compare(Tools.asWritten("passes_its_input_on"), Recipe.A8W8);
    Report padded = Tools.compare(Tools.asWritten("wraps_around"), Recipe.FP16);

    assertThat(rows(padded)).extracting(LayerInfo::op).contains("_empty_dim_order");
    assertThat(List.of(returned, padded))
        .allSatisfy(
            report -> {
              assertThat(report.toString()).contains("Nothing wrong");
              assertThat(report.notes()).isEmpty();
            });
  }

  @Test
  void aHealthyReportStatesItsPartitionsAndWhyNodesAreOnTheCpu() {
    Report report = Tools.compare(Tools.asWritten("six_axes"), Recipe.A16W8);

    assertThat(report.toString())
        .contains("Nothing wrong", "2 partitions on the NPU, and 3 nodes on the CPU")
        .containsPattern("1 permute_copy in \\(model\\), as_written.py:\\d+: .*6");
  }

  @Test
  void aRandomModelHasThatOneFinding() {
    Report report = Tools.compare(Tools.asWritten("always_drops"), Recipe.A8W8);

    assertThat(Tools.causes(report)).containsExactly("random-model");
    assertThat(report.toString()).contains("The model is random", "> return torch.dropout(");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          root_of_a_negative  | NaN on calibration sample 1, first at sqrt (as_written.py | (x + 4).sqrt()
          selects_by_value    | A shape depends on the data, at masked_select (as_written.py | x.masked_select(x > 1)
          branches_on_a_value | A branch or a shape depends on the data, at as_written.py | if x.sum() > 0
          spectrum            | complex numbers, at fft_rfft (as_written.py | torch.fft.rfft(x)
          no_rows             | The input 'input' is empty | [0, 8]
          """)
  void whatNoRecipeMendsIsRefusedInAFewWords(String factory, String what, String where) {
    assertThatThrownBy(() -> onHost(factory))
        .isInstanceOf(LayerscopeException.class)
        .message()
        .contains(what, where)
        .doesNotContain("another recipe")
        .hasSizeLessThan(450);
  }
}
