package dev.layerscope.view.chart;

import com.google.common.base.Strings;
import com.google.common.collect.Lists;
import dev.layerscope.text.Numbers;
import java.util.List;
import java.util.OptionalDouble;

/** A plot in a few lines of text. */
public final class Sparklines {
  private static final String BARS = "▁▂▃▄▅▆▇█";
  private static final int WIDTH = 64;

  private Sparklines() {}

  /** Where several layers share a character, it shows the lowest. All series share one scale. */
  public static String of(String title, List<Series> series) {
    var range = series.stream().flatMapToDouble(Series::finite).summaryStatistics();
    int nameWidth = series.stream().mapToInt(one -> one.name().length()).max().orElse(0);
    var text = new StringBuilder(title);
    for (Series one : series) {
      text.append("\n").append(Strings.padEnd(one.name(), nameWidth + 2, ' '));
      for (List<Double> part :
          Lists.partition(one.values(), Math.max(1, Math.ceilDiv(one.values().size(), WIDTH)))) {
        OptionalDouble lowest = Series.lowest(part);
        double share = (lowest.orElse(0) - range.getMin()) / (range.getMax() - range.getMin());
        int bar = Math.clamp(Math.round(share * (BARS.length() - 1)), 0, BARS.length() - 1);
        text.append(lowest.isEmpty() ? ' ' : BARS.charAt(bar));
      }
      var own = one.finite().summaryStatistics();
      if (own.getCount() > 0) {
        text.append("  " + Numbers.brief(own.getMin()) + " to " + Numbers.brief(own.getMax()));
      }
    }
    return text.toString();
  }
}
