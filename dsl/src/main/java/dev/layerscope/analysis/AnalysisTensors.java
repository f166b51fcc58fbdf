package dev.layerscope.analysis;

import dev.layerscope.api.Include;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Side;
import dev.layerscope.cache.Holds;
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
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;

/** The tensors of an analysis, which come from its dumps and from running the graph again. */
final class AnalysisTensors implements ReportSource {
  private final Analysis whole;
  private final ProgramRun run;
  private final Settings settings;
  private final Map<Integer, List<LayerHistograms>> histograms = new ConcurrentHashMap<>();

  AnalysisTensors(Analysis analysis, Analysis whole) {
    this.whole = whole;
    run = analysis.run();
    settings = analysis.settings();
    Holds.keepFor(this);
  }

  @Override
  public Analysis analysis() {
    return new Analysis(run, settings);
  }

  @Override
  public Analysis whole() {
    return whole;
  }

  @Override
  public Tensor values(Layer layer, int sample, Side side) {
    require(side);
    return Session.withJob(
        job -> {
          Lowered lowered = run.lower(job);
          Value value = value(layer, lowered);
          if (side != Side.DEVICE) {
            return onHost(lowered, host -> host.onHost(run.samples().get(sample), side, value));
          }
          DeviceTensor dumped = dumped(layer, sample, lowered, job);
          return onHost(lowered, host -> host.onDevice(dumped, value));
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
    Visitor<LayerHistograms> visitor =
        (_, layer, _) -> LayerHistograms.of(layer, settings.reference());
    return histograms.computeIfAbsent(sample, _ -> visit("histograms", sample, visitor));
  }

  @Override
  public void export(
      Set<Integer> samples, Set<Include> wanted, BiConsumer<TensorName, Tensor> sink) {
    int first = Collections.min(samples);
    boolean withTensors = wanted.contains(Include.TENSORS);
    for (int sample : withTensors ? samples : Set.of(first)) {
      boolean withWeights = wanted.contains(Include.WEIGHTS) && sample == first;
      Visitor<Integer> save =
          (at, layer, codes) -> {
            if (withTensors) {
              for (var side : layer.values().entrySet()) {
                sink.accept(TensorName.values(at, sample, side.getKey()), side.getValue());
              }
              codes.ifPresent(own -> sink.accept(TensorName.codes(at, sample), own.raw().read()));
            }
            for (int i = 0; withWeights && i < layer.constants().size(); i++) {
              for (var side : layer.constants().get(i).entrySet()) {
                sink.accept(TensorName.constant(at, i, side.getKey()), side.getValue());
              }
            }
            return at;
          };
      var _ = visit("save", sample, save);
    }
  }

  private interface Visitor<T> {
    T visit(int position, LayerTensors layer, Optional<DeviceTensor> codes);
  }

  private <T> List<T> visit(String stage, int sample, Visitor<T> visitor) {
    return Session.withJob(
        job -> {
          Lowered lowered = run.lower(job);
          Optional<MatchedDump> dump = run.dump(lowered, sample, job);
          return job.stage(stage, () -> onHost(lowered, host -> walk(host, sample, dump, visitor)));
        });
  }

  private <T> List<T> walk(
      Comparison host, int sample, Optional<MatchedDump> dump, Visitor<T> visitor) {
    var results = new ArrayList<T>();
    Consumer<LayerTensors> collect =
        layer -> {
          Optional<DeviceTensor> codes = dump.flatMap(known -> known.own(layer.value().name()));
          results.add(visitor.visit(results.size(), layer, codes));
        };
    host.visit(run.samples().get(sample), dump.orElse(null), collect);
    return List.copyOf(results);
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
    MatchedDump dump = run.dump(lowered, sample, job).orElse(null);
    if (dump == null) {
      throw new LayerscopeException(
          "This report is of the host alone, and has no D. Use lower(target).run(emulator()).compare().");
    }
    String value = value(layer, lowered).name();
    DeviceTensor own = dump.own(value).orElse(null);
    if (own == null) {
      throw new LayerscopeException(
          "The device has no tensor for %s: %s. Its values(QUANTIZED) are the nearest."
              .formatted(layer.name(), dump.whyMissing(value)));
    }
    return own;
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
