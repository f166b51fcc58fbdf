package dev.layerscope.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Splitter;
import dev.layerscope.io.Io;
import dev.layerscope.io.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import org.apache.commons.io.file.PathUtils;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Where the command line writes, and what it refuses to. No test here starts Python. */
class OutputsTest {
  private static final Path SAVED = Path.of("../dsl/src/test/saved");
  private static final List<String> FILES =
      List.of("net.py", "score.py", "x.npy", "x.bin", "n.ipynb");

  @TempDir Path folder;

  @BeforeEach
  void writeFiles() throws IOException {
    for (String name : FILES) {
      Files.writeString(folder.resolve(name), "kept");
    }
    Files.writeString(folder.resolve("list.txt"), "x.bin");
    Files.copy(SAVED.resolve("bundle-1.scope"), folder.resolve("b.scope"));
    PathUtils.copyDirectory(
        SAVED.resolve("format-1"), Files.createDirectory(folder.resolve("saved")));
    Files.createSymbolicLink(folder.resolve("link"), Path.of("r"));
  }

  /** {@code @} stands for the folder. */
  private Launch run(String arguments) {
    return Launch.inProcess(
        Splitter.on(' ')
            .splitToStream(arguments)
            .map(word -> word.replace("@", folder + "/"))
            .toArray(String[]::new));
  }

  /** The launcher is {@code $0}. */
  private Launch inBash(String command) {
    return Launch.of(
        folder, Map.of(), "", List.of("bash", "-c", command, Launch.LAUNCHER.toString()));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          compare @net.py:build --csv @./net.py                           | input, the model file
          compare simple --input @x.npy --json @x.npy                     | input, the sample file
          compare simple --calibration @list.txt --html @x.bin            | input, the sample file
          compare simple --goal 1 --metric @score.py:f --json @score.py   | input, the metric file
          compare simple --recipe A8W8.annotatedBy("@score.py:f") --csv @score.py | input, the Python file
          compare @net.py:build --script @net.py                          | Layerscope did not write it
          compare @saved --json @saved/graph.json                         | input, the saved program's file
          compare @saved/plain.pte:forward --json @saved/plain.pte        | input, the program file
          compare @saved/plain.pte --csv @saved/input_list.txt            | input, the sample file
          open @b.scope --json @b.scope                                   | input, the bundle file
          open @b.scope --json @r --save @./b.scope                       | the bundle that this report is read from
          run @n.ipynb --output @net.py                                   | may be an input
          compare simple --json @r --csv @./r                             | they are the same
          compare simple --json @r --html @link                           | they are the same
          compare simple --json - --csv /dev/stdout                       | they are the same
          compare simple --json @r --reproduce @r                         | they are the same
          compare simple --script @r.py --json @r.model.pt2               | they are the same
          compare simple --json @r --csv @r/r.csv                         | one is inside the other
          compare simple --save @r --json @r/r.json                       | one is inside the other
          compare simple --json @r/                                       | that is a folder's name
          compare simple --json @x.bin/r                                  | x.bin is not a folder
          compare simple --save -                                         | --save writes a folder
          compare simple --host-only --reproduce @r                       | no --reproduce
          """)
  void aClashIsRefusedBeforeAnyWork(String arguments, String message) throws IOException {
    List<Path> before = Io.list(folder);

    Launch launch = run(arguments);

    assertThat(launch.expect(2)).isEmpty();
    assertThat(launch.err()).contains(message).hasLineCount(1);
    assertThat(Io.list(folder)).isEqualTo(before);
    assertThat(FILES).allSatisfy(name -> assertThat(folder.resolve(name)).hasContent("kept"));
    assertThat(folder.resolve("b.scope")).hasSameBinaryContentAs(SAVED.resolve("bundle-1.scope"));
  }

  @ParameterizedTest
  @CsvSource({"--json", "--csv", "--html"})
  void standardOutputHasWhatTheFileWouldAndNoSummary(String option) throws IOException {
    String summary = run("open @b.scope " + option + " @r").expect(1);

    Launch launch = run("open @b.scope " + option + " -");

    assertThat(launch.expect(1)).isNotEmpty().isEqualTo(Files.readString(folder.resolve("r")));
    assertThat(launch.err()).isEqualTo(summary).contains("Repaired: ");
  }

  @Test
  @Tag("slow")
  void streamsAreAddedTo() throws IOException {
    inBash(
            """
            echo first | tee out >other
            "$0" open b.scope --json /dev/stdout --csv /dev/fd/3 --html /dev/null >>out 3>>other
            """)
        .expect(1);

    String out = Files.readString(folder.resolve("out"));
    assertThat(out).startsWith("first\n{");
    assertThat(Json.MAPPER.readTree(out.substring("first\n".length())).has("repaired")).isTrue();
    assertThat(folder.resolve("other")).content().startsWith("first\nlayer,");
  }

  @Test
  @Tag("slow")
  void aStreamThatCannotBeWrittenIsAFailure() {
    Launch launch =
        inBash(
            "\"$0\" open b.scope --json /dev/stdin <x.bin; \"$0\" open b.scope --csv - >/dev/full");

    launch.expect(2);
    assertThat(launch.err()).contains("not open for writing", "its disk is full");
    assertThat(folder.resolve("x.bin")).hasContent("kept");
  }

  @Test
  @Tag("slow")
  void aReadOnlyFolderIsRefusedEvenIfTheFileInItIsWritable() throws IOException {
    Path locked = Files.createDirectory(folder.resolve("locked"));
    Path file = Files.writeString(locked.resolve("r.json"), "kept");
    Files.setPosixFilePermissions(locked, PosixFilePermissions.fromString("r-xr-xr-x"));
    // Permissions hold for root only once it has given up this capability.
    String user =
        Files.isWritable(locked)
            ? "setpriv --bounding-set=-dac_override --inh-caps=-dac_override "
            : "";

    Launch launch = inBash(user + "\"$0\" open b.scope --json locked/r.json");

    assertThat(launch.expect(2)).isEmpty();
    assertThat(launch.err()).contains(locked + " is not writable");
    assertThat(file).hasContent("kept");
  }
}
