package dev.layerscope.diagnose;

import static dev.layerscope.io.Numbers.brief;

import com.google.common.collect.Lists;
import dev.layerscope.api.Blame;
import dev.layerscope.api.Observer;
import dev.layerscope.compare.Change;
import dev.layerscope.compare.ConstantError;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** A quantized constant that is further from its float value than rounding explains. */
final class ConstantMismatch implements Cause {
  @Override
  public String id() {
    return "constant-mismatch";
  }

  @Override
  public List<Site> sites(Case study) {
    return study.wrongConstants().stream()
        .flatMap(
            error -> study.readers(error.name()).limit(1).map(value -> site(study, error, value)))
        .toList();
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
        Set.of());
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
                    _ ->
                        study.recipe().options().observer().equals(Optional.of(Observer.HISTOGRAM)))
                .toList(),
            Remedies.inFloat(study, Lists.transform(sites, Site::value))));
  }
}
