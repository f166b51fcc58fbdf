package dev.layerscope.pipeline;

import dev.layerscope.api.Backend;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Observer;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Target;
import dev.layerscope.executorch.Environment;
import dev.layerscope.graph.Graph;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.options.LoweringKind;
import dev.layerscope.options.Precision;
import dev.layerscope.options.RecipeOption;
import dev.layerscope.options.RecipeValues;
import dev.layerscope.text.Numbers;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;

/** What cannot be combined in one program, with advice for each case. */
public final class Limitations {
  private Limitations() {}

  /** Refuses what ExecuTorch would fail on much later, or silently ignore. */
  public static void check(Recipe recipe, Target target) {
    RecipeValues values = RecipeValues.of(recipe.options());
    boolean half = values.precision().isHalf();
    var options = new LoweringOptions(target);
    if (target.backend() == Backend.LPAI && half) {
      throw new LayerscopeException(
          "LPAI has no fp16. Use A8W8 or A16W8, or lower for htp(" + target.soc() + ").");
    }
    if (target.backend() == Backend.GPU && recipe.isQuantized()) {
      throw new LayerscopeException(
          "ExecuTorch has no quantizer for the GPU, so it cannot take " + recipe + ". Use FP16.");
    }
    if (options.has(LoweringKind.INTEGER_IO) && half) {
      throw new LayerscopeException(
          "integerIo() needs quantized activations, and %s has none. Use A8W8 or A16W8."
              .formatted(recipe));
    }
    boolean trains = recipe.options().training().isPresent();
    Optional<Precision> untrainable =
        values
            .withParts()
            .map(RecipeValues::precision)
            .filter(precision -> trains && !precision.isTrainable())
            .findFirst();
    if (untrainable.isPresent()) {
      throw new LayerscopeException(
          "ExecuTorch cannot train at %s. Use A8W8, A16W8, A16W4 or FP16W8, or do not train."
              .formatted(untrainable.get().id()));
    }
    if (trains && recipe.options().observer().equals(Optional.of(Observer.HISTOGRAM))) {
      throw new LayerscopeException(
          "ExecuTorch cannot train with a histogram. Keep the moving average, or take MIN_MAX, which sets the ranges after training.");
    }
    for (RecipeOption option : RecipeOption.TUNING) {
      if (trains && values.has(option)) {
        throw new LayerscopeException(
            "%s() cannot be combined with training, which sets weights and ranges itself. Leave one of the two out."
                .formatted(option.method()));
      }
    }
    if (values.has(RecipeOption.TUNE_RANGES)
        && recipe.options().observer().equals(Optional.of(Observer.HISTOGRAM))) {
      throw new LayerscopeException(
          "tuneRanges() and observer(HISTOGRAM) both choose the ranges. Leave one of the two out.");
    }
    var _ = options.choices(Environment.X86);
  }

  static void checkBefore(Plan plan, Plan.Purpose purpose) {
    ExportedModel model = plan.model();
    boolean tapped = purpose == Plan.Purpose.DUMP && plan.mode().taps().isPresent();
    if (!model.isOneCall() && plan.recipe().options().training().isPresent()) {
      throw new LayerscopeException(
          "Cannot train a model that has state, steps or another method than forward. Train it in its factory, and quantize it afterwards.");
    }
    if (!model.isOneCall() && tapped) {
      throw new LayerscopeException(
          "Cannot tap a model that has state, steps or another method than forward. Compare it where it can dump: on the emulator or in RPC mode, without onlinePrepare().");
    }
    if (new LoweringOptions(plan.target()).has(LoweringKind.INTEGER_IO)
        && (tapped || !model.state().isEmpty())) {
      throw new LayerscopeException(
          "integerIo() would turn %s into codes too. Leave one of the two out."
              .formatted(tapped ? "the taps" : "the state"));
    }
  }

  static void checkAfter(Plan plan, Network network) {
    Graph graph = network.graph();
    List<String> refused =
        graph.nodes().stream()
            .map(Node::name)
            .filter(name -> needsFixedShapes(network, name))
            .toList();
    if (plan.model().isDynamic() && !refused.isEmpty()) {
      throw new LayerscopeException(
          "QNN takes %s only with fixed shapes, as it does most operators. Export without dynamic(...) and pad the samples, or leave that on the CPU with onCpu(...)."
              .formatted(Numbers.some(refused)));
    }
    Optional<Node> onCpu =
        network.placement().coded().keySet().stream()
            .sorted()
            .filter(graph::computes)
            .flatMap(
                value ->
                    Stream.concat(Stream.of(graph.producer(value)), graph.users(value).stream()))
            .filter(node -> node.kind() != Node.Kind.INPUT && network.partition(node).isEmpty())
            .findFirst();
    if (onCpu.isPresent()) {
      throw new LayerscopeException(
          "With integerIo(), %s would take codes for values: it is on the CPU, at an input or an output. See program.partitions() for the reason, without the option."
              .formatted(onCpu.get().name()));
    }
  }

  private static boolean needsFixedShapes(Network network, String node) {
    return Stream.ofNullable(network.placement().fallbacks().get(node))
        .flatMap(fallback -> fallback.said().stream())
        .anyMatch(line -> line.toLowerCase(Locale.ROOT).matches(".*(static dim|dynamic).*"));
  }
}
