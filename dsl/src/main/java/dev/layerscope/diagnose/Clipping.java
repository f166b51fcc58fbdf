package dev.layerscope.diagnose;

import static dev.layerscope.io.Numbers.brief;
import static dev.layerscope.io.Numbers.decibels;

import dev.layerscope.api.Blame;
import dev.layerscope.api.Observer;
import dev.layerscope.api.Range;
import dev.layerscope.api.Recipe;
import dev.layerscope.compare.Change;
import dev.layerscope.compare.Variant;
import dev.layerscope.graph.Sample;
import dev.layerscope.tensor.Encoding;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.ToDoubleFunction;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;

/** Values beyond the range that calibration found. More bits do not help. */
final class Clipping implements Cause {
  static final String ID = "clipping";

  private static final double SUSPECT_DB = 45;
  private static final double READERS_MARGIN = 0.02;
  private static final double UNLIKE = 1.5;
  private static final int MOST_SAMPLES = 32;

  @Override
  public String id() {
    return ID;
  }

  @Override
  public boolean spreads() {
    return true;
  }

  @Override
  public List<Site> sites(Case study) {
    return study
        .values()
        .filter(value -> study.lab().structure().encodingOwner(value).orElse(value).equals(value))
        .filter(value -> !study.lab().folds(value) && !study.encodings(value).isEmpty())
        .filter(value -> local(study, value) < SUSPECT_DB)
        .map(value -> site(study, value))
        .toList();
  }

  private static Site site(Case study, String value) {
    Range held = held(study, value);
    Range range = study.range(value);
    String spans =
        "The values span %s to %s, but ".formatted(brief(range.low()), brief(range.high()));
    String holds = " only %s to %s.".formatted(brief(held.low()), brief(held.high()));
    return new Site(
        value,
        local(study, value),
        false,
        () ->
            ownError(study, value) > local(study, value)
                ? spans + "the encoding in which another layer reads them" + holds
                : spans
                    + "the encoding"
                    + holds
                    + " Clipping alone takes the layer to %s; rounding alone, to %s."
                        .formatted(
                            decibels(ownError(study, value)),
                            decibels(
                                study.layer(value).recipeError().rounding().orElse(Double.NaN))),
        Map.of(value, new Change.Clip(held.low(), held.high())),
        Set.of());
  }

  private static double ownError(Case study, String value) {
    return study.layer(value).recipeError().clipping().orElse(Double.POSITIVE_INFINITY);
  }

  /**
   * What a reader's encoding clips is not measured, so the error of the largest value stands for
   * it.
   */
  private static double local(Case study, String value) {
    Range range = study.range(value);
    ToDoubleFunction<Range> cut =
        held -> Math.max(0, Math.max(held.low() - range.low(), range.high() - held.high()));
    double byAll = cut.applyAsDouble(held(study, value));
    double byOwn = study.encoding(value).map(own -> cut.applyAsDouble(span(own))).orElse(0.0);
    return byAll > byOwn + READERS_MARGIN * range.magnitude()
        ? Math.min(ownError(study, value), 20 * Math.log10(range.magnitude() / byAll))
        : ownError(study, value);
  }

  /** The values that all of a value's encodings hold. */
  private static Range held(Case study, String value) {
    return study.encodings(value).stream()
        .map(Clipping::span)
        .reduce(
            (one, other) ->
                new Range(Math.max(one.low(), other.low()), Math.min(one.high(), other.high())))
        .orElseThrow();
  }

  private static Range span(Encoding encoding) {
    return new Range(
        encoding.value((double) encoding.min()), encoding.value((double) encoding.max()));
  }

  @Override
  public Fix fix(Case study, Site top, List<Site> sites) {
    if (study.recipe().options().symmetric().isPresent()
        && held(study, top.value()).low() == 0
        && study.range(top.value()).low() < 0) {
      return new Fix(
          Blame.RECIPE,
          "At 16 bits, ExecuTorch gives a symmetric range the zero point 0, so no negative value has a code. Leave symmetric() out.",
          List.of());
    }
    if (!study.knowsCalibration()) {
      return new Fix(
          Blame.RECIPE,
          "Calibrate on more samples like sample %s.".formatted(study.results().worstSample()),
          remedies(study, sites));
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
      return new Fix(
          Blame.INPUT,
          "Calibration saw only %s to %s there. Calibrate on more samples like sample %s, with observer(MIN_MAX)%s; or check that sample's preprocessing."
              .formatted(
                  brief(seen.low()),
                  brief(seen.high()),
                  study.results().worstSample(),
                  study.encodings(top.value()).getFirst().bits() > 8 ? ", or add headroom" : ""),
          remedies(study, sites));
    }
    return new Fix(
        Blame.RECIPE,
        "Calibration saw %s to %s there, and the observer kept less."
            .formatted(brief(seen.low()), brief(seen.high())),
        remedies(study, sites));
  }

  /** Ever wider ranges. Headroom is for 16-bit activations, which have bits to spare. */
  private static List<Remedy> remedies(Case study, List<Site> sites) {
    Recipe minMax = study.recipe().observer(Observer.MIN_MAX);
    boolean narrow =
        sites.stream().anyMatch(site -> study.encodings(site.value()).getFirst().bits() <= 8);
    Recipe wide = narrow ? study.abilities().wideThroughout(minMax, study.graph()) : minMax;
    double now = minMax.options().headroom().orElse(1);
    return Stream.concat(
            Stream.of(new Remedy("Min-max observer", minMax)),
            DoubleStream.of(2 * now, 4 * now)
                .mapToObj(
                    factor ->
                        new Remedy(
                            brief(factor) + " times the min-max range at 16 bits",
                            wide.headroom(factor))))
        .toList();
  }
}
