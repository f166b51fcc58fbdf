package dev.layerscope.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("slow")
class ManySamplesTest {
  private static final String SCRIPT =
      """
      var run = model("%1$s:picture_classifier").export().quantize(A8W8).lower(htp(SM8850))
          .run(emulator(), samples("%1$s:pictures").first(COUNT));
      onProgress(progress -> System.out.println(progress.stage() + " " + progress.done()));
      run.evaluate().table().write().csv("samples.csv");
      """
          .formatted(Launch.LAUNCHER.resolveSibling("dsl/src/test/python/labelled.py"));

  /** The heap, which also bounds Java's other memory for tensors, is a fifth of the samples. */
  private static Started start(Path folder, int count) throws IOException {
    Files.writeString(folder.resolve("many.jsh"), SCRIPT.replace("COUNT", "" + count));
    Map<String, String> variables =
        Map.of(
            "LAYERSCOPE_CACHE",
            folder.resolve("cache").toString(),
            "LAYERSCOPE_JAVA_OPTIONS",
            "-Xmx100m");
    return Started.in(folder, variables, "run", "many.jsh");
  }

  @Test
  void tenThousandSamplesStreamThroughASmallHeapAndResumeAfterAKill(
      @TempDir Path killed, @TempDir Path whole) throws IOException {
    int done;
    try (Started first = start(killed, 10_000)) {
      done = Integer.parseInt(first.await("evaluate ([1-9]\\d{3})\n"));
    }
    assertThat(killed.resolve("samples.csv")).doesNotExist();

    try (Started resumed = start(killed, 10_000);
        Started unbroken = start(whole, 3000)) {
      assertThat(Integer.parseInt(resumed.await("evaluate (\\d+)\n"))).isGreaterThanOrEqualTo(done);
      resumed.finish();
      unbroken.finish();
    }

    assertThat(Files.readAllLines(killed.resolve("samples.csv")))
        .hasSize(10_001)
        .startsWith(Files.readAllLines(whole.resolve("samples.csv")).toArray(String[]::new));
  }
}
