package dev.layerscope.executorch;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.layerscope.Layerscope;
import dev.layerscope.tensor.Npy;
import dev.layerscope.tensor.Tensor;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.function.LongFunction;
import java.util.zip.Deflater;
import java.util.zip.DeflaterOutputStream;
import java.util.zip.ZipEntry;
import org.apache.commons.compress.archivers.zip.ZipArchiveEntry;
import org.apache.commons.compress.archivers.zip.ZipArchiveOutputStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * What is only large works, and what is beyond the stated limits is refused before it is unpacked.
 */
class OversizeTest {
  @TempDir Path folder;

  private static byte[] header(String type, long values) {
    String text =
        "{'descr': '%s', 'fortran_order': False, 'shape': (%s,), }".formatted(type, values);
    return ("\u0093NUMPY\1\0" + (char) text.length() + "\0" + text)
        .getBytes(StandardCharsets.ISO_8859_1);
  }

  /**
   * A zip whose one entry starts with {@code start}, and says that it unpacks to {@code size}
   * bytes.
   */
  private Path bomb(String file, String name, byte[] start, long size) throws IOException {
    var packed = new ByteArrayOutputStream();
    try (var deflater = new Deflater(Deflater.BEST_SPEED, true);
        var out = new DeflaterOutputStream(packed, deflater)) {
      out.write(start);
    }
    try (var zip = new ZipArchiveOutputStream(folder.resolve(file))) {
      var entry = new ZipArchiveEntry(name);
      entry.setMethod(ZipEntry.DEFLATED);
      entry.setSize(size);
      entry.setCompressedSize(packed.size());
      entry.setCrc(0);
      zip.addRawArchiveEntry(entry, new ByteArrayInputStream(packed.toByteArray()));
    }
    return folder.resolve(file);
  }

  @Test
  void zipsThatExpandWithoutEndAreRefused() throws IOException {
    byte[] header = header("|u1", 1L << 40);
    Path arrays = bomb("x.npz", "x.npy", header, header.length + (1L << 40));
    Path bundle = bomb("x.scope", "manifest.json", new byte[] {'{'}, 1L << 40);

    assertThatThrownBy(() -> Npy.readArchive(arrays))
        .hasMessageContainingAll("x.npz", "unpacks to", "save it as .npy");
    assertThatThrownBy(() -> Layerscope.open(bundle.toString()))
        .hasMessageContainingAll("x.scope", "unpacks to", "the limit is");
    assertThatThrownBy(() -> new Archive(Region.of(bundle, "an ETRecord")).checked("manifest.json"))
        .hasMessageContaining("is compressed");
  }

  @Test
  void aPickleThatIsNestedTooDeeplyIsRefused() throws IOException {
    Path file = folder.resolve("deep.pt");
    try (var zip = new ZipArchiveOutputStream(file)) {
      zip.setMethod(ZipEntry.STORED);
      zip.putArchiveEntry(new ZipArchiveEntry("deep/data.pkl"));
      zip.write(
          ("]".repeat(100_000) + "a".repeat(99_999) + ".").getBytes(StandardCharsets.US_ASCII));
      zip.closeArchiveEntry();
    }

    assertThatThrownBy(() -> TorchSave.read(Region.of(file, "a file of torch.save")))
        .hasMessageContaining("nested more than 32 deep");
  }

  /**
   * The file has 2.2 GB but takes no room, since only its last two values are not 0. Both tensors
   * are parts of it, one value apart, so that its pages are read once.
   */
  @Test
  @Tag("slow")
  void tensorsOfOver2GbAreComparedToTheirEnd() throws IOException {
    long size = 550_000_000;
    long bytes = size * Float.BYTES;
    byte[] header = header("<f4", size + 1);
    try (var file = new RandomAccessFile(folder.resolve("large.npy").toFile(), "rw")) {
      file.write(header);
      file.seek(header.length + bytes - Float.BYTES);
      file.writeInt(Integer.reverseBytes(Float.floatToIntBits(3)));
      file.writeInt(Integer.reverseBytes(Float.floatToIntBits(7)));
    }
    Tensor whole = Npy.read(folder.resolve("large.npy"));
    LongFunction<Tensor> from =
        offset -> Tensor.wrap(whole.bytes().asSlice(offset, bytes), whole.dtype(), List.of(size));

    // The reference ends in 0 and 3, and the other in 3 and 7.
    assertThat(Layerscope.deviation(from.apply(0), from.apply(Float.BYTES)).sqnr())
        .isCloseTo(20 * Math.log10(3 / Math.hypot(3, 4)), within(1e-9));
  }
}
