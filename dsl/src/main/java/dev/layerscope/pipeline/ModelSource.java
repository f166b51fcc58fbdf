package dev.layerscope.pipeline;

import static java.util.stream.Collectors.joining;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.io.Io;
import dev.layerscope.io.Json;
import dev.layerscope.text.Numbers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.UnaryOperator;
import tools.jackson.databind.node.ObjectNode;

/** Where a model comes from. {@code file} is empty for an example, {@code name} for a .pt2. */
public record ModelSource(Kind kind, String file, String name, Optional<LanguageOptions> language) {
  public ModelSource(Kind kind, String file, String name) {
    this(kind, file, name, Optional.empty());
  }

  /** The forms of a model. */
  public enum Kind {
    FACTORY,
    PT2,
    EXAMPLE,
    LLM
  }

  private static final List<String> EXAMPLES =
      List.of(
          "simple",
          "topk",
          "keyword-spotter",
          "streaming-gru",
          "streaming-lstm",
          "resnet50",
          "minilm");

  /** Reads {@code file.py:factory}, {@code file.pt2} or an example's name. */
  public static ModelSource parse(String text) {
    int colon = text.lastIndexOf(':');
    if (text.toLowerCase(Locale.ROOT).endsWith(".pt2")) {
      return new ModelSource(Kind.PT2, existing(text), "");
    }
    if (colon > 0 && text.substring(0, colon).toLowerCase(Locale.ROOT).endsWith(".py")) {
      return new ModelSource(
          Kind.FACTORY, existing(text.substring(0, colon)), text.substring(colon + 1));
    }
    if (text.endsWith(".py")) {
      throw new LayerscopeException(
          "'%s' names no factory. Add the function that returns (module, samples), as in %s:build"
              .formatted(text, text));
    }
    return findExample(
        text,
        "'%s' is not a model. Give file.py:factory, a .pt2 file, or one of the examples: "
            .formatted(text));
  }

  /** A model of the transformers library, by its name on the hub or by its folder. */
  public static ModelSource languageModel(String name, LanguageOptions options) {
    Path folder = Io.path(name).toAbsolutePath().normalize();
    if (!name.isBlank() && Files.isDirectory(folder)) {
      return new ModelSource(
          Kind.LLM, folder.toString(), String.valueOf(folder.getFileName()), Optional.of(options));
    }
    if (!name.matches("\\w[\\w.-]*(/[\\w.-]+)?")) {
      throw new LayerscopeException(
          "'%s' is no folder, and no name of a model on the Hugging Face hub. Give one, such as HuggingFaceTB/SmolLM2-135M-Instruct."
              .formatted(name));
    }
    return new ModelSource(Kind.LLM, "", name, Optional.of(options));
  }

  public static ModelSource example(String name) {
    return findExample(name, "There is no example '%s'. The examples are: ".formatted(name));
  }

  /** The example with that name. If there is none, the error is {@code failure} and their names. */
  private static ModelSource findExample(String name, String failure) {
    UnaryOperator<String> letters = text -> text.toLowerCase(Locale.ROOT).replaceAll("[-_]", "");
    return EXAMPLES.stream()
        .filter(known -> letters.apply(known).equals(letters.apply(name)))
        .findAny()
        .map(known -> new ModelSource(Kind.EXAMPLE, "", known))
        .orElseThrow(() -> new LayerscopeException(failure + String.join(", ", EXAMPLES) + "."));
  }

  private static String existing(String file) {
    return Io.existingFile(file, "model").toString();
  }

  /** The worker's arguments for it. */
  ObjectNode toJson() {
    ObjectNode json = Json.object("kind", kind.name().toLowerCase(Locale.ROOT), "file", file);
    return language
        .map(options -> json.put("name", name).set("options", options.toJson()))
        .orElseGet(() -> json.put("name", name.replace('-', '_')));
  }

  /** The call of the DSL that gives it. */
  public String expression() {
    return language
        .map(options -> "llm(\"" + name + "\")" + options)
        .orElse("model(\"" + this + "\")");
  }

  /** A name without folders, which may be shared. */
  @Override
  public String toString() {
    return switch (kind) {
      case EXAMPLE -> name;
      case LLM ->
          name
              + language.orElseThrow().layers().stream()
                  .mapToObj(count -> " (" + Numbers.count(count, "block") + ")")
                  .collect(joining());
      case PT2 -> String.valueOf(Path.of(file).getFileName());
      case FACTORY -> Path.of(file).getFileName() + ":" + name;
    };
  }
}
