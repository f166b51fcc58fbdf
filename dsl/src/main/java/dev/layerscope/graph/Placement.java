package dev.layerscope.graph;

import dev.layerscope.tensor.DType;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What a lowering decided beside the graph.
 *
 * @param fallbacks why each node that is on the CPU is there
 * @param operators the value behind each of QNN's operators, by its name in a timing profile
 * @param coded the inputs and outputs that the program has as codes, with the type of the codes
 */
public record Placement(
    Map<String, Fallback> fallbacks,
    Map<DumpLayout.Key, String> operators,
    Map<String, DType> coded) {
  public static final Placement UNKNOWN = new Placement(Map.of(), Map.of(), Map.of());

  /** Why a node that is on the CPU is there. */
  public String whyOnCpu(String node) {
    Fallback fallback = fallbacks.get(node);
    if (fallback != null) {
      return fallback.explanation();
    }
    return fallbacks.isEmpty()
        ? "the saved program does not say"
        : "QNN takes it, but the partitioner left it out";
  }

  /** The partitioner's check that a node failed, and what QNN printed about it. */
  public record Fallback(String reason, List<String> said) {
    private static final Pattern OLD_CHIP =
        Pattern.compile("incorrect Value (\\d\\d), expected >= (\\d\\d)");

    public boolean isAskedFor() {
      return reason.startsWith("skipped");
    }

    /** Whether a rehearsal has decided it by {@link LpaiOperators}, and no SDK was asked. */
    public boolean isByLpaisRules() {
      return reason.startsWith("lpai ");
    }

    public boolean needsNewerChip() {
      return said.stream().anyMatch(OLD_CHIP.asPredicate());
    }

    public String explanation() {
      Matcher chips = OLD_CHIP.matcher(String.join("\n", said));
      if (chips.find()) {
        return "Hexagon V%s refuses it at these bits, which take V%s (QNN says: %s)"
            .formatted(chips.group(1), chips.group(2), chips.group());
      }
      return switch (reason) {
        case "skipped node" -> "the recipe's onCpu";
        case "skipped op" -> "the recipe's opsOnCpu";
        case "boundary" -> "LPAI leaves quantizing and dequantizing to the CPU";
        case "lpai operator" -> "LPAI lacks this operator";
        case "lpai integer" -> "its result is an integer or a boolean, which LPAI does not compute";
        case "lpai follows" -> "it is a cast or a constant of an operator on the CPU";
        case "lpai float" -> "it is in float here, and LPAI computes only in fixed point";
        case "dtype" -> "QNN has no such type of tensor";
        case "shape" -> "its shape depends on the data";
        case "constant" -> "it reads only constants, and QNN refuses a partition without an input";
        case "unsupported" -> "QNN has no such operator";
        case "unimplemented", "no builder" -> "ExecuTorch has no QNN builder for this operator";
        default ->
            // The lines after the first only repeat that validation failed.
            said.stream()
                .findFirst()
                .map(line -> "QNN rejects it: " + line.replaceFirst("^\\[\\d+]", "a tensor"))
                .orElse("ExecuTorch's builder does not take these arguments");
      };
    }
  }
}
