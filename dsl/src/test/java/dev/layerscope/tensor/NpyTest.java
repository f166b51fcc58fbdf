package dev.layerscope.tensor;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.base.Splitter;
import dev.layerscope.io.Io;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class NpyTest {
  @TempDir Path folder;

  private Path file(String header, String hexData) throws IOException {
    var bytes = new ByteArrayOutputStream();
    bytes.write(HexFormat.of().parseHex("934e554d50590100"));
    bytes.write(new byte[] {(byte) header.length(), 0});
    bytes.write(header.getBytes(UTF_8));
    bytes.write(HexFormat.of().parseHex(hexData));
    return Files.write(folder.resolve("x.npy"), bytes.toByteArray());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      textBlock =
          """
      |u1; False; (2, 3); 0102030405ff;             1 2 3 4 5 255
      |i1; True;  (2, 3); 0104020503ff;             1 2 3 4 5 -1
      |u1; True;  (2, 2, 2); 0105030702060408;      1 2 3 4 5 6 7 8
      >u2; False; (2,);   0001ffff;                 1 65535
      <f2; False; (2L,);  003c00c1;                 1 -2.5
      >f8; False; ();     4004000000000000;         2.5
      >i2; True;  (2, 2); 000100030002fffc;         1 2 3 -4
      |b1; False; (2,);   0100;                     1 0
      """)
  void readsEitherOrder(String type, String fortran, String shape, String data, String values)
      throws IOException {
    Tensor tensor =
        Npy.read(
            file(
                "{'descr': '%s', 'fortran_order': %s, 'shape': %s, }"
                    .formatted(type, fortran, shape),
                data));

    assertThat(tensor.toArray())
        .isEqualTo(
            Splitter.on(' ').splitToStream(values).mapToDouble(Double::parseDouble).toArray());
  }

  @Test
  void whatIsSavedReadsBack() {
    var random = new Random(1);
    for (DType dtype : DType.values()) {
      for (List<Long> shape :
          List.<List<Long>>of(List.of(), List.of(0L, 3L), List.of(7L), List.of(2L, 3L, 5L))) {
        byte[] bytes = new byte[(int) Tensor.sizeOf(shape) * dtype.bytes()];
        random.nextBytes(bytes);
        Tensor tensor = Tensor.wrap(MemorySegment.ofArray(bytes), dtype, shape);

        Tensor read = Npy.read(tensor.save(folder.resolve("new folder/x.npy").toString()));

        assertThat(read.shape()).isEqualTo(shape);
        assertThat(read.toArray()).as("%s%s", dtype, shape).isEqualTo(tensor.toArray());
      }
    }
  }

  @Test
  void savingSweepsWhatAKilledProcessLeftButNotWhatALiveOneWrites() throws IOException {
    Path dead = Files.createFile(folder.resolve(".layerscope-9999999999-a.partial"));
    Path live =
        Files.createFile(
            folder.resolve(".layerscope-" + ProcessHandle.current().pid() + "-a.partial"));
    for (Path partial : List.of(dead, live)) {
      Files.setLastModifiedTime(partial, FileTime.fromMillis(0));
    }

    Path saved = Tensor.of(new float[] {1}).save(folder.resolve("x.npy").toString());

    assertThat(Io.list(folder)).containsExactlyInAnyOrder(saved, live);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      quoteCharacter = '"',
      textBlock =
          """
      {'descr': '|O', 'fortran_order': False, 'shape': (1,), };                     its type is '|O'
      {'descr': [('a', '<f4')], 'fortran_order': False, 'shape': (1,), };           not plain numbers
      {'descr': '<f4', 'fortran_order': False, 'shape': (9,), };                    takes 36 bytes, but the file holds 4
      {'descr': '<f4', 'fortran_order': False, 'shape': (9999999999, 9999999999)};  its header is damaged
      {'descr': '<f4'};                                                             its header is damaged
      """)
  void refusesWithTheCause(String header, String message) throws IOException {
    Path file = file(header, "00000000");

    assertThatThrownBy(() -> Npy.read(file))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContainingAll("x.npy", message);
  }

  @Test
  void aDamagedArchiveGivesTheRightValuesOrAClearError() throws IOException {
    Tensor tensor = Tensor.of(new Random(2).doubles(60).toArray(), 6, 10);
    var whole = new ByteArrayOutputStream();
    try (var zip = new ZipOutputStream(whole)) {
      zip.putNextEntry(new ZipEntry("x.npy"));
      zip.write(Files.readAllBytes(tensor.save(folder.resolve("x.npy").toString())));
    }
    Path file = folder.resolve("x.npz");
    var random = new Random(3);
    int refused = 0;
    for (int round = 0; round < 500; round++) {
      byte[] bytes =
          Arrays.copyOf(
              whole.toByteArray(),
              round % 5 == 0 ? 1 + random.nextInt(whole.size()) : whole.size());
      bytes[random.nextInt(bytes.length)] = (byte) random.nextInt();
      Files.write(file, bytes);
      try {
        assertThat(Npy.readArchive(file).values())
            .allSatisfy(read -> assertThat(read.toArray()).isEqualTo(tensor.toArray()));
      } catch (IllegalArgumentException | UncheckedIOException e) {
        assertThat(e).as("round %s", round).hasMessageContaining("x.npz");
        refused++;
      }
    }
    assertThat(refused).isBetween(250, 499);
  }

  @Test
  void aTensorOwnsItsValuesAndChecksItsShape() {
    float[] values = {1, 2.5f};
    Tensor tensor = Tensor.of(values);
    values[0] = 9;

    assertThat(tensor).hasToString("float32[2] {1.000, 2.500}");
    assertThatThrownBy(() -> Tensor.of(values, 3))
        .hasMessageContaining("holds 3 values, but 2 were given");
  }
}
