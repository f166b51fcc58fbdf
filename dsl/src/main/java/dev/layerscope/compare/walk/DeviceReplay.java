package dev.layerscope.compare.walk;

import dev.layerscope.graph.DumpLayout;
import dev.layerscope.graph.Graph;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.OpKind;
import dev.layerscope.graph.Operand;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.graph.Value;
import dev.layerscope.tensor.DType;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.worker.Torch;
import dev.layerscope.worker.Torch.Handle;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Set;

/**
 * D, and each node replayed in float64 from the tensors that it read on the device. A value that
 * the dump lacks is stood in for by its replay, so that its consumers can still be judged.
 */
public final class DeviceReplay implements GraphEvaluator {

  private final Operators operators;
  private final Network network;
  private final Graph graph;
  private final MatchedDump dump;
  private final Iterator<StoredTensor> inputs;
  private final LiveValues values;
  private final LiveValues unrounded;
  private final Set<String> guessed = new HashSet<>();
  private List<Handle> latest = List.of();

  public DeviceReplay(Operators operators, Sample sample, MatchedDump dump) {
    this.operators = operators;
    this.network = operators.network();
    this.graph = network.graph();
    this.dump = dump;
    inputs = sample.inputs().iterator();
    values = new LiveValues(operators.torch());
    unrounded = new LiveValues(operators.torch());
  }

  @Override
  public void evaluate(Node node) {
    boolean input = node.kind() == Node.Kind.INPUT;
    Torch torch = operators.torch();
    latest = torch.scoped(() -> operators.evaluate(node, inputs, slot -> operand(node, slot)));
    for (int i = 0; i < latest.size(); i++) {
      Value value = node.outputs().get(i);
      Handle replay = latest.get(i);
      if (graph.users(value.name()).stream().anyMatch(this::mayReadUnrounded)) {
        unrounded.put(
            value.name(), node.is(OpKind.RESHAPE) ? replays(node, value).getLast() : replay);
      }
      if (dump.isTapped()
          && dump.own(value.name()).isEmpty()
          && !(knowsInputs(node) && (input || node.moves()))) {
        guessed.add(value.name());
      }
      Handle held =
          input
              ? replay
              : dump.decode(operators, value).orElseGet(() -> rounded(node, value, replay));
      values.put(value.name(), held);
    }
  }

  /** Whether HTP may fold a node into its producer: a ReLU, or reshapes into another encoding. */
  private boolean mayReadUnrounded(Node node) {
    if (!node.is(OpKind.RESHAPE)) {
      return node.is(OpKind.CLAMP);
    }
    Value result = node.outputs().getFirst();
    String source = node.inputs().getFirst();
    return graph.computes(source)
        && (!network.encoding(result).equals(network.encoding(graph.value(source)))
            || graph.users(result.name()).stream()
                .filter(one -> one.is(OpKind.RESHAPE))
                .anyMatch(this::mayReadUnrounded));
  }

  /** Whether a node's replay starts from what the device had. Between taps, that is not known. */
  public boolean knowsInputs(Node node) {
    return node.inputs().stream().noneMatch(guessed::contains);
  }

  /** A replay as the device would round it. */
  public Handle rounded(Node node, Value value, Handle replay) {
    DType dtype = value.type().dtype();
    if (network.isHalf(node, value.name())) {
      return operators.roundToHalf(replay, dtype);
    }
    Encoding encoding = network.encoding(value).orElse(null);
    return encoding != null && network.partition(node).isPresent()
        ? operators.round(replay, encoding, dtype)
        : operators.cast(replay, dtype);
  }

  /** What a node read in a slot, widened to float64 if it is a float. */
  public Handle operand(Node node, int slot) {
    String name = node.inputs().get(slot);
    DType dtype = network.type(name).dtype();
    boolean computed = graph.computes(name);
    Handle operand =
        computed
            ? dump.read(node, slot)
                .map(tensor -> decode(tensor, name))
                .orElseGet(() -> asRead(node, slot))
            : operators.constant(name, true);
    if (network.isHalf(node, name) && !(computed && network.together(node, graph.producer(name)))) {
      operand = operators.roundToHalf(operand, dtype);
    }
    return dtype.isFloat() ? operators.cast(operand, DType.FLOAT64) : operand;
  }

  /**
   * An operand whose copy is not dumped. A partition rounds a value that enters it, and one that a
   * node reads in another encoding.
   */
  private Handle asRead(Node node, int slot) {
    String name = node.inputs().get(slot);
    boolean rounded =
        network.partition(node).isPresent()
            && (!network.together(node, graph.producer(name))
                || network.encodings().requantized().containsKey(new Operand(node.name(), slot)));
    Encoding encoding = network.encoding(node, slot).orElse(null);
    return rounded && encoding != null
        ? operators.round(values.get(name), encoding, network.type(name).dtype())
        : values.get(name);
  }

  /** A dumped tensor's values, decoded only once if it is the value's own. */
  public Handle decode(DeviceTensor tensor, String value) {
    boolean own = tensor.meaning().role() == DumpLayout.Role.RESULT;
    return own ? values.get(value) : tensor.decode(operators, graph.value(value));
  }

  /** A value as the device holds it, or its stand-in. An input is as it was given. */
  public Handle get(Value value) {
    return values.get(value.name());
  }

  /**
   * The unrounded results that would be right for a value of the node that was evaluated last: one,
   * or two if it may be folded.
   */
  public List<Handle> replays(Node node, Value value) {
    Handle plain = latest.get(node.outputs().indexOf(value));
    String source = node.inputs().stream().findFirst().orElse("");
    if (!mayReadUnrounded(node)
        || !graph.computes(source)
        || !network.together(node, graph.producer(source))) {
      return List.of(plain);
    }
    List<Handle> folded =
        operators.run(node, slot -> slot == 0 ? unrounded.get(source) : operand(node, slot));
    return List.of(plain, folded.getFirst());
  }

  @Override
  public void release(String value) {
    values.release(value);
    unrounded.release(value);
  }
}
