package dev.layerscope.diagnose;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import com.google.common.base.Suppliers;
import com.google.common.collect.Iterables;
import com.google.common.collect.Streams;
import dev.layerscope.api.Blame;
import dev.layerscope.api.DeviceError;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.api.Range;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Results;
import dev.layerscope.api.Target;
import dev.layerscope.compare.Change;
import dev.layerscope.compare.ConstantError;
import dev.layerscope.compare.Lab;
import dev.layerscope.compare.MatchedDump;
import dev.layerscope.graph.Graph;
import dev.layerscope.graph.Grid;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Operand;
import dev.layerscope.graph.Ops;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.Value;
import dev.layerscope.graph.Weights;
import dev.layerscope.tensor.DType;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.toolchain.CompiledEncoding;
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
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A comparison that is being diagnosed, with the means to try what-ifs on it. */
public final class Case {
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
  public record Device(
      Supplier<MatchedDump> worstDump,
      Supplier<List<CompiledEncoding>> encodings,
      Function<LayerInfo, String> doubt) {}

  /** How the program was made, as far as that is known. */
  public record Making(Recipe recipe, Target target, List<Sample> calibration) {}

  private final Making making;
  private final Lab lab;
  private final Results results;
  private final List<Sample> samples;
  private final @Nullable Device device;
  private final Map<String, Layer> layers = new LinkedHashMap<>();
  private final Supplier<List<Weights>> weights;
  private final Supplier<Set<String>> lostBiases = Suppliers.memoize(this::findLostBiases);

  private final Supplier<List<ConstantError>> wrongConstants =
      Suppliers.memoize(this::findWrongConstants);
  private final Supplier<Double> quantizedSqnr =
      Suppliers.memoize(() -> lab().sqnr(lab().quantized(), samples()));
  private final Supplier<OptionalDouble> maskLimit =
      Suppliers.memoize(() -> MaskConstant.safeLimit(this));

  public Case(
      Making making, Lab lab, Results results, List<Sample> samples, @Nullable Device device) {
    this.making = making;
    this.lab = lab;
    this.results = results;
    this.samples = samples;
    this.device = device;
    Streams.forEachPair(
        lab.network().graph().values().map(Value::name), results.layers().stream(), layers::put);
    weights = Suppliers.memoize(() -> Weights.in(lab.network()));
  }

  Lab lab() {
    return lab;
  }

  Network network() {
    return lab.network();
  }

  Graph graph() {
    return network().graph();
  }

  Results results() {
    return results;
  }

  Recipe recipe() {
    return making.recipe();
  }

  List<Sample> calibration() {
    return making.calibration().isEmpty() ? samples : making.calibration();
  }

  boolean knowsCalibration() {
    return !making.calibration().isEmpty();
  }

  Abilities abilities() {
    return new Abilities(making.target(), recipe());
  }

  Optional<Device> device() {
    return Optional.ofNullable(device);
  }

  List<Weights> weights() {
    return weights.get();
  }

  /** The quantized constants that are further from their float values than rounding takes them. */
  List<ConstantError> wrongConstants() {
    return wrongConstants.get();
  }

  private List<ConstantError> findWrongConstants() {
    return lab.constantErrors().stream()
        .filter(
            error ->
                Grid.of(network(), error.name())
                    .filter(
                        grid ->
                            Math.abs(error.quantized() - error.exact())
                                > ROUNDING_STEPS * Collections.max(grid.scales())
                                    + FLOAT_PRECISION * Math.abs(error.exact()))
                    .isPresent())
        .toList();
  }

  /** Q's worst output on {@link #samples}. */
  double quantizedSqnr() {
    return quantizedSqnr.get();
  }

  /** A limit for the model's masks that leaves its float outputs as they are, if it has masks. */
  OptionalDouble maskLimit() {
    return maskLimit.get();
  }

  /** A finding at the value {@code top}, and about all of {@code values}. */
  Fault fault(
      String cause,
      Fix fix,
      String top,
      List<String> values,
      double alone,
      String evidence,
      boolean certain) {
    return new Fault(
        cause,
        fix.blame(),
        named(top, fix.blame()),
        values.stream()
            .map(
                value ->
                    fix.blame() == Blame.BACKEND ? layer(value).info() : named(value, fix.blame()))
            .map(LayerInfo::name)
            .distinct()
            .toList(),
        alone == Double.POSITIVE_INFINITY && !isPlanted(fix.blame(), values)
            ? OptionalDouble.empty()
            : OptionalDouble.of(alone),
        evidence,
        fix.advice(),
        fix.remedies(),
        certain);
  }

  /**
   * The layer to name for a value. A reshape computes nothing, so the layer before it stands for
   * it.
   */
  LayerInfo named(String value, Blame blame) {
    Node node = graph().producer(value);
    if (!Ops.moves(node) || (blame == Blame.BACKEND && !Ops.reshapes(node))) {
      return layer(value).info();
    }
    String source = node.inputs().getFirst();
    if (!graph().computes(source)) {
      return downstream(value, _ -> true).stream()
          .filter(later -> !Ops.moves(graph().producer(later)))
          .findFirst()
          .map(this::layer)
          .orElse(layer(value))
          .info();
    }
    return named(source, blame);
  }

  boolean dependsOnAnInput(String value) {
    return graph().nodes().stream()
        .filter(node -> node.isGiven() || Ops.isRandom(node))
        .anyMatch(node -> downstream(node.outputs().getFirst().name(), _ -> true).contains(value));
  }

  /** The encodings of a value: its own, and those in which other layers read it. */
  List<Encoding> encodings(String value) {
    Stream<Encoding> read =
        lab.structure().sharers(value).stream()
            .flatMap(
                name ->
                    graph().users(name).stream()
                        .flatMap(
                            user ->
                                IntStream.range(0, user.inputs().size())
                                    .filter(slot -> user.inputs().get(slot).equals(name))
                                    .mapToObj(slot -> new Operand(user.name(), slot))))
            .map(network().encodings().requantized()::get)
            .filter(Objects::nonNull);
    return Stream.concat(encoding(value).stream(), read).toList();
  }

  /** A value's place in graph order. */
  int position(String value) {
    return Iterables.indexOf(layers.keySet(), value::equals);
  }

  /** Whether the device computed a value with an alarm as if its layer had no bias. */
  boolean lostItsBias(String value) {
    return lostBiases.get().contains(value);
  }

  private Set<String> findLostBiases() {
    Set<String> alarmed =
        values()
            .filter(value -> layer(value).alarm().isPresent() && !isHandover(value))
            .collect(toSet());
    return device == null
        ? Set.of()
        : lab.withLostBias(worstSample(), device.worstDump().get(), alarmed);
  }

  /** The names of all values, in graph order. */
  Stream<String> values() {
    return layers.keySet().stream();
  }

  /** The values that are rounded, without those that only rearrange another's codes. */
  Stream<String> rounded() {
    return values()
        .filter(
            value ->
                lab.structure().encodingOwner(value).equals(Optional.of(value))
                    && !lab.folds(value));
  }

  Layer layer(String value) {
    return requireNonNull(layers.get(value), value);
  }

  Optional<Encoding> encoding(String value) {
    return layer(value).info().encoding();
  }

  /** The lowest and the highest of a value's floats, or zeros if none is finite. */
  Range range(String value) {
    return layer(value).range().orElse(new Range(0, 0));
  }

  /** The values that are computed directly from one. */
  Stream<String> readers(String value) {
    return graph().users(value).stream().flatMap(node -> node.outputs().stream()).map(Value::name);
  }

  /** A value, and all that are computed from it through nodes that {@code passes} accepts. */
  Set<String> downstream(String value, Predicate<Node> passes) {
    var found = new LinkedHashSet<>(List.of(value));
    for (Node node : graph().nodes()) {
      if (node.inputs().stream().anyMatch(found::contains) && passes.test(node)) {
        node.outputs().forEach(output -> found.add(output.name()));
      }
    }
    return found;
  }

  Sample worstSample() {
    return samples.get(results.worstSample());
  }

  /** The samples of what-ifs: the worst, and the first few. */
  List<Sample> samples() {
    return samples(MOST_SAMPLES);
  }

  /** The worst sample, and then the first others. */
  List<Sample> samples(int most) {
    return Stream.concat(Stream.of(worstSample()), samples.stream())
        .distinct()
        .limit(most)
        .toList();
  }

  /** The worst output's SQNR if these sites were all that is wrong. */
  double alone(List<Site> sites, List<Sample> on) {
    var changes = new HashMap<String, Change>();
    sites.forEach(site -> changes.putAll(site.changes()));
    double onHost =
        changes.isEmpty() ? Double.POSITIVE_INFINITY : lab.sqnr(lab.reference().with(changes), on);
    Set<String> alarmed =
        sites.stream()
            .filter(Site::certain)
            .flatMap(site -> site.covers().stream())
            .filter(value -> layer(value).alarm().isPresent())
            .collect(toSet());
    return device == null || alarmed.isEmpty()
        ? onHost
        : Math.min(onHost, withErrorsOf(device, alarmed));
  }

  /**
   * A wrong copy cannot be planted, since the host has none. Then the run itself is the measure.
   */
  private double withErrorsOf(Device run, Set<String> alarmed) {
    if (alarmed.stream().anyMatch(value -> isHandover(value) && !holdsCodesForTrue(value))) {
      return results.worstSqnr();
    }
    Map<String, Change> errors = lab.deviceErrors(worstSample(), run.worstDump().get(), alarmed);
    List<Sample> worst = List.of(worstSample());
    double inFloat = lab.sqnr(lab.reference().with(errors), worst);
    // A wrong scale that a norm takes out again in float leaves a quantized tensor with few codes.
    double quantized = lab.sqnr(lab.quantized().with(errors), worst);
    double cost =
        quantized < Math.min(inFloat, lab.sqnr(lab.quantized(), worst)) - AMPLIFIED_DB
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
    return graph().value(value).type().dtype() == DType.BOOL
        && layer(value)
            .deviceError()
            .filter(error -> error.inCopy() && error.sqnr() < -20)
            .isPresent();
  }

  /**
   * Whether a what-if has the device's errors at these values, so that no loss in it means none.
   */
  private boolean isPlanted(Blame blame, List<String> values) {
    return blame == Blame.BACKEND
        && device != null
        && values.stream()
            .allMatch(
                value ->
                    layer(value).alarm().isPresent()
                        && (graph().value(value).isFloat() || holdsCodesForTrue(value)));
  }
}
