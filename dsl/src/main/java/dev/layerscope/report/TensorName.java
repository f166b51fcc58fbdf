package dev.layerscope.report;

import dev.layerscope.api.Include;
import dev.layerscope.api.Side;
import java.util.regex.Pattern;

/**
 * Where a tensor stands within one report of a bundle. Layers go by position, since names are
 * users' text.
 */
public record TensorName(String path) {
  public static final Pattern FORM =
      Pattern.compile("(tensors/\\d+/\\d+|weights/\\d+-\\d+)-\\w+\\.npy");

  public static TensorName values(int layer, int sample, Side side) {
    return new TensorName("tensors/" + sample + "/" + layer + "-" + side.letter() + ".npy");
  }

  public static TensorName codes(int layer, int sample) {
    return new TensorName("tensors/" + sample + "/" + layer + "-codes.npy");
  }

  public static TensorName constant(int layer, int index, Side side) {
    return new TensorName("weights/" + layer + "-" + index + "-" + side.letter() + ".npy");
  }

  public Include kind() {
    return path.startsWith("weights/") ? Include.WEIGHTS : Include.TENSORS;
  }
}
