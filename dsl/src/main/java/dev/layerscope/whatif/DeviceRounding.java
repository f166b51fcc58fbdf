package dev.layerscope.whatif;

import dev.layerscope.compare.walk.DeviceReplay;
import dev.layerscope.compare.walk.GraphEvaluator;
import dev.layerscope.compare.walk.Operators;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Value;
import dev.layerscope.worker.Torch;
import dev.layerscope.worker.Torch.Handle;
import java.util.Map;
import java.util.Set;

/**
 * Adds to a what-if, node by node, how far the device's result is from the rounded replay. At each
 * node it must run after {@code device}, and before the what-if's evaluator, which reads {@code
 * changes}.
 */
record DeviceRounding(
    Operators operators, DeviceReplay device, Set<String> except, Map<String, TensorEdit> changes)
    implements GraphEvaluator {
  @Override
  public void evaluate(Node node) {
    Torch torch = operators.torch();
    for (Value value : node.outputs()) {
      if (value.isFloat()
          && operators.network().partition(node).isPresent()
          && !except.contains(value.name())
          && !node.isRandom()) {
        Handle rounded = device.rounded(node, value, device.replays(node, value).getLast());
        Handle error = torch.apply("aten.sub.Tensor", device.get(value), rounded);
        Handle finite = torch.apply("aten.nan_to_num.default", error, 0.0, 0.0, 0.0);
        changes.put(value.name(), new TensorEdit.Add(finite));
      }
    }
  }

  @Override
  public void release(String value) {
    changes.remove(value);
  }
}
