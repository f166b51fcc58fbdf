package dev.layerscope.diagnose;

import static dev.layerscope.io.Numbers.brief;
import static dev.layerscope.io.Numbers.decibels;

import dev.layerscope.api.Blame;
import dev.layerscope.api.Observer;
import dev.layerscope.api.Range;
import dev.layerscope.compare.Change;
import dev.layerscope.compare.Variant;
import dev.layerscope.graph.Sample;
import dev.layerscope.tensor.Encoding;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Values beyond the range that calibration found. More bits do not help. */
final class Clipping implements Cause {
  private static final double SUSPECT_DB = 45;
  private static final double UNLIKE = 1.5;
  private static final int MOST_SAMPLES = 32;

  @Override
  public String id() {
    return "clipping";
  }

  @Override
  public boolean spreads() {
    return true;
  }

  @Override
  public List<Site> sites(Case study) {
    return study
        .rounded()
        .filter(value -> local(study, value) < SUSPECT_DB)
        .map(
            value -> {
              Range held = held(study, value);
              Range range = study.range(value);
              return new Site(
                  value,
                  local(study, value),
                  false,
                  () ->
                      "The values span %s to %s, but the encoding only %s to %s. Clipping alone takes the layer to %s; rounding alone, to %s."
                          .formatted(
                              brief(range.low()),
                              brief(range.high()),
                              brief(held.low()),
                              brief(held.high()),
                              decibels(local(study, value)),
                              decibels(
                                  study.layer(value).recipeError().rounding().orElse(Double.NaN))),
                  Map.of(value, new Change.Clip(held.low(), held.high())),
                  Set.of());
            })
        .toList();
  }

  private static double local(Case study, String value) {
    return study.layer(value).recipeError().clipping().orElse(Double.POSITIVE_INFINITY);
  }

  private static Range held(Case study, String value) {
    Encoding encoding = study.encoding(value).orElseThrow();
    return new Range(
        encoding.value((double) encoding.min()), encoding.value((double) encoding.max()));
  }

  @Override
  public Fix fix(Case study, Site top, List<Site> sites) {
    if (study.recipe().options().symmetric().isPresent()
        && held(study, top.value()).low() == 0
        && study.range(top.value()).low() < 0) {
      return Fix.of(
          Blame.RECIPE,
          "At 16 bits, ExecuTorch gives a symmetric range the zero point 0, so no negative value has a code. Leave symmetric() out.",
          List.of());
    }
    if (!study.knowsCalibration()) {
      return Fix.of(
          Blame.RECIPE,
          "Calibrate on more samples like sample %s.".formatted(study.results().worstSample()),
          List.of(new Remedy("Min-max observer", study.recipe().observer(Observer.MIN_MAX))));
    }
    List<Sample> some = Sample.spread(study.calibration(), MOST_SAMPLES);
    Range seen =
        held(study, top.value())
            .span(
                study.lab().ranges(Variant.FLOAT, some).getOrDefault(top.value(), new Range(0, 0)));
    Range range = study.range(top.value());
    boolean isMinMax = study.recipe().options().observer().equals(Optional.of(Observer.MIN_MAX));
    if (isMinMax
        || range.span(seen).high() - range.span(seen).low() > UNLIKE * (seen.high() - seen.low())) {
      return Fix.of(
          Blame.INPUT,
          "Calibration saw only %s to %s there. Calibrate on more samples like sample %s, with observer(MIN_MAX)%s; or check that sample's preprocessing."
              .formatted(
                  brief(seen.low()),
                  brief(seen.high()),
                  study.results().worstSample(),
                  study.encoding(top.value()).orElseThrow().bits() > 8 ? ", or add headroom" : ""),
          List.of());
    }
    return Fix.of(
        Blame.RECIPE,
        "Calibration saw %s to %s there, and the observer kept less."
            .formatted(brief(seen.low()), brief(seen.high())),
        List.of(new Remedy("Min-max observer", study.recipe().observer(Observer.MIN_MAX))));
  }
}
