package dev.layerscope.executorch;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.ImmutableBiMap;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.tensor.DType;
import java.util.Optional;

/** ExecuTorch's numbers for element types. */
public final class ScalarTypes {
  private static final ImmutableBiMap<DType, Integer> NUMBERS =
      ImmutableBiMap.<DType, Integer>builder()
          .put(DType.UINT8, 0)
          .put(DType.INT8, 1)
          .put(DType.INT16, 2)
          .put(DType.INT32, 3)
          .put(DType.INT64, 4)
          .put(DType.FLOAT16, 5)
          .put(DType.FLOAT32, 6)
          .put(DType.FLOAT64, 7)
          .put(DType.BOOL, 11)
          .put(DType.BFLOAT16, 15)
          .put(DType.UINT16, 27)
          .put(DType.UINT32, 28)
          .buildOrThrow();
  private static final int BITS16 = 22;

  private ScalarTypes() {}

  public static int number(DType dtype) {
    return requireNonNull(NUMBERS.get(dtype));
  }

  static Optional<DType> find(int number) {
    return Optional.ofNullable(number == BITS16 ? DType.UINT16 : NUMBERS.inverse().get(number));
  }

  static DType dtype(int number) {
    return find(number)
        .orElseThrow(
            () ->
                new LayerscopeException(
                    "The program gave a tensor of ExecuTorch's scalar type %s, which Layerscope cannot read."
                        .formatted(number)));
  }
}
