package dev.layerscope.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** {@code ./layerscope pip}, with the real pip and wheels that the test makes. */
@Tag("slow")
class PipTest {
  private static final String NAME = "layerscope_test_package";

  @TempDir Path folder;

  private String wheel(String requirement) throws IOException {
    Path wheel = folder.resolve(NAME + "-1-py3-none-any.whl");
    Map<String, String> files =
        Map.of(
            NAME + ".py", "import torch\nnet = torch.nn.Tanh()\n",
            NAME + "-1.dist-info/METADATA",
                "Metadata-Version: 2.1\nName: %s\nVersion: 1\nRequires-Dist: %s\n"
                    .formatted(NAME, requirement),
            NAME + "-1.dist-info/WHEEL",
                "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            NAME + "-1.dist-info/RECORD", "");
    try (var zip = new ZipOutputStream(Files.newOutputStream(wheel))) {
      for (Map.Entry<String, String> file : files.entrySet()) {
        zip.putNextEntry(new ZipEntry(file.getKey()));
        zip.write(file.getValue().getBytes(UTF_8));
      }
    }
    return wheel.toString();
  }

  @Test
  void aModelImportsAnInstalledPackageUntilItIsUninstalled() throws IOException {
    Files.writeString(
        folder.resolve("net.py"),
        "import torch, %1$s\ndef build(): return %1$s.net, [torch.rand(2, 4)]\n".formatted(NAME));
    Launch.cold(folder, "pip", "install", "--no-index", wheel("numpy")).expect(0);
    try {
      assertThat(Launch.of(folder, "compare", "net.py:build", "--host-only").expect(0))
          .contains("aten_tanh_default");
    } finally {
      Launch.cold(folder, "pip", "uninstall", "--yes", NAME).expect(0);
    }

    Launch without = Launch.of(folder, "compare", "net.py:build", "--host-only");
    without.expect(2);
    assertThat(without.err()).contains("No module named", "./layerscope pip install");
  }

  @Test
  void aPackageThatNeedsAnotherVersionOfAPinnedOneIsRefused() throws IOException {
    Launch launch = Launch.cold(folder, "pip", "install", "--no-index", wheel("numpy<1"));

    launch.expect(2);
    assertThat(launch.out() + launch.err())
        .contains("(constraint) numpy==", "that Layerscope pins");
    assertThat(Launch.cold(folder, "pip", "list").expect(0)).contains("numpy").doesNotContain(NAME);
  }
}
