package dev.layerscope.compare;

import static java.util.Objects.requireNonNull;

import dev.layerscope.compare.stats.Residual;
import dev.layerscope.compare.walk.DeviceReplay;
import dev.layerscope.compare.walk.DeviceTensor;
import dev.layerscope.compare.walk.MatchedDump;
import dev.layerscope.compare.walk.Operators;
import dev.layerscope.graph.DumpLayout;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Value;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.worker.Torch;
import dev.layerscope.worker.Torch.Handle;
import dev.layerscope.worker.Torch.Reading;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Measures the device's own error at one value, and at each further copy that it makes of it. */
final class DeviceProbe {
  private record Copy(DeviceTensor tensor, Reading values) {}

  private final Value value;
  private final MatchedDump dump;
  private final boolean random;
  private final @Nullable DeviceTensor own;
  private final Reading held;
  private final Reading device;
  private final Reading judged;
  private final List<Reading> replays;
  private final List<Copy> copies = new ArrayList<>();
  private final Map<Integer, Reading> outputs = new HashMap<>();

  /** Queues the readings. The other methods may be called after the next flush. */
  DeviceProbe(
      Operators operators, DeviceReplay evaluator, MatchedDump dump, Node node, Value value) {
    this.value = value;
    this.dump = dump;
    random = node.isRandom();
    Torch torch = operators.torch();
    own = dump.own(value.name()).orElse(null);
    held = torch.read(evaluator.get(value));
    device =
        own != null && node.kind() == Node.Kind.INPUT
            ? torch.read(evaluator.decode(own, value.name()))
            : held;

    boolean indices = Indices.areIndices(node, value);
    UnaryOperator<Handle> comparable =
        result ->
            indices
                ? Indices.select(operators, node, value, evaluator.operand(node, 0), result)
                : result;
    judged = indices ? torch.read(comparable.apply(evaluator.get(value))) : device;
    replays =
        own == null || !evaluator.knowsInputs(node)
            ? List.of()
            : evaluator.replays(node, value).stream().map(comparable).map(torch::read).toList();

    for (DeviceTensor tensor : dump.holders(value.name())) {
      if (!tensor.equals(own)) {
        copies.add(new Copy(tensor, torch.read(tensor.decode(operators, value))));
      }
    }
    for (int index : operators.network().graph().outputPositions(value.name())) {
      DeviceTensor returned = dump.output(index);
      Reading values = torch.read(returned.decode(operators, value));
      copies.add(new Copy(returned, values));
      outputs.put(index, values);
    }
  }

  /** D, if the dump has it. */
  @Nullable Tensor device() {
    return own == null ? null : device.require("D of " + value.name());
  }

  /** What the program returned at a position that holds this value. */
  Tensor output(int index) {
    return requireNonNull(outputs.get(index)).require("output " + index);
  }

  /** Adds the errors of the value and of its copies. {@code exact} is the value in F. */
  void addTo(LayerStatistics statistics, int channelAxis, Tensor exact) {
    if (own == null) {
      statistics.unmeasured(dump.whyMissing(value.name()));
    } else if (random) {
      statistics.unmeasured("it is random, so no replay can match it");
    } else if (replays.isEmpty()) {
      statistics.unmeasured("its own error needs taps on its inputs too");
    } else {
      Encoding grid = own.holdsCodes(value) || dump.isTapped() ? own.meaning().encoding() : null;
      List<Integer> layout = own.meaning().axes();
      Tensor given = judged.require("D of " + value.name());
      String failure = "the host cannot replay it: " + replays.getFirst().failure();
      replays.stream()
          .flatMap(replay -> replay.tensor().stream())
          .map(host -> Residual.of(host, given, grid, channelAxis).tryAxes(host, given, layout))
          .reduce((plain, folded) -> folded.isCloserThan(plain) ? folded : plain)
          .ifPresentOrElse(statistics::addOwn, () -> statistics.unmeasured(failure));
    }
    for (Copy copy : copies) {
      DumpLayout.Meaning meaning = copy.tensor().meaning();
      Encoding grid = value.isFloat() ? meaning.encoding() : null;
      String name = copy.tensor().key().name();
      Tensor given = copy.values().require(name);
      Tensor original = held.tensor().orElse(null);
      // The compiler may cancel a quantize against a dequantize, which leaves a copy unrounded.
      boolean floatsOnGrid = grid != null && copy.tensor().raw().type().dtype().isFloat();
      if (original == null || (floatsOnGrid && given.bytes().mismatch(exact.bytes()) < 0)) {
        continue;
      }
      Residual residual = Residual.of(original, given, grid, channelAxis);
      statistics.addCopy(
          "its copy '" + name + "'", residual.tryAxes(original, given, meaning.axes()));
    }
  }
}
