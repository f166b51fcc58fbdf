package dev.layerscope.view.chart;

import dev.layerscope.api.Deviation;
import dev.layerscope.api.Layer;
import dev.layerscope.report.Document;
import dev.layerscope.report.Pair;
import dev.layerscope.report.Ranking;
import dev.layerscope.text.Numbers;
import java.util.Optional;
import java.util.OptionalDouble;

/** An SQNR as the views show it: a number on a scale, or else exact, broken or unmeasured. */
public record Grade(Kind kind, double decibels) {
  public static final Grade UNMEASURED = new Grade(Kind.UNMEASURED, Double.NaN);

  // Beyond this, an SQNR tells only of float32's own rounding.
  private static final double EXACT_DB = 120;
  private static final double DARK_BELOW_DB = 7;

  public enum Kind {
    NUMBER("", ""),
    EXACT("exact", "#33539E"),
    BROKEN("NaN or -inf", "#8E2A9E"),
    UNMEASURED("unmeasured", "#B5B5B5");

    public final String label;
    public final String colour;

    Kind(String label, String colour) {
      this.label = label;
      this.colour = colour;
    }
  }

  public static Grade of(double decibels) {
    return new Grade(
        decibels > EXACT_DB ? Kind.EXACT : Double.isFinite(decibels) ? Kind.NUMBER : Kind.BROKEN,
        decibels);
  }

  public static Grade of(Optional<Deviation> deviation) {
    return deviation.map(found -> of(found.sqnr())).orElse(UNMEASURED);
  }

  public static Grade of(OptionalDouble decibels) {
    return decibels.isPresent() ? of(decibels.getAsDouble()) : UNMEASURED;
  }

  /** The error that a layer adds itself. */
  public static Grade own(Layer layer) {
    return of(Ranking.ownError(layer));
  }

  /** D against the reference, or Q in a report of the host alone. */
  public static Grade cumulative(Document document, Layer layer) {
    return of(Pair.overall(document).of(layer.deviations()));
  }

  /** For a frame, in which NaN is an empty cell: what is broken counts as minus infinity. */
  public double cell() {
    return kind == Kind.BROKEN ? Double.NEGATIVE_INFINITY : decibels;
  }

  public String fill() {
    return kind == Kind.NUMBER ? Palette.ramp(decibels) : kind.colour;
  }

  /** The colour of text on {@link #fill}. */
  public String ink() {
    return kind == Kind.EXACT || kind == Kind.BROKEN || decibels < DARK_BELOW_DB
        ? "#FFFFFF"
        : "#1A1A1A";
  }

  @Override
  public String toString() {
    return kind == Kind.NUMBER ? Numbers.decibels(decibels) : kind.label;
  }
}
