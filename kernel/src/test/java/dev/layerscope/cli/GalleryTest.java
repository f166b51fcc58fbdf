package dev.layerscope.cli;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.layerscope.io.Io;
import dev.layerscope.io.Json;
import dev.layerscope.tensor.Npy;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** The committed notebooks, run in the real IJava kernel. */
@Tag("slow")
class GalleryTest {
  private static final Path NOTEBOOKS = Launch.LAUNCHER.resolveSibling("notebooks");
  private static final String PLOTLY = "application/vnd.plotly.v1+json";

  @TempDir Path folder;

  /** The outputs of each code cell. */
  static List<List<JsonNode>> outputs(Path notebook) {
    return Json.read(notebook)
        .get("cells")
        .valueStream()
        .filter(cell -> cell.has("outputs"))
        .map(
            cell ->
                Json.list(cell.get("outputs"), output -> output.path("data")).stream()
                    .filter(data -> !data.isObject() || !data.isEmpty())
                    .toList())
        .toList();
  }

  /** Runs a notebook of the gallery. */
  private List<List<JsonNode>> run(String name) throws IOException {
    for (String file : List.of(name, "plain_executorch.py")) {
      Files.copy(NOTEBOOKS.resolve(file), folder.resolve(file));
    }
    Launch.of(folder, "run", name, "--output", "done.ipynb").expect(0);
    return outputs(folder.resolve("done.ipynb"));
  }

  private static String html(JsonNode data) {
    return data.path("text/html").valueStream().map(JsonNode::asString).collect(joining());
  }

  private static void assertFrameAndPlot(List<JsonNode> cell, int layers, String ranOn) {
    assertThat(cell)
        .anySatisfy(
            data -> assertThat(html(data)).contains("<th>F-D SQNR</th>", layers + " rows", ranOn));
    JsonNode plot = cell.getLast();
    assertThat(plot.has("image/png")).isTrue();
    assertThat(plot.get(PLOTLY).at("/layout/xaxis/title/text").asString()).contains(ranOn);
    assertThat(plot.get(PLOTLY).get("data"))
        .anySatisfy(
            trace -> {
              assertThat(trace.get("name").asString()).startsWith("F-D");
              assertThat(trace.get("y"))
                  .hasSizeBetween(layers - 4, layers)
                  .allMatch(JsonNode::isNumber);
            });
  }

  @Test
  void aBugOfTheBackendIsNamedReproducedAndAvoided() throws IOException {
    assertThat(run("backend-bug.ipynb").toString())
        .containsSubsequence(
            "1. backend-op in (model) (front.py:13), at aten_log_default",
            "D against Q",
            "executorch",
            "Repaired: ",
            "image/svg+xml");
    assertThat(folder.resolve("results/log-bug/reproduce.py")).isNotEmptyFile();
  }

  @Test
  void theQuickStartRunsToItsEndWithAHealthyModel() {
    JsonNode notebook = Json.read(NOTEBOOKS.resolve("quick-start.ipynb"));
    ((ObjectNode) notebook.at("/cells/1"))
        .put(
            "source",
            "%%model net\nimport torch\ndef build(): return torch.nn.Linear(8, 8), [torch.rand(4, 8)] * 4");
    Json.write(folder.resolve("own.ipynb"), notebook);

    assertThat(Launch.of(folder, "run", "own.ipynb").expect(0)).contains("Nothing wrong");
    assertThat(folder.resolve("results/quick-start.html")).isNotEmptyFile();
  }

  @Test
  void anEtDumpIsOpened() throws IOException {
    assertThat(run("open-etdump.ipynb").toString())
        .containsSubsequence("W-D", "F-D", "weight-granularity", "Weights");
  }

  @Test
  void trainingBringsTheOutputsNearerToTheFloatModels() throws IOException {
    List<List<JsonNode>> cells = run("qat.ipynb");

    assertThat(html(cells.get(1).getFirst()))
        .contains("weight-granularity")
        .doesNotContain("backend-op");
    assertThat(cells.get(2).toString()).contains("Training step");
    List<Double> differences =
        cells.get(3).stream()
            .map(
                data ->
                    Pattern.compile("largest difference is ([\\d.]*\\d)")
                        .matcher(html(data))
                        .results()
                        .findFirst()
                        .orElseThrow()
                        .group(1))
            .map(Double::valueOf)
            .toList();
    assertThat(differences.getLast()).isLessThan(differences.getFirst());
  }

  @Test
  @Tag("large")
  void miniLmHasThreeCauses() throws IOException {
    assertThat(run("minilm.ipynb").toString())
        .contains("weight-granularity", "mask-constant", "clipping", "Repaired: ");
  }

  /** It takes over half an hour, so it runs only with {@code -Dgallery.llm=true}. */
  @Test
  @Tag("large")
  @EnabledIfSystemProperty(named = "gallery.llm", matches = "true")
  void smolLm2IsRepaired() throws IOException {
    assertThat(run("smollm2.ipynb").toString())
        .contains("They part after", "weight-granularity", "Repaired: ", "blocks(16)");
  }

  @Test
  void oneCellDumpsTheLpaiRehearsal() throws IOException {
    List<List<JsonNode>> cells = run("lpai-rehearsal.ipynb");

    assertFrameAndPlot(cells.getFirst(), 20, "LPAI rehearsal");
    assertThat(html(cells.getFirst().getFirst()))
        .contains("device shape", "npu0-aten_convolution_default@0.npy");
    assertThat(Npy.read(folder.resolve("results/lpai/npu0-aten_convolution_default@0.npy")).shape())
        .containsExactly(1L, 25L, 10L, 16L);
    assertThat(cells.get(1).getLast().get(PLOTLY).at("/data/0/y"))
        .anyMatch(JsonNode::isNull)
        .noneMatch(JsonNode::isString);
    assertThat(cells.get(1).getLast().at("/text~1plain/0").asString())
        .isEqualTo("[Plot: Device against host]");
    List<JsonNode> wide = cells.get(2);
    assertThat(html(wide.getFirst())).contains("boundary-type");
    assertThat(html(wide.getLast())).contains("Repaired: ", "A16W8.unsignedCodes()");
    assertThat(wide.get(1).get(PLOTLY).toString()).contains("device beyond its limits");

    assertThat(cells.get(3).toString()).contains("unsupported-op", "gru");
    assertThat(cells.get(4).toString()).contains("weight bytes").doesNotContain("unsupported-op");
    assertThat(html(cells.get(5).getFirst())).contains("Repaired: ", "rewriteOps");
  }

  @Test
  @Tag("large")
  void resNet50IsRepairedAtEightBitsAndGetsASmallBundle() throws IOException {
    List<List<JsonNode>> cells = run("resnet50.ipynb");

    assertThat(html(cells.getFirst().getFirst()))
        .contains("127 of 127 dumped tensors matched")
        .doesNotContain("backend-op");
    assertThat(cells.get(3).toString()).contains("Repaired: ", "A8W8.equalize()");
    assertThat(Files.size(folder.resolve("results/resnet50.scope"))).isLessThan(2_000_000);
    String jar = folder.resolve("layerscope-*/lib/layerscope.jar").toString();
    Launch.of(folder, "package", ".").expect(0);
    assertThat(
            Launch.of(
                    folder,
                    Map.of(),
                    "",
                    List.of(
                        "bash",
                        "-c",
                        "tar xf *.tar.gz && env -i \"$LAYERSCOPE_ENV/bin/java\" -jar "
                            + jar
                            + " open results/resnet50.scope"))
                .expect(1))
        .contains("124 layers");
  }

  @Test
  void committedNotebooksHaveOutputsAndNoPathOfAnyMachine() throws IOException {
    List<Path> notebooks =
        Io.list(NOTEBOOKS).stream().filter(file -> file.toString().endsWith(".ipynb")).toList();

    assertThat(notebooks)
        .hasSize(8)
        .allSatisfy(
            notebook -> {
              assertThat(outputs(notebook)).noneMatch(List::isEmpty);
              assertThat(Files.readString(notebook))
                  .doesNotContainPattern("[\" (]/(home|root|tmp|work)/");
            });
  }
}
