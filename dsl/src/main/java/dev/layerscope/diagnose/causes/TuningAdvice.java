package dev.layerscope.diagnose.causes;

import static dev.layerscope.options.Precision.BLOCK_SIZE;

import dev.layerscope.api.Observer;
import dev.layerscope.api.Recipe;
import dev.layerscope.finding.Remedy;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.OpKind;
import dev.layerscope.options.Precision;
import dev.layerscope.options.RecipeOption;
import dev.layerscope.options.RecipeValues;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * Adds to an advice the options that may help at the same bits. No forecast can confirm them, so
 * their recipe comes after the advice's own.
 */
record TuningAdvice(DiagnosisContext context, Advice advice) {
  /** For the weights of the nodes behind these values. */
  Advice forWeights(List<String> values) {
    boolean applies =
        context.weights().stream()
            .anyMatch(
                one ->
                    one.hasChannels()
                        && one.grid().bits() <= Byte.SIZE
                        && values.contains(one.node().result()));
    if (applies
        && Precision.of(context.recipe().precision()) == Precision.A16W4
        && context.tokenSteps().isPresent()) {
      return inBlocks();
    }
    return with(
        applies && !RecipeValues.of(context.recipe().options()).has(RecipeOption.TUNE_WEIGHTS),
        "At the same bits, tuneWeights() and correctBiases() make part of their errors cancel.",
        "Tuned weights and corrected biases",
        recipe -> recipe.tuneWeights().correctBiases());
  }

  /** Language models ship with 4 bits, so this comes before the advice to take more. */
  private Advice inBlocks() {
    Recipe recipe = context.recipe().blocks(BLOCK_SIZE).perChannelLinear().tuneWeights();
    return new Advice(
        advice.blame(),
        advice.text()
            + " At 4 bits, give each %s weights a scale with blocks(%s), and let tuneWeights() make their errors cancel."
                .formatted(BLOCK_SIZE, BLOCK_SIZE),
        Remedies.either(List.of(new Remedy("Tuned weights in blocks", recipe)), advice.remedies()));
  }

  /** For values with unequal channels, if only layers with weights read one of them. */
  Advice forChannels(Stream<String> values) {
    return with(
        values.anyMatch(this::isOnlyReadWithWeights),
        "At the same bits, equalize() may move the channels' scales into the next weights.",
        "Equalized channels",
        Recipe::equalize);
  }

  Advice forRanges() {
    return with(
        !context.recipe().options().observer().equals(Optional.of(Observer.HISTOGRAM)),
        "One option is tuneRanges(), which chooses each range by the error that it causes.",
        "Ranges chosen by their error",
        Recipe::tuneRanges);
  }

  private boolean isOnlyReadWithWeights(String value) {
    List<Node> readers = context.graph().users(value);
    return !readers.isEmpty()
        && readers.stream()
            .allMatch(
                one ->
                    one.is(OpKind.CONVOLUTION, OpKind.LINEAR)
                        || (one.is(OpKind.RELU, OpKind.RESHAPE, OpKind.PERMUTE)
                            && isOnlyReadWithWeights(one.result())));
  }

  private Advice with(boolean applies, String sentence, String name, UnaryOperator<Recipe> edit) {
    Recipe now = context.recipe();
    if (!applies
        || !now.isQuantized()
        || now.options().training().isPresent()
        || edit.apply(now).equals(now)) {
      return advice;
    }
    List<Remedy> remedies =
        Remedies.either(advice.remedies(), List.of(new Remedy(name, edit.apply(now))));
    return new Advice(advice.blame(), advice.text() + " " + sentence, remedies);
  }
}
