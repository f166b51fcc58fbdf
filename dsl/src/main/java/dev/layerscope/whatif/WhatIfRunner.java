package dev.layerscope.whatif;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import com.google.common.collect.Streams;
import dev.layerscope.api.Layer;
import dev.layerscope.api.Range;
import dev.layerscope.api.Side;
import dev.layerscope.compare.SampleOutputs;
import dev.layerscope.compare.Settings;
import dev.layerscope.compare.TaskScorer;
import dev.layerscope.compare.TokenChoices;
import dev.layerscope.compare.Tokens;
import dev.layerscope.compare.stats.Moments;
import dev.layerscope.compare.walk.DeviceReplay;
import dev.layerscope.compare.walk.DeviceTensor;
import dev.layerscope.compare.walk.GraphEvaluator;
import dev.layerscope.compare.walk.MatchedDump;
import dev.layerscope.compare.walk.Operators;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.graph.Structure;
import dev.layerscope.graph.TokenSteps;
import dev.layerscope.graph.Value;
import dev.layerscope.graph.Weights;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.worker.Torch;
import dev.layerscope.worker.Torch.Handle;
import dev.layerscope.worker.Torch.Reading;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.function.Supplier;

/** Runs what-ifs on a network. Each pass over a sample is one call of the worker. */
public final class WhatIfRunner {
  /** Under this, a channel has as much noise as signal. */
  public static final double DESTROYED_DB = 3;

  private static final int RESUMED_SAMPLES = 4;
  private static final long BYTES_OF_POINTS = 64_000_000;

  private record ConstantKey(String name, Optional<TensorEdit> change) {}

  private final Torch torch;
  private final Operators operators;
  private final Network network;
  private final Structure structure;
  private final Settings settings;
  private final List<String> judged;
  private final Set<String> results;
  private final GraphEdits reference;
  private final GraphEdits quantized;
  private final Map<ConstantKey, Handle> constants = new HashMap<>();
  private final Map<String, Map<String, Handle>> references = new HashMap<>();
  private final Map<String, ResumePoints> resumePoints = new HashMap<>();

  /** The runner keeps tensors in {@code torch} until that is closed. */
  public WhatIfRunner(Torch torch, Network network, Settings settings) {
    this(torch, network, settings, GraphEdits.weights(network));
  }

  private WhatIfRunner(Torch torch, Network network, Settings settings, GraphEdits weights) {
    this.torch = torch;
    this.network = network;
    this.settings = settings;
    operators = new Operators(torch, network);
    structure = new Structure(network);
    judged = structure.judged();
    results = Set.copyOf(Sets.union(Set.copyOf(judged), Set.copyOf(network.graph().outputs())));
    reference = settings.reference() == Side.FLOAT ? GraphEdits.FLOAT : weights;
    quantized = GraphEdits.quantized(network);
  }

  /** The runner for another recipe, which has these edits. If the reference is W, it is theirs. */
  public WhatIfRunner forRecipe(GraphEdits edits) {
    if (settings.reference() == Side.FLOAT) {
      return this;
    }
    var weights = Map.copyOf(Maps.filterKeys(edits.tensors(), network::isQuantizedConstant));
    return new WhatIfRunner(torch, network, settings, new GraphEdits(weights, Map.of()));
  }

  public Network network() {
    return network;
  }

  public Operators operators() {
    return operators;
  }

  public Structure structure() {
    return structure;
  }

  /** Whether a value is never rounded, because the ReLU after it is folded into its producer. */
  public boolean folds(String value) {
    return settings.foldsRelu() && network.onlyFeedsRelu(value);
  }

  /** Whether a ReLU is folded into its producer, where the two have one encoding. */
  public boolean foldsRelu() {
    return settings.foldsRelu();
  }

  /** F, or W if that is the reference. */
  public GraphEdits reference() {
    return reference;
  }

  /** Q. */
  public GraphEdits quantized() {
    return quantized;
  }

  /** The SQNR of the worst output of the worst sample. NaN counts as minus infinity. */
  public double sqnr(GraphEdits edits, List<Sample> samples) {
    return samples.stream().mapToDouble(sample -> sqnr(edits, sample)).min().orElseThrow();
  }

  private double sqnr(GraphEdits edits, Sample sample) {
    List<Reading> expected = read(reference(sample), judged);
    Map<String, Handle> kept = run(edits, sample, results);
    List<Reading> found = read(kept, judged);
    finish(kept);
    double worst = Double.POSITIVE_INFINITY;
    for (int i = 0; i < judged.size(); i++) {
      String name = judged.get(i);
      double sqnr = Moments.of(expected.get(i).require(name), found.get(i).require(name)).sqnr();
      worst = Math.min(worst, Double.isNaN(sqnr) ? Double.NEGATIVE_INFINITY : sqnr);
    }
    return worst;
  }

  /** The power of a judged value's error relative to its own power, over all the samples. */
  public double noise(GraphEdits edits, List<Sample> samples, String name) {
    var sums = new Moments();
    for (Sample sample : samples) {
      sums.merge(against(sample, name, () -> run(edits, sample, Set.of(name))));
    }
    return Math.pow(10, -sums.sqnr() / 10);
  }

  /**
   * As {@link #noise}, of the device's own errors alone: how far each of its results, but for those
   * in {@code except}, is from the rounded replay.
   */
  public double deviceNoise(Sample sample, MatchedDump dump, Set<String> except, String name) {
    var changes = new HashMap<>(reference.tensors());
    var device = new DeviceReplay(operators, sample, dump);
    var evaluator =
        new WhatIfEvaluator(
            operators, sample, new GraphEdits(changes, Map.of()), false, this::constant);
    Supplier<Map<String, Handle>> walk =
        () -> {
          GraphEvaluator.walk(
              operators,
              List.of(device, new DeviceRounding(operators, device, except, changes), evaluator),
              node -> !node.equals(network.graph().producer(name)));
          torch.keep(evaluator.get(name));
          return Map.of(name, evaluator.get(name));
        };
    return Math.pow(10, -against(sample, name, walk).sqnr() / 10);
  }

  private Moments against(Sample sample, String name, Supplier<Map<String, Handle>> pass) {
    Reading expected = read(reference(sample), List.of(name)).getFirst();
    Map<String, Handle> kept = pass.get();
    Reading found = read(kept, List.of(name)).getFirst();
    finish(kept);
    return Moments.of(expected.require(name), found.require(name));
  }

  /** The worst element of each quantized constant. */
  public List<ConstantError> constantErrors() {
    return ConstantError.all(operators);
  }

  /**
   * The accuracy that a goal is about: the task metric's score if there is one, or else the SQNR.
   */
  public double measure(GraphEdits edits, List<Sample> samples) {
    if (settings.task().isEmpty()) {
      return sqnr(edits, samples);
    }
    var scored = new ArrayList<TaskScorer.Scored>();
    for (Sample sample : samples) {
      scored.add(
          new TaskScorer.Scored(
              outputs(reference, sample, torch::store),
              outputs(edits, sample, torch::store),
              sample.label()));
    }
    return new TaskScorer(torch, network, settings.task().orElseThrow()).score(scored);
  }

  /** The tokens that a language model picks in a what-if, in Q's place. */
  public Tokens tokens(GraphEdits edits, List<Sample> samples) {
    TokenSteps steps = TokenSteps.of(network).orElseThrow();
    var positions = new ArrayList<Tokens.Position>();
    for (int index = 0; index < samples.size(); index++) {
      Sample sample = samples.get(index);
      positions.addAll(
          TokenChoices.of(
              network.graph(),
              steps,
              index,
              sample,
              values(reference, sample, steps.logits()),
              values(edits, sample, steps.logits()),
              List.of()));
    }
    return new Tokens(positions);
  }

  /**
   * What each side returns for a sample, written to the end of {@code file}. {@code device} gives
   * the program's output at a position.
   */
  public SampleOutputs outputs(
      Sample sample, Optional<IntFunction<DeviceTensor>> device, Path file) {
    Function<Tensor, StoredTensor> store = tensor -> StoredTensor.append(tensor, file);
    List<StoredTensor> expected = outputs(reference, sample, store);
    var returned = new ArrayList<StoredTensor>();
    for (int i = 0; device.isPresent() && i < expected.size(); i++) {
      String name = network.graph().outputs().get(i);
      returned.add(
          network.graph().computes(name)
              ? store.apply(
                  operators.fetch(
                      device.get().apply(i).decode(operators, network.graph().value(name)),
                      "D of " + name))
              : expected.get(i));
    }
    return new SampleOutputs(expected, outputs(quantized, sample, store), returned);
  }

  private List<StoredTensor> outputs(
      GraphEdits edits, Sample sample, Function<Tensor, StoredTensor> store) {
    return values(edits, sample, network.graph().outputs()).stream().map(store).toList();
  }

  /** The range of each float value, over the samples. */
  public Map<String, Range> ranges(GraphEdits edits, List<Sample> samples) {
    var ranges = new HashMap<String, Range>();
    for (Sample sample : samples) {
      var pending = new HashMap<String, Supplier<Range>>();
      walk(
          edits,
          sample,
          (value, handle) -> {
            if (value.isFloat() && value.type().size() > 0) {
              Reading low = torch.read(torch.apply("aten.min.default", handle));
              Reading high = torch.read(torch.apply("aten.max.default", handle));
              String name = value.name();
              pending.put(
                  name, () -> new Range(low.require(name).get(0), high.require(name).get(0)));
            }
          });
      torch.flush();
      pending.forEach((name, range) -> ranges.merge(name, range.get(), Range::span));
    }
    return ranges;
  }

  /** The range of a constant that has elements. */
  public Range rangeOfConstant(GraphEdits edits, String name) {
    Handle constant = constant(name, Optional.ofNullable(edits.tensors().get(name)));
    Reading low = torch.read(torch.apply("aten.min.default", constant));
    Reading high = torch.read(torch.apply("aten.max.default", constant));
    finish(Map.of());
    return new Range(low.require(name).get(0), high.require(name).get(0));
  }

  /** Some values or constants of a what-if. */
  public List<Tensor> values(GraphEdits edits, Sample sample, List<String> names) {
    Map<String, Handle> kept = run(edits, sample, Set.copyOf(names));
    List<Reading> readings = read(kept, names);
    finish(kept);
    return Streams.zip(
            readings.stream(), names.stream(), (reading, name) -> reading.require(name).copy())
        .toList();
  }

  /** The channels of a value that a what-if destroys, of those with {@code least} values not 0. */
  public List<Layer.Channel> destroyedChannels(
      GraphEdits edits, List<Sample> samples, String name, int least) {
    var destroyed = new DestroyedChannels(structure.channelAxis(name));
    for (Sample sample : samples) {
      destroyed.add(
          values(reference, sample, List.of(name)).getFirst(),
          values(edits, sample, List.of(name)).getFirst());
    }
    return destroyed.withAtLeast(least);
  }

  /** For each layer's result, the channels that its quantized weights alone destroy. */
  public Map<String, List<Layer.Channel>> destroyedByWeights(
      List<Weights> layers, List<Sample> samples) {
    Map<String, DestroyedChannels> destroyed =
        Maps.toMap(
            Lists.transform(layers, weights -> weights.node().result()),
            name -> new DestroyedChannels(structure.channelAxis(name)));
    for (Sample sample : layers.isEmpty() ? List.<Sample>of() : samples) {
      var left = new HashMap<>(Maps.uniqueIndex(layers, weights -> weights.node().name()));
      var evaluator =
          new WhatIfEvaluator(operators, sample, reference, settings.foldsRelu(), this::constant);
      GraphEvaluator.walk(
          operators,
          List.of(evaluator),
          node -> {
            Weights weights = left.remove(node.name());
            if (weights != null) {
              addWithQuantized(weights, evaluator, requireNonNull(destroyed.get(node.result())));
            }
            return !left.isEmpty();
          });
      finish(Map.of());
    }
    return Map.copyOf(Maps.transformValues(destroyed, one -> one.withAtLeast(1)));
  }

  private void addWithQuantized(Weights weights, WhatIfEvaluator at, DestroyedChannels destroyed) {
    Node node = weights.node();
    Handle lowered = constant(weights.name(), Optional.of(new TensorEdit.Lowered()));
    List<Handle> results =
        operators.run(node, slot -> slot == 1 ? lowered : at.get(node.inputs().get(slot)));
    Reading expected = torch.read(at.get(node.result()));
    Reading found = torch.read(results.getFirst());
    torch.flush();
    destroyed.add(expected.require(node.result()), found.require(node.result()));
  }

  /** The device's own error at some values, as edits that add it to a what-if. */
  public Map<String, TensorEdit> deviceErrors(Sample sample, MatchedDump dump, Set<String> names) {
    var evaluator = new DeviceReplay(operators, sample, dump);
    var errors = new HashMap<String, TensorEdit>();
    GraphEvaluator.walk(
        operators,
        List.of(evaluator),
        node -> {
          for (Value value : node.outputs()) {
            if (names.contains(value.name()) && value.isFloat()) {
              Handle replay =
                  evaluator.rounded(node, value, evaluator.replays(node, value).getLast());
              Handle error = torch.apply("aten.sub.Tensor", evaluator.get(value), replay);
              torch.keep(error);
              errors.put(value.name(), new TensorEdit.Add(error));
            }
          }
          return true;
        });
    return errors;
  }

  private Map<String, Handle> reference(Sample sample) {
    return references.computeIfAbsent(
        sample.digest(),
        digest -> {
          boolean resumes =
              settings.reference() == Side.FLOAT && resumePoints.size() < RESUMED_SAMPLES;
          var points = new ResumePoints(operators, results, resumes ? BYTES_OF_POINTS : -1);
          Map<String, Handle> kept = run(reference, sample, results, points::record);
          if (resumes) {
            resumePoints.put(digest, points);
          }
          return kept;
        });
  }

  private List<Reading> read(Map<String, Handle> kept, List<String> names) {
    return names.stream().map(name -> torch.read(requireNonNull(kept.get(name)))).toList();
  }

  private void finish(Map<String, Handle> kept) {
    kept.values().forEach(torch::release);
    operators.sweep();
    torch.flush();
  }

  /** Queues a pass, and keeps the named tensors. */
  private Map<String, Handle> run(GraphEdits edits, Sample sample, Set<String> names) {
    return run(edits, sample, names, (_, _) -> {});
  }

  /** {@code follower} gets each node, with the values that are live after it. */
  private Map<String, Handle> run(
      GraphEdits edits,
      Sample sample,
      Set<String> names,
      BiConsumer<Node, Function<String, Handle>> follower) {
    var kept = new HashMap<String, Handle>();
    BiConsumer<String, Handle> keep =
        (name, handle) -> {
          if (names.contains(name)) {
            torch.keep(handle);
            kept.put(name, handle);
          }
        };
    for (String name : names) {
      if (network.constants().containsKey(name)) {
        keep.accept(name, constant(name, Optional.ofNullable(edits.tensors().get(name))));
      }
    }
    if (kept.size() < names.size()) {
      var evaluator =
          new WhatIfEvaluator(operators, sample, edits, settings.foldsRelu(), this::constant);
      Optional.ofNullable(resumePoints.get(sample.digest()))
          .filter(_ -> results.containsAll(names))
          .ifPresent(points -> evaluator.resumeAt(points.before(edits)));
      GraphEvaluator.walkAll(
          operators,
          List.of(evaluator),
          node -> {
            node.outputs().stream()
                .map(Value::name)
                .filter(names::contains)
                .forEach(name -> keep.accept(name, evaluator.get(name)));
            follower.accept(node, evaluator::get);
          });
    }
    return kept;
  }

  private void walk(GraphEdits edits, Sample sample, BiConsumer<Value, Handle> visitor) {
    var evaluator =
        new WhatIfEvaluator(operators, sample, edits, settings.foldsRelu(), this::constant);
    GraphEvaluator.walk(
        operators,
        List.of(evaluator),
        node -> {
          node.outputs().forEach(value -> visitor.accept(value, evaluator.get(value.name())));
          return true;
        });
  }

  private Handle constant(String name, Optional<TensorEdit> change) {
    return constants.computeIfAbsent(
        new ConstantKey(name, change),
        _ -> {
          Handle floats = operators.constant(name, false);
          Handle changed = change.map(how -> how.apply(operators, name, floats)).orElse(floats);
          torch.keep(changed);
          return changed;
        });
  }
}
