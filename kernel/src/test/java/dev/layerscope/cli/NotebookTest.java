package dev.layerscope.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import dev.layerscope.io.Json;
import dev.layerscope.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.node.ObjectNode;

/** Running, interrupting and rerunning notebooks in the real IJava kernel. */
@Tag("slow")
class NotebookTest {
  @TempDir Path folder;

  @Test
  void aRerunSaysWhichInputDiffersAndOtherwiseNothing() throws IOException {
    Files.writeString(
        folder.resolve("net.py"),
        "import torch\ndef build(): return torch.nn.Linear(4, 4), [torch.randn(8, 4)]\n");
    writeNotebook(
        "example(\"topk\").export().quantize(A8W8).compare(htp(SM8850));",
        "model(\"net.py:build\").export().quantize(A8W8).compare(htp(SM8850), samples(\"x.npy\"));");
    Tensor.of(new Random(1).doubles(32).toArray(), 8, 4).save(folder.resolve("x.npy").toString());
    Launch.of(folder, "run", "n.ipynb", "--output", "n.ipynb").expect(0);
    Tensor.of(new Random(2).doubles(32).toArray(), 8, 4).save(folder.resolve("x.npy").toString());

    assertThat(Launch.of(folder, "run", "n.ipynb").err())
        .containsOnlyOnce("gives other numbers than when this notebook was saved")
        .containsPattern("net.py:build.* What differs: samples \\(\\w+, then \\w+\\)\\.");
  }

  private void writeNotebook(String... cells) {
    List<ObjectNode> json =
        Lists.transform(
            List.of(cells),
            code ->
                Json.object(
                    "cell_type",
                    "code",
                    "source",
                    code,
                    "metadata",
                    Map.of(),
                    "outputs",
                    List.of(),
                    "execution_count",
                    null));
    Json.write(
        folder.resolve("n.ipynb"),
        Json.object("nbformat", 4, "nbformat_minor", 4, "metadata", Map.of(), "cells", json));
  }

  @Test
  void resultsThatNoCellCanNameAreLetGo() {
    writeNotebook(
        "var seen = new ArrayList<java.lang.ref.Reference<Object>>();",
        "<T> T watch(T value) { seen.add(new java.lang.ref.WeakReference<>(value)); return value; }",
        "var kept = watch(example(\"topk\")); var again = watch(example(\"topk\"));",
        "var again = watch(example(\"simple\"));",
        "watch(List.of(example(\"topk\")))",
        "6 * 7",
        "System.gc(); System.out.println(seen.stream().map(one -> one.get() != null).toList());",
        "kept + \" \" + again");

    assertThat(Launch.of(folder, "run", "n.ipynb").expect(0))
        .containsSubsequence("[true, false, true, false]", "topk", "simple");
  }

  @Test
  void aFailingCellStopsTheRunWithItsMessage() {
    writeNotebook("1 + 1", "example(\"nothing\")", "\"not reached\"");

    Launch launch = Launch.of(folder, "run", "n.ipynb");

    assertThat(launch.expect(2)).isEqualTo("2\n\n");
    assertThat(launch.err())
        .containsOnlyOnce("There is no example 'nothing'")
        .doesNotContain("dev.layerscope.pipeline");
  }

  @Test
  void aFalseAssertFailsItsCell() {
    writeNotebook("assert false : 6 * 7;", "\"not reached\"");

    Launch launch = Launch.of(folder, "run", "n.ipynb");

    assertThat(launch.expect(2)).isEmpty();
    assertThat(launch.err()).contains("AssertionError: 42");
  }

  @Test
  void aNotebookOnStandardOutputLeavesItsTextToStandardError() {
    writeNotebook("6 * 7");

    Launch launch = Launch.of(folder, "run", "n.ipynb", "--output", "-");

    assertThat(Json.MAPPER.readTree(launch.expect(0)).at("/cells/0/outputs/0/data").toString())
        .contains("42");
    assertThat(launch.err()).contains("42");
  }

  @Test
  void anInterruptStopsACellAndTheNextOneWorks() {
    assertThat(Launch.python(folder, "interrupt_kernel.py").expect(0))
        .containsSubsequence(
            "first cell: error", "second cell: ok", "Nothing wrong", "workers alive: []");
  }

  @Test
  void silentAndEarlyRequestsGetWhatTheProtocolPromises() {
    assertThat(Launch.python(folder, "kernel_protocol.py").expect(0))
        .contains("keeps to the protocol");
  }

  @Test
  void theInstalledKernelRunsInAJupyterThatKnowsNothingOfUs() throws IOException {
    writeNotebook("htp(SM8850)");
    Launch.of(folder, "install-kernel", "--prefix", "own").expect(0);

    Launch.of(
            folder,
            Map.of(),
            "",
            List.of(
                "env",
                "-i",
                "PATH=/usr/bin:/bin",
                "HOME=" + folder,
                "JUPYTER_PATH=" + folder.resolve("own/share/jupyter"),
                System.getenv("LAYERSCOPE_ENV") + "/bin/jupyter-execute",
                "--kernel_name=layerscope",
                "--inplace",
                "n.ipynb"))
        .expect(0);

    assertThat(GalleryTest.outputs(folder.resolve("n.ipynb")).getFirst().getFirst().toString())
        .contains("htp(SM8850)");
    assertThat(folder.resolve("own/share/jupyter/labextensions/layerscope/static/remoteEntry.js"))
        .isNotEmptyFile();
  }
}
