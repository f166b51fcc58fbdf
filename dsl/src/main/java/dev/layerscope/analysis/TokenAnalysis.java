package dev.layerscope.analysis;

import dev.layerscope.api.Goal;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.compare.TokenMetric;
import dev.layerscope.compare.Tokens;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.TokenSteps;
import dev.layerscope.io.progress.Job;
import dev.layerscope.pipeline.Lowered;
import dev.layerscope.whatif.WhatIfRunner;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * What an analysis has first of a language model.
 *
 * @param tokens those of all the text; empty for any other model
 * @param layers the analysis whose layers are compared: of an {@link ExcerptProgram}, or else the
 *     whole
 */
record TokenAnalysis(Optional<Tokens> tokens, Analysis layers) {
  /** What the cache keeps of a model that may be a language model. */
  record Found(Optional<Tokens> tokens) {}

  /** A model that takes its text in one call counts only if the goal is about its tokens. */
  static TokenAnalysis of(Analysis whole, Optional<Goal> goal, Job job) {
    ProgramRun run = whole.run();
    boolean asked = goal.flatMap(TokenMetric::of).isPresent();
    Optional<Tokens> tokens =
        asked || !run.program().isOneCall(job) ? measure(whole, asked, job) : Optional.empty();
    if (asked && tokens.isEmpty()) {
      throw new LayerscopeException(
          "The goal of %s needs a language model, which takes the tokens of one text and returns logits for the rows of their embedding. Give a goal in dB, or top1."
              .formatted(goal.orElseThrow()));
    }
    return with(whole, tokens, job);
  }

  static TokenAnalysis with(Analysis whole, Optional<Tokens> tokens, Job job) {
    // A task metric of the user's takes all the outputs of all steps.
    return tokens.isEmpty() || whole.settings().task().isPresent()
        ? new TokenAnalysis(tokens, whole)
        : new TokenAnalysis(
            tokens,
            new Analysis(
                ExcerptProgram.of(whole.run(), tokens.get().excerpt(), job), whole.settings()));
  }

  private static Optional<Tokens> measure(Analysis whole, boolean asked, Job job) {
    Optional<Tokens> ofDecoder = measure(whole, "of a decoder", TokenSteps::ofDecoder, job);
    return ofDecoder.isPresent() || !asked
        ? ofDecoder
        : measure(whole, "of one call", TokenSteps::of, job);
  }

  /** {@code name} tells the finders' results apart in the cache. */
  private static Optional<Tokens> measure(
      Analysis whole, String name, Function<Network, Optional<TokenSteps>> finder, Job job) {
    Supplier<Found> work =
        () -> {
          Lowered lowered = whole.run().lower(job);
          return new Found(
              finder
                  .apply(lowered.network())
                  .map(
                      steps ->
                          new TokenLoop(
                              whole.run(), lowered, steps, whole.settings(), whole.cluster(), job))
                  .map(TokenLoop::measure));
        };
    return whole.cached("tokens", name, Found.class, work).tokens();
  }

  /**
   * The tokens, with the residual stream of their worst sample. {@code lowered} is that of the
   * layers.
   */
  Optional<Tokens> withStream(Supplier<Lowered> lowered, Job job) {
    return tokens.map(
        own ->
            layers.cached(
                "tokens",
                own.positions(),
                Tokens.class,
                () ->
                    layers.withWhatIfs(
                        "tokens",
                        lowered.get(),
                        job,
                        host -> withStream(own, host, lowered.get(), job))));
  }

  private Tokens withStream(Tokens own, WhatIfRunner host, Lowered lowered, Job job) {
    int worst = own.worstSample();
    int index = own.excerpt().isPresent() ? 0 : worst;
    List<Tokens.Position> positions =
        own.positions().stream().filter(one -> one.sample() == worst).toList();
    ProgramRun run = layers.run();
    return new Tokens(
        own.positions(),
        own.texts(),
        own.excerpt(),
        StreamByPosition.of(
            host, run.samples().get(index), run.dump(lowered, index, job), positions));
  }
}
