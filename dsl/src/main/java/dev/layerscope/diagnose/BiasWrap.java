package dev.layerscope.diagnose;

import static dev.layerscope.io.Numbers.brief;

import dev.layerscope.api.Blame;
import dev.layerscope.compare.Change;
import dev.layerscope.graph.Grid;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * A bias whose largest value has changed its sign. With a symmetric 32-bit range of its own, that
 * value falls on the code 2^31, one past the last.
 */
final class BiasWrap implements Cause {
  @Override
  public String id() {
    return "bias-wrap";
  }

  @Override
  public List<Site> sites(Case study) {
    return study.wrongConstants().stream()
        .filter(error -> error.exact() > 0 && error.quantized() < 0)
        .filter(
            error ->
                Grid.of(study.network(), error.name())
                    .filter(grid -> grid.bits() == Integer.SIZE)
                    .isPresent())
        .flatMap(
            error ->
                study
                    .readers(error.name())
                    .limit(1)
                    .map(
                        value ->
                            new Site(
                                value,
                                study.layer(value).recipeError().weights().orElse(0),
                                true,
                                () ->
                                    "In channel %s the bias is %s, and the quantized model has %s. ExecuTorch puts a bias's largest value on the code 2^31, which wraps round in 32 bits."
                                        .formatted(
                                            error.index(),
                                            brief(error.exact()),
                                            brief(error.quantized())),
                                Map.of(error.name(), new Change.Lowered()),
                                Set.of(value))))
        .toList();
  }

  @Override
  public Fix fix(Case study, Site top, List<Site> sites) {
    return new Fix(
        Blame.RECIPE,
        "Give the bias a wider scale.",
        List.of(new Remedy("Fit the biases into 32 bits", study.recipe().fitBiases())));
  }
}
