package dev.layerscope.executorch;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import dev.layerscope.tensor.DType;
import dev.layerscope.tensor.Encoding;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * One of a compiled program's dumped tensors, with its size. The scale is 0 if it is not quantized.
 */
@JsonIgnoreProperties({"type", "shape"})
public record CompiledEncoding(
    int instruction, String name, double scale, long zeroPoint, long bytes) {
  private static final Set<DType> UNSIGNED = Set.of(DType.UINT8, DType.UINT16);
  private static final Set<DType> SIGNED = Set.of(DType.INT8, DType.INT16, DType.INT32);

  /** The encoding of a dumped tensor that holds codes, with the full range of its type. */
  public static Optional<Encoding> of(List<CompiledEncoding> all, Dump.Entry entry) {
    DType dtype = entry.tensor().type().dtype();
    if (!UNSIGNED.contains(dtype) && !SIGNED.contains(dtype)) {
      return Optional.empty();
    }
    long count = 1L << (dtype.bytes() * Byte.SIZE);
    long min = SIGNED.contains(dtype) ? -count / 2 : 0;
    return all.stream()
        .filter(one -> one.describes(entry) && one.scale() > 0 && Double.isFinite(one.scale()))
        .findAny()
        .map(one -> new Encoding(one.scale(), one.zeroPoint(), min, min + count - 1));
  }

  public boolean describes(Dump.Entry entry) {
    return instruction == entry.instruction() && name.equals(entry.name());
  }
}
