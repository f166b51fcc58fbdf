package dev.layerscope.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.layerscope.Layerscope;
import dev.layerscope.io.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;

/** JupyterLab and the HTML report, in headless Chromium with no network. */
@Tag("slow")
@EnabledIfEnvironmentVariable(named = "LAYERSCOPE_TEST_BROWSER", matches = ".+")
class BrowserTest {
  private static final String MARKUP = "</script><img src=x onerror=alert(1)>";

  private static final Path QUICK_START =
      Launch.LAUNCHER.resolveSibling("notebooks/quick-start.ipynb");

  @TempDir Path folder;

  @Test
  void aNewcomerRunsTheQuickStartInterruptsALoweringAndGoesOn() throws IOException {
    Files.copy(QUICK_START, folder.resolve("quick-start.ipynb"));

    assertThat(Launch.python(folder, "use_lab.py").expect(0))
        .containsSubsequence(
            "1. mask-constant in attention (net.py:13), at aten_add_tensor",
            "legend:",
            "F-D, what users get",
            "recipe's own error",
            "misspelt: There is no layer or module 'atention'. The nearest are: attention,",
            "cancelled: True",
            "requests: []")
        .doesNotContain("at dev.layerscope");
  }

  @Test
  void thePageNeedsNoNetworkAndAModulesNameStaysText() throws IOException {
    Files.writeString(
        folder.resolve("net.py"),
        """
        import torch
        def build():
            model = torch.nn.Sequential()
            model.add_module("%s", torch.nn.Conv2d(2, 4, 3))
            model.add_module("=1+1", torch.nn.Tanh())
            model.add_module("$x$ & 'y'", torch.nn.Conv2d(4, 3, 1))
            return model, [torch.randn(1, 2, 8, 8)] * 2
        """
            .formatted(MARKUP));

    Launch.of(
            folder,
            "compare",
            "net.py:build",
            "--html",
            "r.html",
            "--csv",
            "r.csv",
            "--save",
            "r.scope",
            "--include",
            "tensors")
        .expect(0);

    assertThat(Launch.python(folder, "read_page.py", "r.html", MARKUP).expect(0))
        .contains("sorted: True", "images: 0", "problems: []");
    assertThat(Files.readString(folder.resolve("r.csv")))
        .contains(",'=1+1,")
        .doesNotContain(",=1+1");
    assertThat(Layerscope.open(folder.resolve("r.scope").toString()).layer(MARKUP).codes().shape())
        .containsExactly(1L, 6L, 6L, 4L);
  }

  @Test
  void aUserTypesModelsAndCallsIntoANewNotebook() {
    assertThat(Launch.python(folder, "type_in_lab.py").expect(0))
        .contains("passed: tablesaws_plots_show", "requests: []");
  }

  @Test
  void thePageCanBeReadInANarrowWindowAndUsedByKeyboard() throws IOException {
    JsonNode cell = Json.read(QUICK_START).at("/cells/1/source");
    Files.writeString(
        folder.resolve("net.py"), "# " + String.join("", Json.list(cell, JsonNode::asString)));
    Launch.of(folder, "compare", "net.py:build", "--repair", "--html", "r.html").expect(1);

    assertThat(Launch.python(folder, "use_page.py", "r.html").expect(0))
        .contains("passed: the_graph_takes_the_keyboard", "problems: []");
  }

  @Test
  void aPageWithManyFindingsAndOutputsShowsThemAllAndItsWideGraphCanBeRead() {
    Path model = Launch.LAUNCHER.resolveSibling("kernel/src/test/python/many_faults.py");
    Launch.of(folder, "compare", model + ":build", "--html", "r.html").expect(1);

    assertThat(Launch.python(folder, "read_findings.py", "r.html").expect(0))
        .containsPattern("findings: [6-9]")
        .contains("outputs: 8", "problems: []");
  }
}
