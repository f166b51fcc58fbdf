package dev.layerscope.importer;

import dev.layerscope.api.Deviation;
import dev.layerscope.compare.walk.MatchedDump;
import dev.layerscope.compare.walk.Operators;
import dev.layerscope.executorch.Dump;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.OpKind;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.graph.TensorType;
import dev.layerscope.graph.Value;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.worker.Torch;
import dev.layerscope.worker.Torch.Handle;
import java.lang.foreign.Arena;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.Stream;

/**
 * What the CPU's first operators reveal of a program's inputs, which a dump holds only if a
 * partition reads them.
 */
public final class InputTraces {
  private static final double SAME_DB = 45;

  private final Operators operators;
  private final Network network;
  private final MatchedDump dump;

  public InputTraces(Torch torch, Network network, Dump dump) {
    operators = new Operators(torch, network);
    this.network = network;
    this.dump = new MatchedDump(network, dump);
  }

  /** Whether the CPU's first operators, run on {@code inputs}, give what the dump has. */
  public boolean follow(List<StoredTensor> inputs) {
    var known = new HashMap<String, Handle>();
    Iterator<StoredTensor> next = inputs.iterator();
    try {
      for (Node node : network.graph().nodes()) {
        Stream<String> computed = node.inputs().stream().filter(network.graph()::computes);
        if (network.partition(node).isPresent() || !computed.allMatch(known::containsKey)) {
          continue;
        }
        Function<String, Handle> constant = name -> operators.constant(name, true);
        IntFunction<Handle> operand =
            slot -> known.computeIfAbsent(node.inputs().get(slot), constant);
        List<Handle> results = operators.evaluate(node, next, operand);
        for (int i = 0; i < results.size(); i++) {
          Value value = node.outputs().get(i);
          Encoding encoding = network.encoding(value).orElse(null);
          Handle expected =
              encoding != null && node.kind() == Node.Kind.BOUNDARY
                  ? operators.round(results.get(i), encoding, value.type().dtype())
                  : results.get(i);
          Optional<Handle> found = dump.decode(operators, value);
          Optional<Deviation> apart = found.flatMap(given -> operators.distance(expected, given));
          if (apart.isPresent() && !(apart.get().sqnr() >= SAME_DB)) {
            return false;
          }
          known.put(value.name(), found.orElse(expected));
        }
      }
      return true;
    } finally {
      operators.sweep();
    }
  }

  /** An input from a quantized or converted copy of it. One that nothing reads is zeros. */
  public Optional<Tensor> recover(String input) {
    TensorType type = network.type(input);
    List<Node> users = network.graph().users(input);
    if (users.isEmpty()) {
      return Optional.of(
          Tensor.wrap(
              Arena.ofAuto().allocate(type.bytes(), Long.BYTES), type.dtype(), type.shape()));
    }
    return users.stream()
        .filter(
            node -> node.kind() == Node.Kind.BOUNDARY || node.is(OpKind.CAST, OpKind.EDGE_CLONE))
        .map(node -> node.outputs().getFirst())
        .flatMap(value -> dump.decode(operators, value).stream())
        .findFirst()
        .flatMap(
            values -> {
              Torch.Reading reading = operators.torch().read(operators.cast(values, type.dtype()));
              operators.sweep();
              operators.torch().flush();
              return reading.tensor().map(Tensor::copy);
            });
  }
}
