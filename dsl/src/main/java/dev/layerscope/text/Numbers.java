package dev.layerscope.text;

import java.math.BigDecimal;
import java.math.MathContext;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.stream.DoubleStream;

/** Numbers as people read them, the same in every locale. */
public final class Numbers {
  private Numbers() {}

  public static String decibels(double value) {
    return fixed(value, 1) + " dB";
  }

  public static String fixed(double value, int decimals) {
    return Double.isFinite(value)
        ? String.format(Locale.ROOT, "%." + decimals + "f", value)
        : exact(value);
  }

  /** A share from 0 to 1 as "12%", or as "0.4%" if it is small. */
  public static String percent(double share) {
    return fixed(100 * share, share >= 0.0005 && share < 0.0095 ? 1 : 0) + "%";
  }

  /** Four significant digits, and whole numbers in full. */
  public static String brief(double value) {
    if (!Double.isFinite(value)) {
      return exact(value);
    }
    double size = Math.abs(value);
    if (size >= 1e9 || (size != 0 && size < 1e-3)) {
      return String.format(Locale.ROOT, "%.2e", value);
    }
    return size >= 1000
        ? fixed(value, 0)
        : BigDecimal.valueOf(value).round(new MathContext(4)).stripTrailingZeros().toPlainString();
  }

  /** Every digit, or {@code inf}, {@code -inf} or {@code nan}. */
  public static String exact(double value) {
    if (Double.isInfinite(value)) {
      return value > 0 ? "inf" : "-inf";
    }
    return Double.isNaN(value) ? "nan" : Double.toString(value);
  }

  /** "0.3 MB", "1200 MB". */
  public static String megabytes(long bytes) {
    return fixed(bytes / 1e6, bytes < 1e7 ? 1 : 0) + " MB";
  }

  /** About {@code count} round numbers between two others, for an axis. */
  public static List<Double> ticks(double low, double high, double count) {
    double rough = (high - low) / Math.max(1, count);
    if (!(rough > 0) || Double.isInfinite(rough)) {
      return List.of();
    }
    double power = Math.pow(10, Math.floor(Math.log10(rough)));
    double factor = DoubleStream.of(1, 2, 5).filter(f -> f * power >= rough).findFirst().orElse(10);
    double spacing = power * factor;
    return DoubleStream.iterate(Math.ceil(low / spacing), index -> index + 1)
        .limit((long) count + 2)
        .map(index -> index * spacing + 0.0)
        .filter(tick -> tick <= high)
        .boxed()
        .toList();
  }

  /** "about 20 s left", rounded as coarsely as befits an estimate. */
  public static String left(Duration time) {
    long seconds = Math.ceilDiv(time.toMillis(), 1000);
    if (time.isNegative()) {
      return "longer than expected";
    }
    if (seconds >= 100) {
      return "about " + Math.round(seconds / 60.0) + " min left";
    }
    return "about "
        + (seconds < 20 ? Math.max(1, seconds) : 5 * Math.ceilDiv(seconds, 5))
        + " s left";
  }

  /** "1 layer", "2 layers". */
  public static String count(long count, String noun) {
    return count + " " + noun + (count == 1 ? "" : "s");
  }

  /** "a, b, c", or the first few and "and 4 more". */
  public static String some(List<String> names) {
    return names.size() <= 4
        ? String.join(", ", names)
        : String.join(", ", names.subList(0, 3)) + " and " + (names.size() - 3) + " more";
  }
}
