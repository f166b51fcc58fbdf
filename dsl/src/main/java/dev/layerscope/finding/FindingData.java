package dev.layerscope.finding;

import dev.layerscope.api.Blame;
import dev.layerscope.api.LayerInfo;
import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.stream.Stream;

/**
 * A finding, as plain data.
 *
 * @param cause the cause's id
 * @param blame whose fault it is
 * @param at the layer that it names
 * @param layers every layer with the same fault, in graph order
 * @param alone the worst output's SQNR with this fault and no other, in dB
 * @param evidence what was seen
 * @param advice what to do
 * @param remedies recipes to try, best first
 * @param certain whether it is a finding even if the goal is met
 * @param followers later layers that read what it has ruined and raise alarms, if there are any
 */
public record FindingData(
    String cause,
    Blame blame,
    LayerInfo at,
    List<String> layers,
    OptionalDouble alone,
    String evidence,
    String advice,
    List<Remedy> remedies,
    boolean certain,
    Optional<List<String>> followers) {

  /** A finding is harmless if it makes at most a tenth of the noise that the goal allows. */
  public static final double HARMLESS_DB = 10;

  public FindingData(
      String cause,
      Blame blame,
      LayerInfo at,
      List<String> layers,
      OptionalDouble alone,
      String evidence,
      String advice,
      List<Remedy> remedies,
      boolean certain) {
    this(cause, blame, at, layers, alone, evidence, advice, remedies, certain, Optional.empty());
  }

  /** "in head (net.py:12), at aten_linear_default", as far as that is known. */
  public static String place(LayerInfo layer) {
    String source = layer.source().isEmpty() ? "" : " (" + layer.source() + ")";
    return layer.module().isEmpty()
        ? "at " + layer.name() + source
        : "in " + layer.module() + source + ", at " + layer.name();
  }

  /** Whether it is known to cost next to nothing, where the goal is {@code least} dB. */
  public boolean isHarmless(double least) {
    return alone.isPresent() && alone.getAsDouble() >= least + HARMLESS_DB;
  }

  public FindingData with(List<Remedy> chosen, String moreAdvice) {
    return new FindingData(
        cause, blame, at, layers, alone, evidence, advice + moreAdvice, chosen, certain, followers);
  }

  /** With the layers of {@code later} among its followers. */
  public FindingData followedBy(FindingData later) {
    List<String> all =
        Stream.concat(followers.orElse(List.of()).stream(), later.layers.stream()).toList();
    return new FindingData(
        cause, blame, at, layers, alone, evidence, advice, remedies, certain, Optional.of(all));
  }
}
