package dev.layerscope.analysis;

import com.google.common.base.Joiner;
import dev.layerscope.api.Results;
import dev.layerscope.compare.LayerHistograms;
import dev.layerscope.report.Document;
import java.util.List;
import java.util.Map;

/** What a report consists of. {@code seconds} has the time of each stage. */
public record ReportData(Document document, Map<String, Double> seconds, ReportSource source) {
  public Results results() {
    return document.results();
  }

  /**
   * With a note that its samples were chosen from {@code all}, among which they have these
   * positions.
   */
  public ReportData ofWorst(List<Integer> positions, int all) {
    String note =
        "The samples are the worst %s of %s, so the figures are not those of the whole set. In order, they are its samples %s."
            .formatted(positions.size(), all, Joiner.on(", ").join(positions));
    return new ReportData(document.withNote(note), seconds, source);
  }

  /** Each layer's histograms in the worst sample; or none, if nothing was compared. */
  public List<LayerHistograms> histograms() {
    return source.histograms(results().worstSample());
  }
}
