package dev.layerscope.diagnose;

import dev.layerscope.api.Blame;
import dev.layerscope.api.LayerInfo;
import java.util.List;
import java.util.OptionalDouble;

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
 */
public record Fault(
    String cause,
    Blame blame,
    LayerInfo at,
    List<String> layers,
    OptionalDouble alone,
    String evidence,
    String advice,
    List<Remedy> remedies,
    boolean certain) {}
