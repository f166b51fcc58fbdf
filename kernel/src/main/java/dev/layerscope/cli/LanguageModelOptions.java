package dev.layerscope.cli;

import dev.layerscope.LanguageModel;
import dev.layerscope.Layerscope;
import dev.layerscope.Model;
import dev.layerscope.api.LayerscopeException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options of a model that is named as {@code llm:NAME}. */
final class LanguageModelOptions {
  private static final String PREFIX = "llm:";

  @Option(
      names = "--layers",
      paramLabel = "N",
      description = "Keep only the first N blocks of a language model.")
  @Nullable Integer layers;

  @Option(
      names = "--context",
      paramLabel = "N",
      description = "The tokens that a language model's cache holds; 128 by default.")
  @Nullable Integer context;

  @Option(
      names = "--text",
      paramLabel = "FILE",
      description =
          "The text that a language model is calibrated and evaluated on, in place of the bundled one.")
  @Nullable String text;

  /** Empty if {@code name} is that of another kind of model. */
  Optional<Model> model(String name) {
    if (!name.startsWith(PREFIX)) {
      if (layers != null || context != null || text != null) {
        throw new LayerscopeException(
            "--layers, --context and --text are for a language model, and %s is none. Name one as llm:NAME, or leave them out."
                .formatted(name));
      }
      return Optional.empty();
    }
    LanguageModel model = Layerscope.llm(name.substring(PREFIX.length()));
    model = layers == null ? model : model.layers(layers);
    model = context == null ? model : model.context(context);
    return Optional.of((text == null ? model : model.text(text)).model());
  }
}
