package dev.layerscope.analysis;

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

  /** Each layer's histograms in the worst sample; or none, if nothing was compared. */
  public List<LayerHistograms> histograms() {
    return source.histograms(results().worstSample());
  }
}
