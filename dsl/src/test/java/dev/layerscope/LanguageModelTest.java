package dev.layerscope;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;
import static org.assertj.core.api.Assertions.withinPercentage;

import com.google.common.primitives.Doubles;
import dev.layerscope.api.Blame;
import dev.layerscope.api.Lowering;
import dev.layerscope.api.Observer;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Side;
import dev.layerscope.graph.Graph;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.OpKind;
import dev.layerscope.graph.ResidualStream;
import dev.layerscope.graph.Sample;
import dev.layerscope.io.Json;
import dev.layerscope.pipeline.LanguageOptions;
import dev.layerscope.session.Session;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import tech.tablesaw.api.Table;
import tools.jackson.databind.JsonNode;

/** Stock language models with random weights, from a folder. */
@Tag("slow")
class LanguageModelTest {
  private static final Recipe GOOD =
      Recipe.A16W8.rotate().perChannelLinear().observer(Observer.MIN_MAX).headroom(4);

  @TempDir static Path models;
  @TempDir Path folder;

  @BeforeAll
  static void saveModels() throws Exception {
    Tools.python(models, Tools.PYTHON_SOURCES.resolve("decoders.py").toString());
  }

  private static LanguageModel llm(String kind) {
    return new LanguageModel(
            () -> Tools.SHARED, models.resolve(kind).toString(), LanguageOptions.DEFAULT)
        .context(16)
        .tokens(32);
  }

  private static Run run(LanguageModel model) {
    return model.export().quantize(GOOD).lower(Tools.HTP).run(Layerscope.emulator());
  }

  private JsonNode json(Report report) {
    report.writeJson(folder.resolve("report.json").toString());
    return Json.read(folder.resolve("report.json"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"llama", "gpt2"})
  void aStockModelRunsOnTheNpuAndIsJudgedByItsTokens(String kind) {
    Report report = run(llm(kind)).compare();

    Tools.assertFullReport(report);
    report.assertHealthy();
    assertThat(report.toString())
        .contains("2 partitions on the NPU, and no node on the CPU", "of 32 tokens agree");
    assertThat(report.results().outputs()).as("the logits of five steps").hasSize(5);
    Table tokens = report.tokens();
    assertThat(tokens.stringColumn("method").asList().subList(11, 13))
        .containsExactly("prefill", "decode");
    assertThat(tokens.longColumn("position").asList()).startsWith(0L, 1L).endsWith(14L, 15L);
    JsonNode figures = json(report).path("tokens");
    assertThat(figures.path("count").asInt()).isEqualTo(32);
    assertThat(figures.path("kl").asDouble())
        .isCloseTo(tokens.doubleColumn("KL").mean(), within(1e-12))
        .isBetween(1e-7, 1e-2);
    assertThat(figures.path("perplexity").propertyNames())
        .containsExactly("float", "quantized", "device");
    assertThat(report.blocks().stringColumn("module").asList())
        .filteredOn(name -> name.matches(".*\\.(h|layers)\\.1"))
        .hasSize(2);
    assertThat(report.heatMap().toString()).contains("at each position", "position 1");
  }

  @Test
  void thePerplexityAndTheTextInFloatAreThoseOfTheLibrary() throws Exception {
    Path text =
        Files.writeString(
            folder.resolve("text.txt"), "one line, and\nanother; and the third line ends here");
    String script = "import decoders, sys; decoders.print_reference(*sys.argv[1:])";
    String printed =
        Tools.python(
            Tools.PYTHON_SOURCES,
            "-c",
            script,
            models.resolve("llama").toString(),
            text.toString());
    JsonNode expected = Json.MAPPER.readTree(printed.lines().toList().getLast());

    Report report = llm("llama").text(text.toString()).export().quantize(GOOD).compare(Tools.HTP);

    assertThat(json(report).at("/tokens/perplexity/float").asDouble())
        .isCloseTo(expected.path("perplexity").asDouble(), withinPercentage(0.01));
    // One prompt is shorter than the prefill, and one longer.
    for (String prompt : expected.path("texts").propertyNames()) {
      Generation generation = run(llm("llama")).generate(prompt, 3);
      assertThat(generation.floatText()).isEqualTo(expected.path("texts").path(prompt).asString());
      assertThat(generation.deviceText()).isEqualTo(generation.floatText());
      assertThat(generation.partsAt()).isEmpty();
    }
  }

  @Test
  void aGenerationShowsWhereTheTextsPart() {
    Run run =
        llm("gpt2")
            .layers(1)
            .export()
            .quantize(Recipe.A16W4)
            .lower(Tools.HTP)
            .run(Layerscope.emulator());

    Generation generation = run.generate("<b>", 12);

    assertThat(generation.partsAt()).isPresent();
    assertThat(generation.deviceText()).isNotEqualTo(generation.floatText());
    assertThat(generation.overviewHtml()).contains("They part after", "&lt;b&gt;");
    assertThat(run.compare().findings())
        .anyMatch(finding -> finding.fix().matches(".*blocks\\(16\\).*tuneWeights.*"));
  }

  @Test
  void aTextWithWindowsLineEndsAndAByteOrderMarkGivesTheSameSamples() throws IOException {
    String text = "première ligne\nand a second\n".repeat(3);
    Path plain = Files.writeString(folder.resolve("plain.txt"), text);
    Path saved =
        Files.writeString(
            folder.resolve("saved.txt"), text.replace("\n", "\r\n"), StandardCharsets.UTF_16);

    Function<Path, List<Sample>> samples =
        file ->
            Session.withJob(
                job ->
                    llm("llama").text(file.toString()).export().model().resolve(job).evaluation());

    assertThat(Sample.digest(samples.apply(saved))).isEqualTo(Sample.digest(samples.apply(plain)));
  }

  @Test
  void aLongTextHasLayersForItsWorstStepsAlone() {
    Report report = run(llm("llama").tokens(160)).compare();

    Tools.assertFullReport(report);
    Table tokens = report.tokens();
    assertThat(tokens.rowCount()).isEqualTo(160);
    assertThat(report.results().samples()).isOne();
    assertThat(report.toString()).contains("layers were compared only in its worst sample");
    assertThatThrownBy(() -> report.whatIf(Recipe.A8W8))
        .hasMessageContaining("needs the layers of all steps");
    Report opened =
        Layerscope.open(report.save(folder.resolve("long.scope").toString()).toString());
    assertThat(opened.tokens().printAll()).isEqualTo(tokens.printAll());
    assertThat(opened.heatMap().toString()).isEqualTo(report.heatMap().toString());
  }

  @Test
  void manyStepsAreCutToTheWorstAndItsNeighbour() {
    Report report = run(llm("llama").context(48).decodeSteps(44).tokens(48)).compare();

    Tools.assertFullReport(report);
    Table tokens = report.tokens();
    Table decoded = tokens.where(tokens.stringColumn("method").isEqualTo("decode"));
    long worst = decoded.sortDescendingOn("KL").longColumn("step").getLong(0);
    assertThat(report.layers().longColumn("step").unique().asList())
        .containsOnly(0L, worst - 1, worst);
    // The steps that were left out gave their rows of the cache in float.
    assertThat(Doubles.asList(report.layer("values_0@" + worst).values(Side.FLOAT).toArray()))
        .filteredOn(value -> value != 0)
        .hasSize((int) (3 + worst) * 16);
    assertThat(report.results().worstSqnr()).isGreaterThan(20);
  }

  @Test
  void bothMethodsHaveOneEncodingForTheCacheSoItsCodesCanBeFedBack() {
    Program program =
        llm("gpt2").layers(1).export().quantize(GOOD).lower(Tools.HTP, Lowering.integerIo());

    Report report = Tools.compare(program);

    assertThat(Tools.alarms(report)).isEmpty();
    assertThat(report.results().worstSqnr()).isGreaterThan(30);
  }

  @Test
  void weightsAreHeldOnceForAllStepsAndTunedAlikeForBothMethods() {
    Recipe tuned = Recipe.A16W4.blocks(16).equalize().tuneWeights();
    Report report = llm("llama").layers(1).export().quantize(tuned).compare(Tools.HTP);

    List<Node> linears = graphOf(report).nodes().stream().filter(Node::isLinear).toList();
    assertThat(linears).hasSize(5 * 8);
    assertThat(linears.stream().map(node -> node.inputs().get(1)).distinct()).hasSize(8);
  }

  @ParameterizedTest
  @ValueSource(strings = {"llama", "gpt2"})
  void linearsWithBlocksRunAsConvolutionsAndAreStillJudgedAsLinears(String kind) {
    Recipe blocks = Recipe.A16W4.blocks(16).observer(Observer.MIN_MAX).headroom(4).fitBiases();
    Program program = llm(kind).layers(1).export().quantize(blocks).lower(Tools.HTP);

    Report report = program.run(Layerscope.emulator()).compare();

    Tools.assertFullReport(report);
    assertThat(report.toString()).contains("2 partitions on the NPU, and no node on the CPU");
    assertThat(report.findings()).extracting(Finding::blame).doesNotContain(Blame.BACKEND);
    assertThat(report.heatMap().toString()).contains("at each position");
    Graph graph = graphOf(report);
    assertThat(graph.nodes())
        .filteredOn(Node::isLinear)
        .isNotEmpty()
        .allMatch(node -> node.is(OpKind.CONVOLUTION));
    assertThat(ResidualStream.isRotatable(graph)).isTrue();
  }

  private static Graph graphOf(Report report) {
    return Session.withJob(
        job -> report.data().source().whole().run().lower(job).network().graph());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          windowed | MistralForCausalLM cannot be turned into prefill and decode: it gives other logits
          bloom    | it does not use the library's common attention
          bert     | no causal language model
          """)
  void aModelThatCannotBeTakenSaysWhy(String kind, String message) {
    assertThatThrownBy(() -> run(llm(kind)).compare()).hasMessageContaining(message);
  }

  @Test
  void aScriptBuildsTheSameProgram() throws Exception {
    DecoderTest.assertScriptBuildsTheSame(
        llm("llama").export().quantize(GOOD).lower(Tools.HTP), folder);
  }

  @Test
  void aScriptBuildsTheSameProgramWithTunedBlocks() throws Exception {
    Recipe tuned = Recipe.A16W4.rotate().blocks(16).tuneWeights();

    DecoderTest.assertScriptBuildsTheSame(
        llm("llama").layers(1).export().quantize(tuned).lower(Tools.HTP), folder);
  }

  @Test
  void badOptionsAreExplained() throws IOException {
    Path tiny = Files.writeString(folder.resolve("tiny.txt"), "too short");

    assertThatThrownBy(() -> run(llm("llama").layers(3)).compare())
        .hasMessageContaining("Give at most 2");
    assertThatThrownBy(() -> run(llm("llama").text(tiny.toString())).compare())
        .hasMessageContaining("The text has 9 tokens");
    assertThatThrownBy(() -> run(llm("llama").decodeSteps(16)).compare())
        .hasMessageContaining("leaves no token");
    assertThatThrownBy(() -> llm("llama").context(0))
        .hasMessage("context(0) is too few. Give 4 or more.");
    assertThatThrownBy(() -> llm("absent")).hasMessageContaining("is no folder");
    assertThatThrownBy(() -> run(llm("llama")).generate("abc", 14))
        .hasMessageContaining("the context holds 16");
  }

  @Test
  void theCommandLineTakesALanguageModel() throws IOException {
    Path file = folder.resolve("report.json");

    String printed =
        Tools.launch(
            1,
            Map.of(),
            "compare",
            "llm:" + models.resolve("gpt2"),
            "--layers",
            "1",
            "--context",
            "8",
            "--samples",
            "2",
            "--host-only",
            "--metric",
            "kl",
            "--goal",
            "1e-9",
            "--json",
            file.toString());

    assertThat(printed).contains("gpt2 (1 block)", "The KL divergence is");
    assertThat(Json.read(file).at("/tokens/count").asInt()).isEqualTo(16);
  }
}
