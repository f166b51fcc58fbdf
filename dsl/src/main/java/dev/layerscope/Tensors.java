package dev.layerscope;

import dev.layerscope.api.Include;
import dev.layerscope.api.Layer;
import dev.layerscope.api.Side;
import dev.layerscope.bundle.TensorName;
import dev.layerscope.compare.Portrait;
import dev.layerscope.tensor.Tensor;
import java.util.List;
import java.util.Set;
import java.util.function.BiConsumer;

/**
 * Where a report gets its layers' tensors: by running a sample again, from a dump or from a bundle.
 */
interface Tensors {
  Tensor values(Layer layer, int sample, Side side);

  Tensor codes(Layer layer, int sample);

  List<Tensor> constants(Layer layer, Side side);

  /** One for each layer; or none, if nothing was compared. */
  List<Portrait> portraits(int sample);

  /**
   * Gives {@code sink} every layer's tensors in these samples, and their constants, as far as they
   * are wanted.
   */
  void export(Set<Integer> samples, Set<Include> wanted, BiConsumer<TensorName, Tensor> sink);
}
