package dev.layerscope.compare.walk;

import static java.util.Objects.requireNonNull;

import dev.layerscope.api.Deviation;
import dev.layerscope.compare.stats.Moments;
import dev.layerscope.graph.Constant;
import dev.layerscope.graph.Half;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.OpKind;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.tensor.DType;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.worker.Torch;
import dev.layerscope.worker.Torch.Handle;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The graph's operators, constants and roundings, as commands for the worker. */
public final class Operators {

  private static final int BLOCK_SCALE_STEPS = 16;

  private record ConstantKey(String name, boolean quantized) {}

  private final Torch torch;
  private final Network network;
  private final boolean compiled;
  private final Map<ConstantKey, Handle> constants = new HashMap<>();

  public Operators(Torch torch, Network network) {
    this(torch, network, true);
  }

  private Operators(Torch torch, Network network, boolean compiled) {
    this.torch = torch;
    this.network = network;
    this.compiled = compiled;
  }

  /** With the constants and the roundings of the converted model, where lowering changes them. */
  public static Operators converted(Torch torch, Network network) {
    return new Operators(torch, network.asConverted(), false);
  }

  public Torch torch() {
    return torch;
  }

  public Network network() {
    return network;
  }

  /** The node's results, one for each of its outputs, with the operand of each slot as given. */
  public List<Handle> run(Node node, IntFunction<Handle> operand) {
    List<Handle> operands = IntStream.range(0, node.inputs().size()).mapToObj(operand).toList();
    if (node.kind() == Node.Kind.BOUNDARY) {
      return operands;
    }
    Handle result = torch.apply(node.call(), operands);
    return node.several()
        ? node.outputs().stream()
            .map(output -> torch.apply("python.getitem", result, output.index()))
            .toList()
        : List.of(result);
  }

  /** As {@link #run}; but an input's result is the next tensor of {@code inputs}. */
  public List<Handle> evaluate(
      Node node, Iterator<StoredTensor> inputs, IntFunction<Handle> operand) {
    if (node.kind() != Node.Kind.INPUT) {
      return run(node, operand);
    }
    Handle given = torch.load(inputs.next());
    Stream<Handle> fed = IntStream.range(0, node.inputs().size()).mapToObj(operand);
    return List.of(
        node.isFed()
            ? torch.apply(node.call(), Stream.concat(Stream.of(given), fed).toList())
            : given);
  }

  /** A constant as the device has it, or as it was before quantization. */
  public Handle constant(String name, boolean quantized) {
    var key = new ConstantKey(name, quantized && network.isQuantizedConstant(name));
    Handle handle = constants.get(key);
    if (handle == null) {
      handle =
          switch (requireNonNull(network.constants().get(name), name)) {
            case Constant.Stored stored -> torch.load(stored.tensor());
            case Constant.Derived(Node node, StoredTensor original, _, _) ->
                original != null && !quantized
                    ? torch.load(original)
                    : run(node, slot -> operandOfConstant(node, slot)).getFirst();
          };
      torch.keep(handle);
      constants.put(key, handle);
    }
    return handle;
  }

  /** QNN holds the scale of a block in 4 bits, as a share of its channel's largest. */
  private Handle operandOfConstant(Node node, int slot) {
    String name = node.inputs().get(slot);
    Handle plain = constant(name, true);
    if (!compiled || slot != 1 || !node.is(OpKind.PER_BLOCK) || network.partition(node).isEmpty()) {
      return plain;
    }
    long channels = node.outputs().getFirst().type().shape().getFirst();
    Handle rows = torch.apply("aten.reshape.default", plain, List.of(channels, -1));
    Handle largest = torch.apply("aten.amax.default", rows, List.of(1), true);
    Handle unit = torch.apply("aten.div.Scalar", largest, BLOCK_SCALE_STEPS);
    Handle shares = torch.apply("aten.round.default", torch.apply("aten.div.Tensor", rows, unit));
    Handle clamped = torch.apply("aten.clamp.default", shares, 1, BLOCK_SCALE_STEPS);
    Handle rounded = torch.apply("aten.mul.Tensor", clamped, unit);
    return torch.apply("aten.reshape.default", rounded, network.type(name).shape());
  }

  /** Rounds with the converted model's own arithmetic: any other changes some codes. */
  public Handle round(Handle values, Encoding encoding, DType dtype) {
    return torch.apply(
        "layerscope.fake_quantize",
        values,
        encoding.scale(),
        encoding.zeroPoint(),
        encoding.min(),
        encoding.max(),
        dtype);
  }

  /** Rounds to fp16. HTP saturates where IEEE arithmetic would give an infinity. */
  public Handle roundToHalf(Handle values, DType dtype) {
    Handle inside = torch.apply("aten.clamp.default", values, -Half.LARGEST, Half.LARGEST);
    return cast(cast(inside, DType.FLOAT16), dtype);
  }

  /** Flushes, and measures how far apart two tensors are, unless one is empty or has failed. */
  public Optional<Deviation> distance(Handle reference, Handle actual) {
    Torch.Reading one = torch.read(reference);
    Torch.Reading other = torch.read(actual);
    torch.flush();
    Tensor expected = one.tensor().orElse(null);
    Tensor found = other.tensor().orElse(null);
    return expected == null || found == null || found.size() != expected.size()
        ? Optional.empty()
        : Moments.of(expected, found).deviation();
  }

  /** Flushes, and copies a tensor out of the worker. Errors call the tensor {@code name}. */
  public Tensor fetch(Handle handle, String name) {
    Torch.Reading reading = torch.read(handle);
    torch.flush();
    return reading.require(name).copy();
  }

  public Handle cast(Handle values, DType dtype) {
    return torch.apply("aten.to.dtype", values, dtype);
  }

  /** Frees every tensor that no evaluator keeps. */
  public void sweep() {
    constants.values().forEach(torch::release);
    constants.clear();
    torch.sweep();
  }
}
