package dev.layerscope.analysis;

import dev.layerscope.api.Include;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Side;
import dev.layerscope.compare.Comparison;
import dev.layerscope.compare.LayerHistograms;
import dev.layerscope.compare.LayerTensors;
import dev.layerscope.compare.Settings;
import dev.layerscope.compare.walk.DeviceTensor;
import dev.layerscope.compare.walk.MatchedDump;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Value;
import dev.layerscope.io.progress.Job;
import dev.layerscope.pipeline.Lowered;
import dev.layerscope.report.TensorName;
import dev.layerscope.session.Session;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.worker.Torch;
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

/** The tensors of an analysis, which come from its dumps and from running the graph again. */
final class AnalysisTensors implements ReportSource {
  private final ProgramRun run;
  private final Settings settings;
  private final Map<Integer, List<LayerHistograms>> histograms = new ConcurrentHashMap<>();

  AnalysisTensors(Analysis analysis) {
    run = analysis.run();
    settings = analysis.settings();
  }

  @Override
  public Analysis analysis() {
    return new Analysis(run, settings);
  }

  @Override
  public Tensor values(Layer layer, int sample, Side side) {
    require(side);
    return Session.withJob(
        job -> {
          Lowered lowered = run.lower(job);
          Value value = value(layer, lowered);
          DeviceTensor dumped = side == Side.DEVICE ? dumped(layer, sample, lowered, job) : null;
          return onHost(
              lowered,
              host ->
                  dumped == null
                      ? host.onHost(run.samples().get(sample), side, value)
                      : host.onDevice(dumped, value));
        });
  }

  @Override
  public Tensor codes(Layer layer, int sample) {
    return Session.withJob(job -> dumped(layer, sample, run.lower(job), job).raw().read());
  }

  @Override
  public List<Tensor> constants(Layer layer, Side side) {
    require(side);
    return Session.withJob(
        job -> {
          Lowered lowered = run.lower(job);
          List<String> names =
              node(layer, lowered).inputs().stream()
                  .filter(lowered.network().constants()::containsKey)
                  .toList();
          return onHost(
              lowered, host -> names.stream().map(name -> host.constant(name, side)).toList());
        });
  }

  @Override
  public List<LayerHistograms> histograms(int sample) {
    return histograms.computeIfAbsent(
        sample,
        _ ->
            visit(
                "histograms",
                sample,
                (layer, _) -> LayerHistograms.of(layer, settings.reference())));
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
    return Session.withJob(
        job -> {
          Lowered lowered = run.lower(job);
          MatchedDump dump = run.dump(lowered, sample, job).orElse(null);
          return job.stage(
              stage,
              () ->
                  onHost(
                      lowered,
                      host -> {
                        var results = new ArrayList<T>();
                        host.visit(
                            run.samples().get(sample),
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
    if (side == Side.FLOAT && !run.program().hasFloats()) {
      throw ResolvedProgram.noFloats();
    }
  }

  private <T> T onHost(Lowered lowered, Function<Comparison, T> work) {
    try (Torch torch = run.session().torch()) {
      return work.apply(new Comparison(torch, lowered.network(), settings));
    }
  }

  private DeviceTensor dumped(Layer layer, int sample, Lowered lowered, Job job) {
    MatchedDump dump =
        run.dump(lowered, sample, job)
            .orElseThrow(
                () ->
                    new LayerscopeException(
                        "This report is of the host alone, and has no D. Use lower(target).run(emulator()).compare()."));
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
