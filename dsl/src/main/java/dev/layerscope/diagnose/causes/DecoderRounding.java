package dev.layerscope.diagnose.causes;

import static dev.layerscope.text.Numbers.brief;
import static dev.layerscope.text.Numbers.decibels;

import com.google.common.collect.Streams;
import dev.layerscope.api.Blame;
import dev.layerscope.api.Recipe;
import dev.layerscope.finding.Remedy;
import dev.layerscope.graph.Graph;
import dev.layerscope.graph.Grid;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.OpKind;
import dev.layerscope.graph.TokenSteps;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.text.Numbers;
import dev.layerscope.whatif.TensorEdit;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * The rounding of a part that every language model has, and that has a remedy of its own. Each is
 * always a suspect, and a finding if it matters at the logits.
 */
abstract class DecoderRounding extends LayerCause {
  private DecoderRounding(String id) {
    super(id);
  }

  abstract Stream<Suspect> suspects(DiagnosisContext context, TokenSteps steps);

  @Override
  final List<Suspect> suspects(DiagnosisContext context) {
    return context.tokenSteps().stream().flatMap(steps -> suspects(context, steps)).toList();
  }

  private static Optional<Suspect> ofWeights(
      DiagnosisContext context, Node node, int slot, String what) {
    String weights = node.inputs().get(slot);
    Grid grid = Grid.of(context.network(), weights).orElse(null);
    if (grid == null || !context.network().isQuantizedConstant(weights)) {
      return Optional.empty();
    }
    double local =
        context.layer(node.result()).recipeError().weights().orElse(Double.POSITIVE_INFINITY);
    Supplier<String> evidence =
        () ->
            "%s %s bits and %s, which alone takes its result to %s."
                .formatted(
                    what,
                    grid.bits(),
                    grid.isPerChannel() ? "a scale for each token" : "one scale for all tokens",
                    decibels(local));
    var changes = new HashMap<String, TensorEdit>(Map.of(weights, new TensorEdit.Lowered()));
    // An embedding's result has the one scale of its table.
    context
        .encoding(node.result())
        .filter(_ -> node.is(OpKind.EMBEDDING) && !grid.isPerChannel())
        .ifPresent(own -> changes.put(node.result(), new TensorEdit.Round(own)));
    return Optional.of(
        new Suspect(node.result(), local, false, evidence, changes, Set.of(node.result())));
  }

  /** The table in which tokens are looked up. */
  static final class Embeddings extends DecoderRounding {
    Embeddings() {
      super("embedding-rounding");
    }

    @Override
    Stream<Suspect> suspects(DiagnosisContext context, TokenSteps steps) {
      return steps.all().stream()
          .flatMap(
              step ->
                  ofWeights(context, step.embedding(), 0, "The tokens' embedding has").stream());
    }

    @Override
    public Advice advice(DiagnosisContext context, Suspect top, List<Suspect> suspects) {
      Node.Origin origin = context.producer(top.value()).origin();
      Recipe wide = context.capabilities().wideThroughout(context.recipe(), context.graph());
      boolean byRows = context.recipe().options().perChannelEmbedding().orElse(false);
      return new Advice(
          Blame.RECIPE,
          "The table needs more bits. Without perChannelEmbedding() it has those of the activations.",
          List.of(
              new Remedy(
                  "A 16-bit embedding", byRows ? withOwn(wide, Recipe.A16W16, origin) : wide)));
    }
  }

  /** A module's path holds in every method, and a node's name may not. */
  private static Recipe withOwn(Recipe recipe, Recipe own, Node.Origin origin) {
    return origin.module().isEmpty()
        ? recipe.atenNodes(own, origin.atenNode())
        : recipe.modules(own, origin.module());
  }

  /** The linear that gives the logits. */
  static final class Head extends DecoderRounding {
    Head() {
      super("head-rounding");
    }

    @Override
    Stream<Suspect> suspects(DiagnosisContext context, TokenSteps steps) {
      Graph graph = context.graph();
      return steps.logits().stream()
          .map(logits -> graph.producer(graph.beforeMoves(logits)))
          .filter(Node::isLinear)
          .flatMap(node -> ofWeights(context, node, 1, "The output head's weights have").stream());
    }

    @Override
    public Advice advice(DiagnosisContext context, Suspect top, List<Suspect> suspects) {
      Node head = context.producer(top.value());
      Grid grid = Grid.of(context.network(), head.inputs().get(1)).orElseThrow();
      Recipe recipe = context.recipe();
      if (!grid.isPerChannel() && grid.bits() >= Byte.SIZE) {
        return new Advice(
            Blame.RECIPE,
            "Give each token's row its own scale.",
            List.of(new Remedy("Per-channel weights", recipe.perChannelLinear())));
      }
      Recipe bits = (grid.bits() < Byte.SIZE ? Recipe.A16W8 : Recipe.A16W16).perChannelLinear();
      Recipe own = recipe.options().observer().map(bits::observer).orElse(bits);
      List<Remedy> wider =
          grid.bits() < Byte.SIZE || context.capabilities().hasWideWeights()
              ? List.of(new Remedy("More bits for the head", withOwn(recipe, own, head.origin())))
              : List.of();
      var advice =
          new Advice(
              Blame.RECIPE,
              "Nothing after the head evens its errors out, so give it more bits.",
              wider);
      return new TuningAdvice(context, advice).forWeights(List.of(top.value()));
    }
  }

  /** The keys and values as a later step reads them. */
  static final class Cache extends DecoderRounding {
    Cache() {
      super("cache-rounding");
    }

    @Override
    Stream<Suspect> suspects(DiagnosisContext context, TokenSteps steps) {
      Graph graph = context.graph();
      return graph.nodes().stream()
          .filter(node -> node.isFed() || node.kind() == Node.Kind.STATE)
          .flatMap(
              state ->
                  Streams.concat(
                      state.inputs().stream(), Stream.of(state.result()), updates(context, state)))
          .filter(graph::computes)
          .map(context.structure()::ownerOrSelf)
          .distinct()
          .flatMap(
              value -> context.encoding(value).map(own -> suspect(context, value, own)).stream());
    }

    /** The cache with this step's rows in it, and those rows. */
    private static Stream<String> updates(DiagnosisContext context, Node state) {
      return context
          .readers(state.result())
          .filter(value -> context.producer(value).is(OpKind.CONCAT, OpKind.SCATTER))
          .flatMap(
              value -> Stream.concat(context.producer(value).inputs().stream(), Stream.of(value)));
    }

    private static Suspect suspect(DiagnosisContext context, String value, Encoding encoding) {
      double local = context.layer(value).recipeError().rounding().orElse(Double.POSITIVE_INFINITY);
      Supplier<String> evidence =
          () ->
              "The cache is held in %s bits with a step of %s, so a typical value in it has %s steps."
                  .formatted(
                      encoding.bits(),
                      brief(encoding.scale()),
                      Numbers.fixed(context.layer(value).medianSteps().orElse(0), 1));
      Map<String, TensorEdit> changes = Map.of(value, TensorEdit.Round.toSteps(encoding.scale()));
      Set<String> covers = Set.copyOf(context.structure().sharers(value));
      return new Suspect(value, local, false, evidence, changes, covers);
    }

    @Override
    public Advice advice(DiagnosisContext context, Suspect top, List<Suspect> suspects) {
      return new Advice(
          Blame.RECIPE,
          context.isNarrow(top.value())
              ? "Hold the cache in 16 bits."
              : "The cache has as many bits as the NPU offers. Check that its range is no wider than its values need.",
          Remedies.wider(context, Suspect.covered(suspects)));
    }
  }
}
