package dev.layerscope;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.HashMultiset;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.executorch.DumpFiles;
import dev.layerscope.io.Io;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Every format that is read, cut short and corrupted: a clear error, or a right answer. */
@Tag("slow")
class DamageTest {
  private static final String[] ALL = {"pte", "record", "dump", "buffer"};

  @TempDir Path folder;

  @ParameterizedTest
  @ValueSource(strings = {"topk,8a8w,htp", "cube,16a8w,htp"})
  void javaReadsDamagedFilesUnderASmallHeap(String name) throws Exception {
    Upstream.copy(name, folder, ALL);
    // The unused end of the buffer would take all the damage.
    Damage.replace(
        folder.resolve("buffer"),
        Arrays.copyOf(
            Files.readAllBytes(folder.resolve("buffer")),
            (int) DumpFiles.find(folder).dump().usedBytes()));
    var command =
        new ArrayList<>(
            List.of(
                Path.of(System.getProperty("java.home"), "bin/java").toString(),
                "-Xmx48m",
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-cp",
                System.getProperty("java.class.path"),
                Damage.class.getName(),
                folder.toString(),
                System.getProperty("damage.rounds", "100"),
                "record",
                "inside"));
    Stream.of(ALL).forEach(file -> command.addAll(List.of(file, "truncate", file, "corrupt")));

    Process java = new ProcessBuilder(command).redirectErrorStream(true).start();
    String output = new String(java.getInputStream().readAllBytes(), UTF_8);

    assertThat(java.waitFor()).as(output).isZero();
    assertThat(output.lines().filter(line -> line.matches("\\w+ \\w+ [1-9]\\d*")))
        .as(output)
        .hasSize(9);
  }

  /**
   * With the other files to hold it against, a damaged dump never passes for a healthy one with
   * other figures.
   */
  @Test
  void aCorruptEtDumpIsNeverComparedWrongly() throws IOException {
    Path file = Upstream.copy("topk,8a8w,htp", folder, ALL).resolve("dump");
    byte[] whole = Files.readAllBytes(file);
    List<Layer> right = Upstream.open(folder).results().layers();
    var outcomes = HashMultiset.<String>create();
    for (int seed = 0; seed < Integer.getInteger("damage.rounds", 200) / 4; seed++) {
      Damage.replace(file, Damage.corrupt(whole, new Random(seed * 7919L)));
      try {
        Report report = Upstream.open(folder);
        if (report.findings().isEmpty()) {
          assertThat(report.results().layers().equals(right))
              .as("seed %s gave %s", seed, report)
              .isTrue();
        }
        outcomes.add("opened");
      } catch (LayerscopeException e) {
        outcomes.add("refused");
      }
    }
    assertThat(outcomes.elementSet()).containsOnly("opened", "refused");
  }

  @Test
  void aDamagedSavedProgramIsRefusedOrGivesItsOutputs() throws IOException {
    Path saved = SavedProgramTest.copyOfFormatOne(folder);
    Supplier<double[]> outputs =
        () ->
            Program.read(() -> Tools.SHARED, saved.toString())
                .run(Layerscope.emulator())
                .outputs()
                .getFirst()
                .getFirst()
                .toArray();
    double[] right = outputs.get();
    var refused = new HashSet<Path>();
    for (Path file : Io.list(saved)) {
      byte[] whole = Files.readAllBytes(file);
      for (int seed = 0; seed < 40; seed++) {
        var random = new Random(seed * 7919L);
        Damage.replace(
            file, seed % 4 == 0 ? Damage.truncate(whole, random) : Damage.corrupt(whole, random));
        try {
          assertThat(outputs.get()).as(file + ", seed " + seed).isEqualTo(right);
        } catch (LayerscopeException e) {
          refused.add(file);
        }
      }
      Damage.replace(file, whole);
    }
    assertThat(refused)
        .containsAll(
            Io.list(saved).stream()
                .filter(file -> !file.endsWith("calibration_list.txt"))
                .toList());
  }
}
