package dev.layerscope.diagnose.causes;

import java.util.Optional;
import java.util.Set;

/** One way to lose accuracy. docs/causes.md describes each, and {@link Causes} lists them. */
public abstract class Cause {
  /** What other code may need to know about a cause. */
  public enum Trait {
    /** The converted model shows it, so it is found without lowering. */
    SHOWS_BEFORE_LOWERING,
    /**
     * Later layers show its sign too. Its finding names the layer at which the loss begins, and not
     * the one at which it is largest.
     */
    SPREADS,
    /** Its remedy changes the graph, so only a new lowering shows whether it helps. */
    NEEDS_LOWERING,
    /** Its remedy is {@code fitBiases()}, which costs nothing, so a repair always tries it. */
    NEEDS_FITTED_BIASES,
    /** It arises between a sample's steps, so no single operator reproduces it. */
    SPANS_STEPS,
    /** No comparison of the model means anything. */
    VOIDS_THE_COMPARISON,
    /** It is about where layers run, and the outputs may be right all the same. */
    COSTS_NO_ACCURACY,
    /** The report is of another recipe than the one that was asked for. */
    REPLACES_THE_RECIPE
  }

  private final String id;
  private final Set<Trait> traits;

  Cause(String id, Trait... traits) {
    this.id = id;
    this.traits = Set.of(traits);
  }

  /** The name in reports and in JSON. */
  public final String id() {
    return id;
  }

  public final boolean has(Trait trait) {
    return traits.contains(trait);
  }

  /** In the budget, this cause gets all roundings of this kind that no finding has taken. */
  public Optional<Roundings.Kind> remainingRoundings() {
    return Optional.empty();
  }
}
