package dev.layerscope.report;

import dev.layerscope.api.Deviation;
import dev.layerscope.api.Deviations;
import dev.layerscope.api.Side;
import java.util.List;
import java.util.Optional;

/** Two sides that are compared. */
public enum Pair {
  QUANTIZED(Side.FLOAT, Side.QUANTIZED),
  QUANTIZED_TO_DEVICE(Side.QUANTIZED, Side.DEVICE),
  DEVICE(Side.FLOAT, Side.DEVICE);

  private final Side from;
  private final Side to;

  Pair(Side from, Side to) {
    this.from = from;
    this.to = to;
  }

  /** The pairs that a report has. */
  public static List<Pair> in(Document document) {
    return document.hasDevice() ? List.of(values()) : List.of(QUANTIZED);
  }

  public String name(Document document) {
    return document.pair(from, to);
  }

  public String meaning() {
    return switch (this) {
      case QUANTIZED -> "the recipe on the host";
      case QUANTIZED_TO_DEVICE -> "device against host";
      case DEVICE -> "what users get";
    };
  }

  /** The pair that {@link Deviations#overall} is, wherever a layer has it. */
  public static Pair overall(Document document) {
    return document.hasDevice() ? DEVICE : QUANTIZED;
  }

  public Optional<Deviation> of(Deviations deviations) {
    return switch (this) {
      case QUANTIZED -> deviations.quantized();
      case QUANTIZED_TO_DEVICE -> deviations.quantizedToDevice();
      case DEVICE -> deviations.device();
    };
  }
}
