package dev.layerscope.importer;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Collections2;
import com.google.common.collect.Iterables;
import dev.layerscope.api.Deviation;
import dev.layerscope.compare.walk.DeviceTensor;
import dev.layerscope.compare.walk.GraphEvaluator;
import dev.layerscope.compare.walk.LiveValues;
import dev.layerscope.compare.walk.MatchedDump;
import dev.layerscope.compare.walk.Operators;
import dev.layerscope.executorch.Dump;
import dev.layerscope.graph.DumpLayout;
import dev.layerscope.graph.DumpLayout.Meaning;
import dev.layerscope.graph.DumpLayout.Role;
import dev.layerscope.graph.Encodings;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.OpKind;
import dev.layerscope.graph.Operand;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.graph.Value;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.worker.Torch;
import dev.layerscope.worker.Torch.Handle;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Works out what ExecuTorch's files leave unsaid: the order of each dumped tensor's axes, and which
 * operands the added quantize and convert tensors are. Shapes decide where they can, and replays
 * elsewhere.
 */
public final class LayoutInference implements GraphEvaluator {
  private static final int MOST_AXES = 5;
  // An order must be this much nearer to the replay than the usual one.
  private static final double CLEARER = 4;
  private static final double RELATED_DB = 10;

  /**
   * What was worked out.
   *
   * @param network the network, with its layout complete
   * @param axes the order of each layer that has more than one
   * @param foreignWeights whether several layers have weights, and none matches its replay
   */
  public record Result(Network network, Map<String, List<Integer>> axes, boolean foreignWeights) {}

  private final Operators operators;
  private final Network network;
  private final MatchedDump matched;
  private final Iterator<StoredTensor> inputs;
  private final LiveValues held;
  private final Map<DumpLayout.Key, StoredTensor> raw = new LinkedHashMap<>();
  private final Map<DumpLayout.Key, Meaning> tensors;
  private final Map<String, DumpLayout.Key> results = new HashMap<>();
  private final Map<Operand, DumpLayout.Key> reads = new HashMap<>();
  private final Map<String, Encoding> encodings;
  private final Map<Operand, Encoding> requantized = new HashMap<>();
  private final Map<String, List<Integer>> axes = new HashMap<>();
  private final Set<String> channelsLast = new HashSet<>();
  private int unrelated;
  private boolean related;

  private LayoutInference(Operators operators, Sample sample, Dump dump) {
    this.operators = operators;
    network = operators.network();
    matched = new MatchedDump(network, dump);
    inputs = sample.inputs().iterator();
    held = new LiveValues(operators.torch());
    tensors = new LinkedHashMap<>(network.layout().tensors());
    encodings = new HashMap<>(network.encodings().values());
    for (DeviceTensor tensor : matched.tensors()) {
      if (tensors.containsKey(tensor.key())) {
        raw.put(tensor.key(), tensor.raw());
        if (tensor.meaning().role() == Role.RESULT) {
          results.put(tensor.meaning().value(), tensor.key());
        }
      }
    }
  }

  public static Result of(Torch torch, Network network, Sample sample, Dump dump) {
    var inference = new LayoutInference(new Operators(torch, network), sample, dump);
    GraphEvaluator.walk(inference.operators, List.of(inference), _ -> true);
    return inference.result();
  }

  private Result result() {
    DumpLayout known = network.layout();
    var layout = new DumpLayout(tensors, reads, known.partitions(), known.cpuNodes(), known.taps());
    var rounding = new Encodings(encodings, requantized, network.encodings().halfPrecision());
    var complete =
        new Network(network.graph(), network.constants(), rounding, network.partitions(), layout);
    return new Result(complete, axes, !related && unrelated > 1);
  }

  @Override
  public void evaluate(Node node) {
    var operands = new ArrayList<Handle>();
    for (int slot = 0; slot < node.inputs().size(); slot++) {
      operands.add(operand(node, slot));
    }
    List<Handle> replays = operators.evaluate(node, inputs, operands::get);
    for (int i = 0; i < replays.size(); i++) {
      Value value = node.outputs().get(i);
      Handle replay = replays.get(i);
      DumpLayout.Key key = results.get(value.name());
      held.put(
          value.name(),
          key != null
              ? orient(node, value, key, replay)
              : matched.decode(operators, value).orElse(replay));
    }
    Value first = node.outputs().getFirst();
    if (results.containsKey(first.name())) {
      findConversions(node, operands, replays.getFirst());
      if (!related && node.is(OpKind.CONVOLUTION, OpKind.LINEAR)) {
        Optional<Deviation> apart = operators.distance(replays.getFirst(), held.get(first.name()));
        related = apart.filter(found -> found.sqnr() < RELATED_DB).isEmpty();
        unrelated++;
      }
    }
  }

  /** A float that enters a partition is read from the quantize node that was added for it. */
  private Handle operand(Node node, int slot) {
    String name = node.inputs().get(slot);
    if (!network.graph().computes(name)) {
      return operators.constant(name, true);
    }
    Node producer = network.graph().producer(name);
    if (network.together(node, producer) || producer.kind() == Node.Kind.BOUNDARY) {
      return held.get(name);
    }
    List<DeviceTensor> fitting = copies(node, name, Role.QUANTIZE);
    DeviceTensor copy =
        fitting.stream()
            .filter(one -> isTaken(one.key()))
            .findFirst()
            .or(() -> fitting.stream().filter(this::holdsItsValue).findFirst())
            .or(() -> fitting.stream().findFirst())
            .orElse(null);
    if (copy == null) {
      return held.get(name);
    }
    encodings.putIfAbsent(name, requireNonNull(copy.meaning().encoding()));
    return adopt(node, slot, copy);
  }

  /** An operand may have been put on another grid for this node alone. */
  private void findConversions(Node node, List<Handle> operands, Handle replay) {
    Handle given = held.get(node.result());
    Handle best = replay;
    for (int slot = 0; slot < operands.size(); slot++) {
      String name = node.inputs().get(slot);
      if (!network.graph().computes(name)) {
        continue;
      }
      for (DeviceTensor copy : copies(node, name, Role.CONVERT)) {
        if (holdsItsValue(copy)) {
          var other = new ArrayList<>(operands);
          other.set(slot, decode(copy));
          Handle tried = operators.run(node, other::get).getFirst();
          if (noise(tried, given) < noise(best, given)) {
            operands.set(slot, adopt(node, slot, copy));
            best = tried;
          }
        }
      }
    }
  }

  private Handle adopt(Node node, int slot, DeviceTensor copy) {
    var operand = new Operand(node.name(), slot);
    Encoding encoding = requireNonNull(copy.meaning().encoding());
    tensors.put(copy.key(), copy.meaning());
    reads.put(operand, copy.key());
    if (!encoding.equals(encodings.get(copy.meaning().value()))) {
      requantized.put(operand, encoding);
    }
    return decode(copy);
  }

  /**
   * The added tensors in a node's partition that could be a value in a role, in each order that
   * fits.
   */
  private List<DeviceTensor> copies(Node node, String name, Role role) {
    Value value = network.graph().value(name);
    var found = new ArrayList<DeviceTensor>();
    for (var entry : raw.entrySet()) {
      DumpLayout.Key key = entry.getKey();
      StoredTensor stored = entry.getValue();
      Meaning meaning = requireNonNull(tensors.get(key));
      if (!value.isFloat()
          || meaning.encoding() == null
          || !network.partition(node).equals(OptionalInt.of(key.partition()))) {
        continue;
      }
      if (meaning.role() == role && meaning.value().equals(name)) {
        found.add(new DeviceTensor(key, meaning, stored));
      } else if (!isTaken(key)
          && !key.name().contains("permute")
          && key.name().contains("_quantize_") == (role == Role.QUANTIZE)) {
        for (List<Integer> order : orders(value, stored, false)) {
          var guess = new Meaning(name, role, meaning.encoding(), order, -1);
          found.add(new DeviceTensor(key, guess, stored));
        }
      }
    }
    return found;
  }

  private boolean isTaken(DumpLayout.Key key) {
    return requireNonNull(tensors.get(key)).role() != Role.UNUSED;
  }

  /** HTP's own quantize goes through fp16, which is coarser than a step of 16 bits. */
  private boolean holdsItsValue(DeviceTensor copy) {
    Value value = network.graph().value(copy.meaning().value());
    Encoding encoding = requireNonNull(copy.meaning().encoding());
    double steps = Math.max(1.5, Math.scalb(1.0, encoding.bits() - 9));
    Handle rounded = operators.round(held.get(value.name()), encoding, value.type().dtype());
    Optional<Deviation> apart = operators.distance(rounded, decode(copy));
    return apart.filter(found -> found.maxError() <= steps * encoding.scale()).isPresent();
  }

  /** Settles the order of a result's axes, and returns its values. */
  private Handle orient(Node node, Value value, DumpLayout.Key key, Handle replay) {
    StoredTensor stored = requireNonNull(raw.get(key));
    boolean usuallyLast =
        node.is(OpKind.LAYOUT_SENSITIVE) || node.inputs().stream().anyMatch(channelsLast::contains);
    var orders = new ArrayList<>(orders(value, stored, node.is(OpKind.PERMUTE)));
    if (usuallyLast && orders.remove(channelsLast(value.type().rank()))) {
      orders.addFirst(channelsLast(value.type().rank()));
    }
    List<Integer> chosen = orders.isEmpty() ? List.of() : orders.getFirst();
    double least = orders.size() < 2 ? 0 : noise(replay, decode(inOrder(key, chosen))) / CLEARER;
    for (List<Integer> order : Iterables.skip(orders, 1)) {
      double noise = noise(replay, decode(inOrder(key, order)));
      if (noise < least) {
        least = noise;
        chosen = order;
      }
    }
    tensors.put(key, inOrder(key, chosen).meaning());
    if (chosen.size() > 2) {
      axes.put(node.layerName(value), chosen);
      if (chosen.equals(channelsLast(chosen.size()))) {
        channelsLast.add(value.name());
      }
    }
    return decode(inOrder(key, chosen));
  }

  /** A dumped tensor, taken to have its axes in {@code order}. */
  private DeviceTensor inOrder(DumpLayout.Key key, List<Integer> order) {
    Meaning old = requireNonNull(tensors.get(key));
    var meaning = new Meaning(old.value(), old.role(), old.encoding(), order, old.outputFromEnd());
    return new DeviceTensor(key, meaning, requireNonNull(raw.get(key)));
  }

  /** The orders that give a tensor's shape. QNN has two, but a permute may have absorbed others. */
  private static List<List<Integer>> orders(Value value, StoredTensor stored, boolean any) {
    int rank = value.type().rank();
    List<Integer> same = IntStream.range(0, rank).boxed().toList();
    Stream<List<Integer>> all =
        any && rank <= MOST_AXES ? Collections2.orderedPermutations(same).stream() : Stream.empty();
    return Stream.concat(Stream.of(same, channelsLast(rank)), all)
        .distinct()
        .filter(order -> value.type().inOrder(order).shape().equals(stored.type().shape()))
        .toList();
  }

  private static List<Integer> channelsLast(int rank) {
    return IntStream.range(0, rank)
        .mapToObj(axis -> axis == 0 ? 0 : axis == rank - 1 ? 1 : axis + 1)
        .toList();
  }

  private Handle decode(DeviceTensor tensor) {
    return tensor.decode(operators, network.graph().value(tensor.meaning().value()));
  }

  private double noise(Handle expected, Handle found) {
    return operators.distance(expected, found).map(Deviation::mse).orElse(Double.NaN);
  }

  @Override
  public void release(String value) {
    held.release(value);
  }
}
