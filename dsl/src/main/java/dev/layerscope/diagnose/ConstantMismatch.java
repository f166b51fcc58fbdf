package dev.layerscope.diagnose;

import static dev.layerscope.io.Numbers.brief;

import com.google.common.collect.Lists;
import dev.layerscope.api.Blame;
import dev.layerscope.api.Observer;
import dev.layerscope.compare.Change;
import dev.layerscope.compare.ConstantError;
import dev.layerscope.graph.Grid;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.ToDoubleFunction;

/** A quantized constant that is further from its float value than rounding explains. */
final class ConstantMismatch implements Cause {
  private static final double TWICE_DB = 3;

  @Override
  public String id() {
    return "constant-mismatch";
  }

  @Override
  public List<Site> sites(Case study) {
    return study.wrongConstants().stream()
        .filter(error -> outweighsRounding(study, error.name()))
        .flatMap(
            error -> study.readers(error.name()).limit(1).map(value -> site(study, error, value)))
        .toList();
  }

  /** The moving average clips the rarest rows of an embedding a little, which costs nothing. */
  private static boolean outweighsRounding(Case study, String constant) {
    Grid grid = Grid.of(study.network(), constant).orElseThrow();
    ToDoubleFunction<Change> alone =
        change ->
            study
                .lab()
                .sqnr(study.lab().reference().with(Map.of(constant, change)), study.samples());
    return grid.isPerChannel()
        || alone.applyAsDouble(new Change.Lowered())
            < alone.applyAsDouble(Change.Round.toSteps(grid.scale(0))) - TWICE_DB;
  }

  private static Site site(Case study, ConstantError error, String value) {
    return new Site(
        value,
        study.layer(value).recipeError().weights().orElse(0),
        false,
        () ->
            "Element %s of a constant that this layer reads is %s, and the quantized model has %s. Rounding does not explain that: the quantizer clipped it, or gave it a wrong code."
                .formatted(error.index(), brief(error.exact()), brief(error.quantized())),
        Map.of(error.name(), new Change.Lowered()),
        Set.of(value));
  }

  @Override
  public Fix fix(Case study, Site top, List<Site> sites) {
    return new Fix(
        Blame.RECIPE,
        "Let the observer keep the whole range, or leave the layer in float.",
        Remedies.either(
            List.of(new Remedy("Min-max observer", study.recipe().observer(Observer.MIN_MAX)))
                .stream()
                .filter(
                    _ -> !study.recipe().options().observer().equals(Optional.of(Observer.MIN_MAX)))
                .toList(),
            Remedies.inFloat(study, Lists.transform(sites, Site::value))));
  }
}
