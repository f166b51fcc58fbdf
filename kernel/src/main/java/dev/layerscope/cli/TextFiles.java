package dev.layerscope.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.io.Io;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.Set;

/** Reads text as editors save it. */
final class TextFiles {
  private TextFiles() {}

  /**
   * UTF-8, or UTF-16 with a byte order mark. Other encodings cannot be told apart, so they are
   * refused.
   */
  static String read(Path file) {
    byte[] bytes = Io.get("read " + file, () -> Files.readAllBytes(file));
    boolean wide =
        bytes.length > 1 && Set.of("fffe", "feff").contains(HexFormat.of().formatHex(bytes, 0, 2));
    try {
      String text =
          (wide ? StandardCharsets.UTF_16 : UTF_8)
              .newDecoder()
              .decode(ByteBuffer.wrap(bytes))
              .toString();
      return text.replaceFirst("^\uFEFF", "");
    } catch (CharacterCodingException e) {
      throw new LayerscopeException(
          "Cannot read " + file + ": it is not UTF-8. Save it again with that encoding.", e);
    }
  }
}
