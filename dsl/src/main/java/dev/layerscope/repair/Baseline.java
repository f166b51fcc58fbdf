package dev.layerscope.repair;

import dev.layerscope.api.RanOn;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Results;
import dev.layerscope.finding.FindingData;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.TokenSteps;
import dev.layerscope.pipeline.BuildSpec;
import dev.layerscope.pipeline.TargetCapabilities;
import java.util.List;
import java.util.OptionalDouble;

/**
 * The report that a search starts from.
 *
 * @param maskLimit a limit for the model's masks that leaves its float outputs as they are
 */
public record Baseline(
    BuildSpec spec,
    Network network,
    Results results,
    List<FindingData> findings,
    OptionalDouble maskLimit) {
  Recipe recipe() {
    return spec.recipe();
  }

  /** Whether it is a language model that goes from token to token. */
  boolean isDecoder() {
    return TokenSteps.ofDecoder(network).isPresent();
  }

  boolean onDevice() {
    return results.ranOn() != RanOn.HOST;
  }

  Candidate unchanged() {
    return new Candidate(recipe(), List.of());
  }

  TargetCapabilities capabilities() {
    return new TargetCapabilities(spec.target(), recipe());
  }
}
