package dev.layerscope.diagnose.causes;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import com.google.common.base.Suppliers;
import com.google.common.collect.Iterables;
import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import com.google.common.collect.Streams;
import dev.layerscope.api.Blame;
import dev.layerscope.api.DeviceError;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.api.Observer;
import dev.layerscope.api.Range;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Results;
import dev.layerscope.compare.walk.MatchedDump;
import dev.layerscope.executorch.CompiledEncoding;
import dev.layerscope.finding.FindingData;
import dev.layerscope.graph.Graph;
import dev.layerscope.graph.Grid;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.OpKind;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.Structure;
import dev.layerscope.graph.TokenSteps;
import dev.layerscope.graph.Value;
import dev.layerscope.graph.Weights;
import dev.layerscope.pipeline.BuildSpec;
import dev.layerscope.pipeline.TargetCapabilities;
import dev.layerscope.tensor.DType;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.whatif.ConstantError;
import dev.layerscope.whatif.GraphEdits;
import dev.layerscope.whatif.TensorEdit;
import dev.layerscope.whatif.WhatIfRunner;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** A comparison that is being diagnosed, with the means to try what-ifs on it. */
public final class DiagnosisContext {
  private static final int MOST_SAMPLES = 4;
  private static final double ROUNDING_STEPS = 2;
  // Two independent errors together are at most 3 dB under the larger.
  private static final double AMPLIFIED_DB = 4;
  private static final double REFUTED_DB = 10;
  private static final double FLOAT_PRECISION = 1e-5;

  /**
   * What only a run on a device can tell. Each part is fetched when a cause asks for it.
   *
   * @param doubt why an alarm at a layer is only suspected, or an empty string
   */
  public record DeviceRun(
      Supplier<MatchedDump> worstDump,
      Supplier<List<CompiledEncoding>> encodings,
      Function<LayerInfo, String> doubt) {}

  private final BuildSpec spec;
  private final WhatIfRunner whatIfs;
  private final Results results;
  private final List<Sample> samples;
  private final Optional<DeviceRun> device;
  private final Map<String, Layer> layers = new LinkedHashMap<>();
  private final Map<String, TensorEdit> deviceErrors = new HashMap<>();
  private final Supplier<List<Weights>> weights;

  private final Supplier<List<ConstantError>> wrongConstants =
      Suppliers.memoize(this::findWrongConstants);
  private final Supplier<Optional<TokenSteps>> tokenSteps =
      Suppliers.memoize(() -> TokenSteps.ofDecoder(network()));
  private final Supplier<Double> quantizedSqnr =
      Suppliers.memoize(() -> sqnr(whatIfs().quantized()));

  public DiagnosisContext(
      BuildSpec spec,
      WhatIfRunner whatIfs,
      Results results,
      List<Sample> samples,
      Optional<DeviceRun> device) {
    this.spec = spec;
    this.whatIfs = whatIfs;
    this.results = results;
    this.samples = samples;
    this.device = device;
    Streams.forEachPair(
        whatIfs.network().graph().values().map(Value::name),
        results.layers().stream(),
        layers::put);
    weights = Suppliers.memoize(() -> Weights.in(whatIfs.network()));
  }

  public WhatIfRunner whatIfs() {
    return whatIfs;
  }

  public Network network() {
    return whatIfs.network();
  }

  public Graph graph() {
    return network().graph();
  }

  public Structure structure() {
    return whatIfs.structure();
  }

  public Node producer(String value) {
    return graph().producer(value);
  }

  public Results results() {
    return results;
  }

  public Recipe recipe() {
    return spec.recipe();
  }

  boolean usesMinMax() {
    return recipe().options().observer().equals(Optional.of(Observer.MIN_MAX));
  }

  List<Sample> calibration() {
    return spec.calibration().isEmpty() ? samples : spec.calibration();
  }

  boolean knowsCalibration() {
    return !spec.calibration().isEmpty();
  }

  TargetCapabilities capabilities() {
    return new TargetCapabilities(spec.target(), recipe());
  }

  public Optional<DeviceRun> device() {
    return device;
  }

  /** Empty unless this is a language model that goes from token to token. */
  Optional<TokenSteps> tokenSteps() {
    return tokenSteps.get();
  }

  public List<Weights> weights() {
    return weights.get();
  }

  /** The quantized constants that are further from their float values than rounding takes them. */
  public List<ConstantError> wrongConstants() {
    return wrongConstants.get();
  }

  private List<ConstantError> findWrongConstants() {
    return whatIfs.constantErrors().stream().filter(this::exceedsRounding).toList();
  }

  private boolean exceedsRounding(ConstantError error) {
    Grid grid = Grid.of(network(), error.name()).orElse(null);
    double slack = FLOAT_PRECISION * Math.abs(error.exact());
    return grid != null
        && Math.abs(error.quantized() - error.exact())
            > ROUNDING_STEPS * Collections.max(grid.scales()) + slack;
  }

  /** Q's worst output on {@link #samples}. */
  public double quantizedSqnr() {
    return quantizedSqnr.get();
  }

  /** The SQNR of a what-if's worst output on {@link #samples}. */
  public double sqnr(GraphEdits edits) {
    return whatIfs.sqnr(edits, samples());
  }

  /** The reference with some tensors changed. */
  public GraphEdits referenceWith(Map<String, TensorEdit> changes) {
    return whatIfs.reference().with(changes);
  }

  /** A finding at the value {@code top}, and about all of {@code values}. */
  public FindingData finding(
      String cause,
      Advice advice,
      String top,
      List<String> values,
      double alone,
      String evidence,
      boolean certain) {
    Blame blame = advice.blame();
    LayerInfo at = named(top, blame);
    List<String> names =
        values.stream()
            .map(value -> blame == Blame.BACKEND ? layer(value).info() : named(value, blame))
            .map(LayerInfo::name)
            .distinct()
            .toList();
    boolean unknown = alone == Double.POSITIVE_INFINITY && !hasDeviceErrors(blame, values);
    OptionalDouble sqnr = unknown ? OptionalDouble.empty() : OptionalDouble.of(alone);
    return new FindingData(
        cause, blame, at, names, sqnr, evidence, advice.text(), advice.remedies(), certain);
  }

  /** The layer to name for a value. For a reshape, that is the layer that computed its input. */
  public LayerInfo named(String value, Blame blame) {
    Node node = graph().producer(value);
    if (!node.moves() || (blame == Blame.BACKEND && !node.is(OpKind.RESHAPE))) {
      return layer(value).info();
    }
    String source = node.inputs().getFirst();
    if (!graph().computes(source)) {
      return downstream(value, _ -> true).stream()
          .filter(later -> !graph().producer(later).moves())
          .findFirst()
          .map(this::layer)
          .orElse(layer(value))
          .info();
    }
    return named(source, blame);
  }

  /** The encodings of a value: its own, and those in which other layers read it. */
  List<Encoding> encodings(String value) {
    Stream<Encoding> read =
        structure().sharers(value).stream()
            .flatMap(name -> graph().operands(name).stream())
            .map(network().encodings().requantized()::get)
            .filter(Objects::nonNull);
    return Stream.concat(encoding(value).stream(), read).toList();
  }

  /** A value's place in graph order. */
  public int position(String value) {
    return Iterables.indexOf(layers.keySet(), value::equals);
  }

  /** The names of all values, in graph order. */
  Stream<String> values() {
    return layers.keySet().stream();
  }

  /** The values that are rounded, without those that only rearrange another's codes. */
  Stream<String> rounded() {
    return values()
        .filter(value -> structure().encodingOwner(value).equals(Optional.of(value)))
        .filter(value -> !whatIfs.folds(value));
  }

  public Layer layer(String value) {
    return requireNonNull(layers.get(value), value);
  }

  Optional<Encoding> encoding(String value) {
    return layer(value).info().encoding();
  }

  /** Whether a value is quantized to 8 bits or fewer. */
  boolean isNarrow(String value) {
    return encoding(value).filter(encoding -> encoding.bits() <= 8).isPresent();
  }

  public boolean hasAlarm(String value) {
    return layer(value).alarm().isPresent();
  }

  /** The lowest and the highest of a value's floats, or zeros if none is finite. */
  Range range(String value) {
    return layer(value).range().orElse(new Range(0, 0));
  }

  /** The values that are computed directly from one. */
  Stream<String> readers(String value) {
    return graph().users(value).stream().flatMap(node -> node.outputs().stream()).map(Value::name);
  }

  Stream<String> withReaders(String value) {
    return Stream.concat(Stream.of(value), readers(value));
  }

  /** A value, and all that are computed from it through nodes that {@code passes} accepts. */
  public Set<String> downstream(String value, Predicate<Node> passes) {
    var found = new LinkedHashSet<>(List.of(value));
    for (Node node : graph().nodes()) {
      if (node.inputs().stream().anyMatch(found::contains) && passes.test(node)) {
        node.outputs().forEach(output -> found.add(output.name()));
      }
    }
    return found;
  }

  public Sample worstSample() {
    return samples.get(results.worstSample());
  }

  /** The samples of what-ifs: the worst, and the first few. */
  public List<Sample> samples() {
    return samples(MOST_SAMPLES);
  }

  /** The worst sample, and then the first others. */
  public List<Sample> samples(int most) {
    return Stream.concat(Stream.of(worstSample()), samples.stream())
        .distinct()
        .limit(most)
        .toList();
  }

  /** The worst output's SQNR if these suspects were all that is wrong. */
  public double alone(List<Suspect> suspects, List<Sample> on) {
    var changes = new HashMap<String, TensorEdit>();
    suspects.forEach(suspect -> changes.putAll(suspect.changes()));
    double least =
        changes.isEmpty() ? Double.POSITIVE_INFINITY : whatIfs.sqnr(referenceWith(changes), on);
    Map<String, TensorEdit> rounding = deviceErrors(Suspect.coarseValues(suspects));
    if (!rounding.isEmpty()) {
      rounding.forEach((value, error) -> changes.merge(value, error, TensorEdit.Both::new));
      least = Math.min(least, whatIfs.sqnr(referenceWith(changes), List.of(worstSample())));
    }
    Set<String> alarmed =
        suspects.stream()
            .filter(Suspect::certain)
            .flatMap(suspect -> suspect.covers().stream())
            .filter(this::hasAlarm)
            .collect(toSet());
    return device.isEmpty() || alarmed.isEmpty() ? least : Math.min(least, withErrorsAt(alarmed));
  }

  /** The device's own errors in the worst sample, at those of the values that are floats. */
  public Map<String, TensorEdit> deviceErrors(Set<String> values) {
    if (device.isPresent() && !deviceErrors.keySet().containsAll(values)) {
      Set<String> missing = Set.copyOf(Sets.difference(values, deviceErrors.keySet()));
      deviceErrors.putAll(
          whatIfs.deviceErrors(worstSample(), device.get().worstDump().get(), missing));
    }
    return Map.copyOf(Maps.filterKeys(deviceErrors, values::contains));
  }

  /**
   * The SQNR with only the device's errors at the {@code alarmed} values. The host makes no copies,
   * so it cannot reproduce a wrong copy: the SQNR of the run itself is then used.
   */
  private double withErrorsAt(Set<String> alarmed) {
    if (alarmed.stream().anyMatch(value -> isHandover(value) && !holdsCodesForTrue(value))) {
      return results.worstSqnr();
    }
    Map<String, TensorEdit> errors = deviceErrors(alarmed);
    List<Sample> worst = List.of(worstSample());
    double inFloat = whatIfs.sqnr(referenceWith(errors), worst);
    // A wrong scale that a norm takes out again in float leaves a quantized tensor with few codes.
    double quantized = whatIfs.sqnr(whatIfs.quantized().with(errors), worst);
    double cost =
        quantized < Math.min(inFloat, whatIfs.sqnr(whatIfs.quantized(), worst)) - AMPLIFIED_DB
            ? quantized
            : inFloat;
    // If the run is far better than that, the device did not go on with the tensor that it dumped.
    return cost < results.worstSqnr() - REFUTED_DB ? results.worstSqnr() : cost;
  }

  /** Whether a value's own error arises as it is handed on, and not as it is computed. */
  boolean isHandover(String value) {
    return layer(value).deviceError().filter(DeviceError::inCopy).isPresent()
        || graph().producer(value).kind() != Node.Kind.OPERATOR;
  }

  /** Whether a boolean's bytes are far from 0 and 1. Only a cast back to numbers shows that. */
  boolean holdsCodesForTrue(String value) {
    DeviceError error = layer(value).deviceError().orElse(null);
    boolean isBoolean = graph().value(value).type().dtype() == DType.BOOL;
    return isBoolean && error != null && error.inCopy() && error.sqnr() < -20;
  }

  /** Whether a what-if can add the device's errors at these values, so that its SQNR is valid. */
  private boolean hasDeviceErrors(Blame blame, List<String> values) {
    Predicate<String> canBeAdded =
        value -> hasAlarm(value) && (graph().value(value).isFloat() || holdsCodesForTrue(value));
    return blame == Blame.BACKEND && device.isPresent() && values.stream().allMatch(canBeAdded);
  }
}
