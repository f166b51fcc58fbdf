package dev.layerscope;

import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.RanOn;
import dev.layerscope.api.Side;
import dev.layerscope.compare.Comparison;
import dev.layerscope.compare.DeviceTensor;
import dev.layerscope.compare.MatchedDump;
import dev.layerscope.compare.Settings;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Value;
import dev.layerscope.io.Job;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.toolchain.Lowered;
import dev.layerscope.toolchain.Torch;
import dev.layerscope.view.Document;
import dev.layerscope.view.Text;
import java.util.List;
import java.util.function.Function;

/** One layer of a report: its figures over all samples, and its tensors for one of them. */
public final class LayerView {
  private final Basis basis;
  private final Settings settings;
  private final Document document;
  private final Layer layer;
  private final int sample;

  LayerView(Basis basis, Settings settings, Document document, Layer layer, int sample) {
    this.basis = basis;
    this.settings = settings;
    this.document = document;
    this.layer = layer;
    this.sample = sample;
  }

  /** The layer's row, as plain data. */
  public Layer result() {
    return layer;
  }

  /** This layer with the tensors of another sample than the first. It is run again if need be. */
  public LayerView sample(long index) {
    return new LayerView(basis, settings, document, layer, basis.index(index));
  }

  /** The layer's values as a side has them, in PyTorch's order of axes. */
  public Tensor values(Side side) {
    Trial trial = having(side);
    return Workbench.withJob(
        job -> {
          Lowered lowered = trial.lower(job);
          Value value = value(lowered);
          DeviceTensor dumped = side == Side.DEVICE ? dumped(lowered, job) : null;
          return onHost(
              lowered,
              host ->
                  dumped == null
                      ? host.onHost(trial.samples().get(sample), side, value)
                      : host.onDevice(dumped, value));
        });
  }

  /** The tensor as the device wrote it: raw codes, in the device's order of axes. */
  public Tensor codes() {
    return basis instanceof Listing listing
        ? listing.codes(layer, sample)
        : Workbench.withJob(job -> dumped(basis.trial().lower(job), job).raw().read());
  }

  /** The constants that the layer reads, such as weight and bias: quantized on every side but F. */
  public List<Tensor> constants(Side side) {
    Trial trial = having(side);
    return Workbench.withJob(
        job -> {
          Lowered lowered = trial.lower(job);
          List<String> names =
              node(lowered).inputs().stream()
                  .filter(lowered.network().constants()::containsKey)
                  .toList();
          return onHost(
              lowered, host -> names.stream().map(name -> host.constant(name, side)).toList());
        });
  }

  private Trial having(Side side) {
    Trial trial = basis.trial();
    if (side == Side.FLOAT && !trial.origin().hasFloats()) {
      throw Recorded.noFloats();
    }
    return trial;
  }

  private <T> T onHost(Lowered lowered, Function<Comparison, T> work) {
    try (Torch torch = basis.trial().workbench().torch()) {
      return work.apply(new Comparison(torch, lowered.network(), settings));
    }
  }

  private DeviceTensor dumped(Lowered lowered, Job job) {
    Trial trial = basis.trial();
    if (trial.ranOn() == RanOn.HOST) {
      throw new LayerscopeException(
          "This report is of the host alone, and has no D. Use lower(target).run(emulator()).compare().");
    }
    MatchedDump dump = trial.dump(lowered, sample, job);
    String value = value(lowered).name();
    return dump.own(value)
        .orElseThrow(
            () ->
                new LayerscopeException(
                    "The device has no tensor for %s: %s. Its values(QUANTIZED) are the nearest."
                        .formatted(layer.name(), dump.whyMissing(value))));
  }

  private Node node(Lowered lowered) {
    return lowered.network().graph().node(layer.info().node()).orElseThrow();
  }

  private Value value(Lowered lowered) {
    return node(lowered).outputs().stream()
        .filter(value -> value.index() == layer.info().output())
        .findFirst()
        .orElseThrow();
  }

  @Override
  public String toString() {
    return Text.layer(document, layer);
  }
}
