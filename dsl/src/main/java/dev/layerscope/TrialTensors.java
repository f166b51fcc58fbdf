package dev.layerscope;

import dev.layerscope.api.Include;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.RanOn;
import dev.layerscope.api.Side;
import dev.layerscope.bundle.TensorName;
import dev.layerscope.compare.Comparison;
import dev.layerscope.compare.DeviceTensor;
import dev.layerscope.compare.LayerTensors;
import dev.layerscope.compare.MatchedDump;
import dev.layerscope.compare.Portrait;
import dev.layerscope.compare.Settings;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Value;
import dev.layerscope.io.Job;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.toolchain.Lowered;
import dev.layerscope.toolchain.Torch;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.Function;

/** A trial's tensors, which come from its dumps and from running the graph again. */
final class TrialTensors implements Tensors {
  private final Trial trial;
  private final Settings settings;
  private final Map<Integer, List<Portrait>> portraits = new ConcurrentHashMap<>();

  TrialTensors(Trial trial, Settings settings) {
    this.trial = trial;
    this.settings = settings;
  }

  @Override
  public Tensor values(Layer layer, int sample, Side side) {
    require(side);
    return Workbench.withJob(
        job -> {
          Lowered lowered = trial.lower(job);
          Value value = value(layer, lowered);
          DeviceTensor dumped = side == Side.DEVICE ? dumped(layer, sample, lowered, job) : null;
          return onHost(
              lowered,
              host ->
                  dumped == null
                      ? host.onHost(trial.samples().get(sample), side, value)
                      : host.onDevice(dumped, value));
        });
  }

  @Override
  public Tensor codes(Layer layer, int sample) {
    return Workbench.withJob(job -> dumped(layer, sample, trial.lower(job), job).raw().read());
  }

  @Override
  public List<Tensor> constants(Layer layer, Side side) {
    require(side);
    return Workbench.withJob(
        job -> {
          Lowered lowered = trial.lower(job);
          List<String> names =
              node(layer, lowered).inputs().stream()
                  .filter(lowered.network().constants()::containsKey)
                  .toList();
          return onHost(
              lowered, host -> names.stream().map(name -> host.constant(name, side)).toList());
        });
  }

  @Override
  public List<Portrait> portraits(int sample) {
    return portraits.computeIfAbsent(
        sample,
        _ -> visit("histograms", sample, (layer, _) -> Portrait.of(layer, settings.reference())));
  }

  @Override
  public void export(
      Set<Integer> samples, Set<Include> wanted, BiConsumer<TensorName, Tensor> sink) {
    int first = Collections.min(samples);
    for (int sample : wanted.contains(Include.TENSORS) ? samples : Set.of(first)) {
      var position = new AtomicInteger();
      var _ =
          visit(
              "save",
              sample,
              (layer, codes) -> {
                int at = position.getAndIncrement();
                if (wanted.contains(Include.TENSORS)) {
                  layer
                      .values()
                      .forEach(
                          (side, tensor) ->
                              sink.accept(TensorName.values(at, sample, side), tensor));
                  codes.ifPresent(
                      dumped -> sink.accept(TensorName.codes(at, sample), dumped.raw().read()));
                }
                for (int i = 0;
                    wanted.contains(Include.WEIGHTS)
                        && sample == first
                        && i < layer.constants().size();
                    i++) {
                  int index = i;
                  layer
                      .constants()
                      .get(i)
                      .forEach(
                          (side, tensor) ->
                              sink.accept(TensorName.constant(at, index, side), tensor));
                }
                return at;
              });
    }
  }

  private <T> List<T> visit(
      String stage, int sample, BiFunction<LayerTensors, Optional<DeviceTensor>, T> visitor) {
    return Workbench.withJob(
        job -> {
          Lowered lowered = trial.lower(job);
          MatchedDump dump = trial.ranOn() == RanOn.HOST ? null : trial.dump(lowered, sample, job);
          return job.stage(
              stage,
              () ->
                  onHost(
                      lowered,
                      host -> {
                        var results = new ArrayList<T>();
                        host.visit(
                            trial.samples().get(sample),
                            dump,
                            layer ->
                                results.add(
                                    visitor.apply(
                                        layer,
                                        Optional.ofNullable(dump)
                                            .flatMap(known -> known.own(layer.value().name())))));
                        return List.copyOf(results);
                      }));
        });
  }

  private void require(Side side) {
    if (side == Side.FLOAT && !trial.origin().hasFloats()) {
      throw Recorded.noFloats();
    }
  }

  private <T> T onHost(Lowered lowered, Function<Comparison, T> work) {
    try (Torch torch = trial.workbench().torch()) {
      return work.apply(new Comparison(torch, lowered.network(), settings));
    }
  }

  private DeviceTensor dumped(Layer layer, int sample, Lowered lowered, Job job) {
    if (trial.ranOn() == RanOn.HOST) {
      throw new LayerscopeException(
          "This report is of the host alone, and has no D. Use lower(target).run(emulator()).compare().");
    }
    MatchedDump dump = trial.dump(lowered, sample, job);
    String value = value(layer, lowered).name();
    return dump.own(value)
        .orElseThrow(
            () ->
                new LayerscopeException(
                    "The device has no tensor for %s: %s. Its values(QUANTIZED) are the nearest."
                        .formatted(layer.name(), dump.whyMissing(value))));
  }

  private static Node node(Layer layer, Lowered lowered) {
    return lowered.network().graph().node(layer.info().node()).orElseThrow();
  }

  private static Value value(Layer layer, Lowered lowered) {
    return node(layer, lowered).outputs().stream()
        .filter(value -> value.index() == layer.info().output())
        .findFirst()
        .orElseThrow();
  }
}
