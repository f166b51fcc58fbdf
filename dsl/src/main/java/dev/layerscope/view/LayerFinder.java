package dev.layerscope.view;

import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerscopeException;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Finds the layer that a user means. */
public final class LayerFinder {
  private static final Pattern ONLY_RESHAPES =
      Pattern.compile("(view|permute|squeeze|unsqueeze)_copy|.*quantize_per_tensor");

  private LayerFinder() {}

  /** By name; or else by a module's whole path; or else by the end of one. */
  public static Layer find(List<Layer> layers, String name) {
    return layers.stream()
        .filter(layer -> layer.name().equals(name))
        .findAny()
        .orElseGet(
            () -> {
              String module = module(layers, name);
              List<Layer> own =
                  layers.reversed().stream()
                      .filter(layer -> layer.info().module().equals(module))
                      .toList();
              return own.stream()
                  .filter(layer -> !ONLY_RESHAPES.matcher(layer.info().op()).matches())
                  .findFirst()
                  .orElse(own.getFirst());
            });
  }

  private static String module(List<Layer> layers, String name) {
    List<String> modules =
        layers.stream()
            .map(layer -> layer.info().module())
            .filter(path -> !path.isEmpty())
            .distinct()
            .toList();
    List<String> matches =
        modules.contains(name)
            ? List.of(name)
            : modules.stream().filter(path -> path.endsWith("." + name)).toList();
    if (matches.isEmpty()) {
      List<String> names =
          Stream.concat(layers.stream().map(Layer::name), modules.stream()).toList();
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
