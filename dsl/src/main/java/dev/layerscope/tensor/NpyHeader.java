package dev.layerscope.tensor;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import com.google.common.base.Splitter;
import com.google.common.collect.ImmutableBiMap;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The text at the head of a {@code .npy} file, which says what its bytes mean. */
record NpyHeader(
    DType dtype, List<Long> shape, boolean bigEndian, boolean fortranOrder, int length) {
  private static final String MAGIC = "\u0093NUMPY";
  private static final int MAX_TEXT = 65_535;
  private static final int ALIGNMENT = 64;
  private static final ImmutableBiMap<String, DType> TYPES =
      ImmutableBiMap.ofEntries(
          Map.entry("b1", DType.BOOL),
          Map.entry("u1", DType.UINT8),
          Map.entry("i1", DType.INT8),
          Map.entry("u2", DType.UINT16),
          Map.entry("i2", DType.INT16),
          Map.entry("u4", DType.UINT32),
          Map.entry("i4", DType.INT32),
          Map.entry("i8", DType.INT64),
          Map.entry("f2", DType.FLOAT16),
          Map.entry("f4", DType.FLOAT32),
          Map.entry("f8", DType.FLOAT64));

  /** Reads a header and leaves {@code in} at the first value. */
  static NpyHeader read(InputStream in) throws IOException {
    byte[] lead = in.readNBytes(MAGIC.length() + 2);
    if (lead.length < MAGIC.length() + 2 || !latin(lead).startsWith(MAGIC)) {
      throw new IllegalArgumentException("it is not in NumPy's format; write it with numpy.save");
    }
    int width = lead[MAGIC.length()] == 1 ? 2 : 4;
    int textLength =
        ByteBuffer.wrap(Arrays.copyOf(in.readNBytes(width), 4))
            .order(ByteOrder.LITTLE_ENDIAN)
            .getInt();
    if (textLength < 0 || textLength > MAX_TEXT) {
      throw damaged();
    }
    String text = latin(in.readNBytes(textLength));
    if (text.length() < textLength) {
      throw damaged();
    }
    String type = field(text, "descr", "(['\"][^'\"]*['\"]|\\[)").replaceAll("['\"]", "");
    DType dtype = TYPES.get(type.replaceFirst("^[<>|=]", ""));
    if (dtype == null) {
      throw new IllegalArgumentException(
          "its type is '%s', not plain numbers; convert it first, as with array.astype('float32')"
              .formatted(type));
    }
    boolean fortranOrder = field(text, "fortran_order", "(True|False)").equals("True");
    try {
      List<Long> shape =
          Splitter.on(',')
              .trimResults()
              .omitEmptyStrings()
              .splitToStream(field(text, "shape", "\\(([0-9L, ]*)\\)").replace("L", ""))
              .map(Long::valueOf)
              .toList();
      int length = lead.length + width + textLength;
      var header = new NpyHeader(dtype, shape, type.startsWith(">"), fortranOrder, length);
      var _ = header.dataBytes(); // Throws if the size overflows.
      return header;
    } catch (NumberFormatException | ArithmeticException e) {
      throw damaged();
    }
  }

  /** The header of a little-endian tensor in row-major order. */
  static byte[] bytesFor(DType dtype, List<Long> shape) {
    String type = (dtype.bytes() == 1 ? "|" : "<") + requireNonNull(TYPES.inverse().get(dtype));
    String axes = shape.stream().map(length -> length + ", ").collect(joining());
    String text = "{'descr': '%s', 'fortran_order': False, 'shape': (%s), }".formatted(type, axes);
    text += " ".repeat(Math.floorMod(-(MAGIC.length() + 4 + text.length() + 1), ALIGNMENT)) + "\n";
    String lengths = "\1\0" + (char) (text.length() & 0xff) + (char) (text.length() >> 8);
    return (MAGIC + lengths + text).getBytes(StandardCharsets.ISO_8859_1);
  }

  long dataBytes() {
    return Math.multiplyExact(Tensor.sizeOf(shape), dtype.bytes());
  }

  private static String field(String text, String key, String value) {
    Matcher matcher = Pattern.compile("['\"]" + key + "['\"]\\s*:\\s*" + value).matcher(text);
    if (!matcher.find()) {
      throw damaged();
    }
    return matcher.group(1);
  }

  private static String latin(byte[] bytes) {
    return new String(bytes, StandardCharsets.ISO_8859_1);
  }

  private static IllegalArgumentException damaged() {
    return new IllegalArgumentException("its header is damaged; save it again");
  }
}
