package dev.layerscope.analysis;

import dev.layerscope.api.Include;
import dev.layerscope.api.Layer;
import dev.layerscope.api.Side;
import dev.layerscope.compare.LayerHistograms;
import dev.layerscope.report.TensorName;
import dev.layerscope.tensor.Tensor;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;

/** Gives a report what its document lacks: from a run that can be repeated, a dump or a bundle. */
public interface ReportSource {
  /** The analysis behind the report. It fails, and says why, if the report has none. */
  Analysis analysis();

  /** As {@link #analysis}; but of all the text, where the layers are those of an excerpt. */
  default Analysis whole() {
    return analysis();
  }

  Tensor values(Layer layer, int sample, Side side);

  Tensor codes(Layer layer, int sample);

  List<Tensor> constants(Layer layer, Side side);

  /** The histograms of each layer; or none, if nothing was compared. */
  List<LayerHistograms> histograms(int sample);

  /** Gives {@code sink} every layer's tensors in these samples and its constants, if wanted. */
  void export(Set<Integer> samples, Set<Include> wanted, BiConsumer<TensorName, Tensor> sink);

  /** The repair that was saved with the report. */
  default Optional<RepairData> savedRepair() {
    return Optional.empty();
  }
}
