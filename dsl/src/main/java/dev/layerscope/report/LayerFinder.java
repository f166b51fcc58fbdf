package dev.layerscope.report;

import com.google.common.collect.Lists;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.graph.OpKind;
import dev.layerscope.text.Suggestions;
import java.util.List;
import java.util.stream.Stream;

/** Finds the layer that a user means. */
public final class LayerFinder {

  private LayerFinder() {}

  /** By name; or else by a module's whole path; or else by the end of one. */
  public static Layer find(List<Layer> layers, String name) {
    return layers.get(position(Lists.transform(layers, Layer::info), name));
  }

  /** As {@link #find}, but the layer's position. */
  public static int position(List<LayerInfo> layers, String name) {
    int named = Lists.transform(layers, LayerInfo::name).indexOf(name);
    return named >= 0 ? named : layers.indexOf(lastLayerOf(layers, module(layers, name)));
  }

  /** A module's last layer that does more than rearrange or requantize, or else its very last. */
  private static LayerInfo lastLayerOf(List<LayerInfo> layers, String module) {
    List<LayerInfo> own =
        layers.reversed().stream().filter(layer -> layer.module().equals(module)).toList();
    return own.stream()
        .filter(layer -> !OpKind.is(layer.op(), OpKind.RESHAPE, OpKind.PERMUTE, OpKind.PER_TENSOR))
        .findFirst()
        .orElse(own.getFirst());
  }

  private static String module(List<LayerInfo> layers, String name) {
    List<String> modules =
        layers.stream().map(LayerInfo::module).filter(path -> !path.isEmpty()).distinct().toList();
    List<String> matches =
        modules.contains(name)
            ? List.of(name)
            : modules.stream().filter(path -> path.endsWith("." + name)).toList();
    if (matches.isEmpty()) {
      List<String> names =
          Stream.concat(layers.stream().map(LayerInfo::name), modules.stream()).toList();
      throw new LayerscopeException(
          "There is no layer or module '%s'. The nearest are: %s."
              .formatted(name, Suggestions.nearest(name, names)));
    }
    if (matches.size() > 1) {
      throw new LayerscopeException(
          "%s modules end in '%s'. Name one, such as: %s."
              .formatted(matches.size(), name, Suggestions.nearest(name, matches)));
    }
    return matches.getFirst();
  }
}
