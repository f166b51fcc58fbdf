package dev.layerscope.samples;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.layerscope.graph.StoredTensor;
import dev.layerscope.graph.TensorType;
import dev.layerscope.tensor.DType;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class InputListTest {
  private static final TensorType BYTE = new TensorType(DType.UINT8, List.of(1L));
  private static final List<Input> INPUTS = List.of(new Input("x", BYTE), new Input("y", BYTE));

  @TempDir Path folder;

  private Path list() {
    return folder.resolve("mes données/data/input_list.txt");
  }

  /** Each file holds its own number, from 1. */
  @BeforeEach
  void writeFiles() throws IOException {
    Files.createDirectories(list().resolveSibling("day"));
    byte value = 0;
    for (String name : List.of("x.raw", "é.raw", "day/x.raw", "day/y.raw", "#5.raw")) {
      Files.write(list().resolveSibling(name), new byte[] {++value});
    }
    Files.write(list().resolveSibling("long.raw"), new byte[4]);
  }

  private static List<String> values(List<List<StoredTensor>> samples) {
    return samples.stream()
        .map(
            sample ->
                sample.stream().map(one -> "" + (int) one.read().get(0)).collect(joining(" ")))
        .toList();
  }

  private List<String> read(String text) throws IOException {
    return values(InputListReader.read(Files.writeString(list(), text), INPUTS));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "x.raw é.raw\nday/x.raw day/y.raw\n",
        "\uFEFFx.raw\té.raw\r\n\r\n  day/x.raw  day/y.raw \t\r\n\r\n",
        "y:=./é.raw x:=./x.raw\rx:=day/x.raw y:=day/y.raw",
        "#Softmax Relu\n%out:0\nx.raw é.raw # first\n  # x.raw x.raw\nday/x.raw day/y.raw",
        ".\\x.raw .\\é.raw\r\ny:=day\\y.raw x:=.\\day\\x.raw",
        "data/x.raw ./data/é.raw\ndata/day/x.raw data/day/y.raw",
        "/data/local/tmp/me/x.raw /data/local/tmp/me/é.raw\n/data/local/tmp/me/day/x.raw day/y.raw"
      })
  void aListAsPeopleSaveIt(String text) throws IOException {
    for (Charset charset : List.of(UTF_8, UTF_16)) {
      Files.writeString(list(), text, charset);

      assertThat(values(InputListReader.read(list(), INPUTS))).containsExactly("1 2", "3 4");
    }
  }

  @Test
  void aPathKeepsItsFolders() throws IOException {
    Path day = Files.createSymbolicLink(folder.resolve("link"), list().resolveSibling("day"));

    assertThat(read(day + "/y.raw " + day + "/x.raw")).containsExactly("4 3");
    assertThat(read("/data/local/tmp/me/day/x.raw /data/local/tmp/me/day/y.raw"))
        .containsExactly("3 4");
  }

  @Test
  void aFileIsNoCommentAndAnOnlyInputGoesByAnyName() throws IOException {
    Files.writeString(list(), "#5.raw\ninput:0:=é.raw");

    assertThat(values(InputListReader.read(list(), INPUTS.subList(0, 1))))
        .containsExactly("5", "2");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          night/x.raw é.raw                | night/x.raw does not exist. If you mean the x.raw beside the list
          /absent/night/x.raw é.raw        | /absent/night/x.raw does not exist
          /data/local/tmp/day/é.raw x.raw  | day/é.raw does not exist
          C:\\samples\\x.raw é.raw         | C:/samples/x.raw does not exist
          x.raw z.raw                      | z.raw does not exist. A relative path starts at the list's folder
          x.raw day                        | day is not a file
          x.raw long.raw                   | long.raw has 4 bytes, but the input 'y' is uint8[1], which takes 1.
          x.raw,é.raw                      | it names 1 file, but the model takes 2: x uint8[1], y uint8[1]
          y:=x.raw é.raw                   | Name all, or none
          x:=x.raw z:=é.raw                | it names the inputs x, z, but the model takes x uint8[1], y
          x:=x.raw x:=é.raw                | it names the inputs x, x, but
          """)
  void eachFaultHasItsOwnMessage(String line, String message) {
    assertThatThrownBy(() -> read("# Samples\nx.raw é.raw\n" + line))
        .hasMessageContainingAll("line 3 of " + list(), line, message);
  }

  @Test
  void anotherEncodingIsNamedAsTheCause() throws IOException {
    Files.writeString(list(), "x.raw é.raw", ISO_8859_1);

    assertThatThrownBy(() -> InputListReader.read(list(), INPUTS))
        .hasMessageContaining("not UTF-8");
  }

  @Test
  void theCandidatesForADumpMayHaveMovedAndEndAtAFault() throws IOException {
    Files.writeString(list(), "y:=/absent/é.raw x:=/absent/x.raw\nx.raw long.raw\nx.raw x.raw");

    assertThat(values(InputListReader.candidates(list(), INPUTS))).containsExactly("1 2");
  }

  @Test
  void whatIsBeyondTheLimitsIsRefusedUnread() throws IOException {
    try (var sparse = new RandomAccessFile(list().toFile(), "rw")) {
      sparse.setLength(1L << 33);
    }
    assertThatThrownBy(() -> InputListReader.read(list(), INPUTS))
        .hasMessageContaining("an input list may have");
  }
}
