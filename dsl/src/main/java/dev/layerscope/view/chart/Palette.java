package dev.layerscope.view.chart;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.ImmutableSortedMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * Colours that colour-blind readers can tell apart, and that show on a light page and a dark one.
 */
public final class Palette {
  // These follow Okabe and Ito's palette.
  public static final String BLUE = "#1D87C9";
  public static final String ORANGE = "#E69F00";
  public static final String GREEN = "#009E73";
  public static final String PINK = "#CC79A7";
  public static final String SKY = "#56B4E9";
  public static final String ALARM = "#D55E00";

  /** Orange for a wide line, under a thin one that mostly follows it. */
  public static final String UNDERLAY = "rgba(230,159,0,0.55)";

  /** As far from white as from black. */
  public static final String INK = "#7A7A7A";

  static final String GRID = "rgba(128,128,128,0.2)";
  static final String BAND = "rgba(128,128,128,0.12)";

  /** The colours of SQNR, from red through yellow to blue. */
  public static final ImmutableSortedMap<Integer, String> RAMP =
      ImmutableSortedMap.of(
          0, "#B2182B", 10, "#EF6548", 20, "#FDBB6F", 30, "#FBF0C4", 40, "#C3E0EE", 60, "#74ADD1");

  private static final List<String> SERIES = List.of(BLUE, ORANGE, GREEN, PINK, SKY);

  private static final List<String> CAUSES = List.of(ALARM, ORANGE, PINK, BLUE, GREEN, SKY);

  private static final List<String> GREYS = List.of("#5F6B76", "#B4BCC4", "#88949F", "#D2CDC4");

  private Palette() {}

  /** The colour of the {@code index}th cause among a report's findings. */
  public static String cause(int index) {
    return CAUSES.get(index % CAUSES.size());
  }

  public static String grey(int index) {
    return GREYS.get(index % GREYS.size());
  }

  public static String series(int index) {
    return SERIES.get(index % SERIES.size());
  }

  public static String ramp(double decibels) {
    double within = Math.clamp(decibels, RAMP.firstKey(), RAMP.lastKey());
    Map.Entry<Integer, String> low = requireNonNull(RAMP.floorEntry((int) within));
    Map.Entry<Integer, String> high =
        Objects.requireNonNullElse(RAMP.higherEntry(low.getKey()), low);
    double share = (within - low.getKey()) / Math.max(1, high.getKey() - low.getKey());
    byte[] from = HexFormat.of().parseHex(low.getValue().substring(1));
    byte[] to = HexFormat.of().parseHex(high.getValue().substring(1));
    var mixed = new byte[from.length];
    for (int i = 0; i < mixed.length; i++) {
      double blend = (1 - share) * Byte.toUnsignedInt(from[i]) + share * Byte.toUnsignedInt(to[i]);
      mixed[i] = (byte) Math.round(blend);
    }
    return "#" + HexFormat.of().withUpperCase().formatHex(mixed);
  }
}
