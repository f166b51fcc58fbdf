package dev.layerscope.repair;

import dev.layerscope.api.Recipe;
import dev.layerscope.api.RecipeOptions;
import dev.layerscope.graph.Graph;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Parts;
import dev.layerscope.options.Precision;
import dev.layerscope.options.RecipeOption;
import dev.layerscope.options.RecipeValues;
import dev.layerscope.pipeline.TargetCapabilities;
import dev.layerscope.text.Numbers;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/**
 * The recipes with one precision throughout that a target can compile, each with all free fixes.
 */
record UniformRecipes(Baseline baseline, Costs costs) {
  private static final List<Recipe> INTEGERS =
      List.of(Recipe.A16W2, Recipe.A8W4, Recipe.A16W4, Recipe.A8W8, Recipe.A16W8, Recipe.A16W16);

  /** The baseline's own bits and all wider integers, the cheapest first. */
  List<Candidate> integers() {
    Precision own = precision(baseline.recipe());
    int leastWeightBits = own == Precision.FP16 ? 8 : own.weightBits();
    Stream<Candidate> wider =
        INTEGERS.stream()
            .filter(bits -> !isOwn(precision(bits)))
            .filter(bits -> precision(bits).activationBits() >= own.activationBits())
            .filter(bits -> precision(bits).weightBits() >= leastWeightBits)
            .filter(bits -> !bits.equals(Recipe.A16W16) || baseline.capabilities().hasWideWeights())
            .filter(
                bits ->
                    baseline.recipe().options().training().isEmpty()
                        || precision(bits).isTrainable())
            .map(this::throughout)
            .sorted(
                Comparator.comparingInt((Candidate one) -> precision(one.recipe()).weightBits())
                    .thenComparingDouble(one -> costs.relativeBytes(one.recipe())));
    Stream<Candidate> same =
        own == Precision.FP16 ? Stream.empty() : Stream.of(withFreeFixes(baseline.unchanged()));
    return Stream.concat(same, wider).toList();
  }

  private boolean isOwn(Precision other) {
    Precision own = precision(baseline.recipe());
    return other == own || (own.allowsBlocks() && other.allowsBlocks());
  }

  /** Half precision, and then the same with 8-bit weights. */
  List<Candidate> halves() {
    if (!TargetCapabilities.hasHalf(baseline.spec().target())
        || precision(baseline.recipe()).isHalf()) {
      return List.of();
    }
    Candidate half =
        baseline
            .unchanged()
            .with(new Change("Half precision", Change.Kind.PRECISION, Workaround::inHalfPrecision));
    var narrow =
        new Change(
            "Half precision with 8-bit weights",
            Change.Kind.PRECISION,
            recipe -> withPrecision(Workaround.inHalfPrecision(recipe), Precision.FP16W8));
    return List.of(half, withFreeFixes(baseline.unchanged().with(narrow)));
  }

  private Candidate throughout(Recipe bits) {
    Precision wanted = precision(bits);
    String description =
        "%s-bit activations and %s-bit weights throughout"
            .formatted(wanted.activationBits(), wanted.weightBits());
    var change = new Change(description, Change.Kind.PRECISION, recipe -> raised(recipe, bits));
    Candidate candidate = withFreeFixes(baseline.unchanged().with(change));
    // A plain matrix would get the bits of the activations.
    List<Node> matrices = costs.withTooWideWeights(candidate.recipe());
    boolean keepsWeights = wanted.weightBits() <= 8 && !matrices.isEmpty();
    return keepsWeights ? candidate.with(narrow(matrices)) : candidate;
  }

  private Change narrow(List<Node> nodes) {
    var names = new PartNames(graph(), nodes);
    return new Change(
        "A8W8 for " + Numbers.some(names.names()),
        Change.Kind.NEEDED,
        recipe -> names.addTo(recipe, Recipe.A8W8));
  }

  /** The recipe with these bits, wherever they compile. No part keeps narrower weights. */
  private Recipe raised(Recipe recipe, Recipe bits) {
    Recipe raised = withPrecision(recipe, precision(bits));
    for (RecipeOptions.Part part : recipe.options().parts()) {
      Recipe own = RecipeValues.of(part.options()).as(Recipe.class);
      boolean narrower = precision(own).weightBits() < precision(bits).weightBits();
      raised = Parts.with(raised, part, narrower ? own.withPrecision(bits) : own);
    }
    if (precision(bits).activationBits() == 8) {
      return raised;
    }
    TargetCapabilities capabilities = baseline.capabilities();
    List<Node> narrow =
        graph().nodes().stream().filter(node -> !capabilities.canWiden(node)).toList();
    return capabilities.forWideCodes(new PartNames(graph(), narrow).addTo(raised, Recipe.A8W8));
  }

  private static Recipe withPrecision(Recipe recipe, Precision precision) {
    return RecipeValues.of(recipe.options())
        .only(option -> option != RecipeOption.BLOCKS)
        .with(precision)
        .as(Recipe.class);
  }

  private Candidate withFreeFixes(Candidate candidate) {
    return candidate.with(FreeFixes.of(baseline, candidate.recipe()));
  }

  private Graph graph() {
    return baseline.network().graph();
  }

  static Precision precision(Recipe recipe) {
    return Precision.of(recipe.precision());
  }
}
