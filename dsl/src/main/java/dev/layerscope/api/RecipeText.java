package dev.layerscope.api;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** A recipe as the Java expression that makes it. */
final class RecipeText {
  private RecipeText() {}

  static String of(RecipeOptions options) {
    var text =
        new StringBuilder(
            options
                .precision()
                .replace("fp16a8w", "fp16w8")
                .replaceAll("(\\d+)a(\\d+)w.*", "a$1w$2")
                .toUpperCase(Locale.ROOT));
    options.blockSize().ifPresent(size -> text.append(".blocks(" + size + ")"));
    text.append(options.foldConstants() ? ".foldConstants()" : "");
    text.append(call(".rewriteOps(", options.rewrittenOps()));
    options.perChannelLinear().ifPresent(_ -> text.append(".perChannelLinear()"));
    options.perChannelConv().ifPresent(each -> text.append(".perChannelConv(" + each + ")"));
    options.perChannelEmbedding().ifPresent(_ -> text.append(".perChannelEmbedding()"));
    options.symmetric().ifPresent(_ -> text.append(".symmetric()"));
    options.observer().ifPresent(observer -> text.append(".observer(" + observer + ")"));
    options
        .headroom()
        .ifPresent(factor -> text.append(".headroom(" + Expressions.literal(factor) + ")"));
    options
        .maskLimit()
        .ifPresent(limit -> text.append(".limitMasks(" + Expressions.literal(limit) + ")"));
    text.append(options.fitBiases() ? ".fitBiases()" : "");
    text.append(options.unsignedCodes() ? ".unsignedCodes()" : "");
    var names = new ArrayList<String>();
    List<RecipeOptions.Part> parts = options.parts();
    for (int i = 0; i < parts.size(); i++) {
      names.add(parts.get(i).name());
      if (i + 1 == parts.size() || !opening(parts.get(i + 1)).equals(opening(parts.get(i)))) {
        text.append(call(opening(parts.get(i)), names));
        names.clear();
      }
    }
    text.append(call(".unquantized(", options.unquantized()));
    text.append(call(".unquantizedOps(", options.unquantizedOps()));
    options
        .annotations()
        .forEach(function -> text.append(Expressions.call(".annotatedBy", function)));
    options
        .quantizer()
        .ifPresent(function -> text.append(Expressions.call(".quantizer", function)));
    options.training().map(RecipeText::training).ifPresent(text::append);
    return text
        + call(".onCpu(", options.cpuNodes())
        + call(".opsOnCpu(", options.cpuOps())
        + (options.stateOnCpu() ? ".stateOnCpu()" : "");
  }

  private static String training(RecipeOptions.Training training) {
    return training
        .function()
        .map(function -> Expressions.call(".trainedBy", function))
        .orElse(Expressions.call(".trained", training.steps(), training.learningRate()));
  }

  private static String opening(RecipeOptions.Part part) {
    return (part.isType() ? ".moduleTypes(" : part.isModule() ? ".modules(" : ".atenNodes(")
        + of(part.options())
        + ", ";
  }

  private static String call(String opening, List<String> names) {
    return names.isEmpty()
        ? ""
        : names.stream().map(Expressions::literal).collect(joining(", ", opening, ")"));
  }
}
