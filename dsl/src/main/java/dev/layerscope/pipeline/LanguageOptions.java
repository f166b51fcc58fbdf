package dev.layerscope.pipeline;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.io.Io;
import dev.layerscope.io.Json;
import dev.layerscope.io.OwnCode;
import java.nio.file.Path;
import java.util.Optional;
import java.util.OptionalInt;
import tools.jackson.databind.node.ObjectNode;

/**
 * How a stock language model becomes steps.
 *
 * @param layers how many of its blocks to keep
 * @param context the tokens of one sample
 * @param decodeSteps how many of those go through decode; by default a quarter, and at most 8
 * @param tokens about how many tokens to evaluate on
 * @param text the file of the text, unless that is the bundled one
 */
public record LanguageOptions(
    OptionalInt layers, int context, OptionalInt decodeSteps, int tokens, Optional<Path> text) {
  public static final LanguageOptions DEFAULT =
      new LanguageOptions(OptionalInt.empty(), 128, OptionalInt.empty(), 512, Optional.empty());

  private static final String BUNDLED = "dev/layerscope/default-text.txt";
  // No tokenizer's tokens are this long on average, so the rest of a long text is never needed.
  private static final long MOST_CHARACTERS_A_TOKEN = 32;

  public LanguageOptions {
    layers.ifPresent(count -> require("layers", count, 1));
    require("context", context, 4);
    decodeSteps.ifPresent(count -> require("decodeSteps", count, 2));
    require("tokens", tokens, 1);
  }

  private static void require(String option, int count, int least) {
    if (count < least) {
      throw new LayerscopeException(
          "%s(%s) is too few. Give %s or more.".formatted(option, count, least));
    }
  }

  /** The worker's {@code requests.Language}. It reads the text. */
  ObjectNode toJson() {
    int steps = decodeSteps.orElse(Math.clamp(context / 4, 2, 8));
    if (steps >= context) {
      throw new LayerscopeException(
          "decodeSteps(%s) leaves no token of context(%s) for the prefill. Give fewer steps, or a longer context."
              .formatted(steps, context));
    }
    String whole =
        text.map(Io::readText)
            .orElseGet(
                () -> new String(requireNonNull(OwnCode.files(BUNDLED).get(BUNDLED)), UTF_8));
    long needed = MOST_CHARACTERS_A_TOKEN * (tokens + 10L * context);
    String start = whole.lines().collect(joining("\n"));
    int end = (int) Math.min(needed, start.codePointCount(0, start.length()));
    return Json.object(
        "layers", layers,
        "context", context,
        "decodeSteps", steps,
        "tokens", tokens,
        "text", start.substring(0, start.offsetByCodePoints(0, end)));
  }

  /** The calls that set those options which differ from the default. */
  @Override
  public String toString() {
    var calls = new StringBuilder();
    layers.ifPresent(count -> calls.append(".layers(" + count + ")"));
    calls.append(context == DEFAULT.context ? "" : ".context(" + context + ")");
    decodeSteps.ifPresent(count -> calls.append(".decodeSteps(" + count + ")"));
    calls.append(tokens == DEFAULT.tokens ? "" : ".tokens(" + tokens + ")");
    text.ifPresent(file -> calls.append(".text(\"" + file.getFileName() + "\")"));
    return calls.toString();
  }
}
