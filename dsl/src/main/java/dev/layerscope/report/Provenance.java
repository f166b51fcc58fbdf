package dev.layerscope.report;

import com.google.common.base.Ascii;
import com.google.common.collect.ImmutableSortedMap;
import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import dev.layerscope.io.OwnCode;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;

/**
 * What a report's results depend on, so that another run can say how it differs.
 *
 * @param versions of Layerscope, Python, its packages and QNN; the processor, and any device
 * @param seeds of the random generators
 * @param hashes the SHA-256 of each input: graph, weights, calibration, samples, or a program
 */
public record Provenance(
    Map<String, String> versions, Map<String, String> seeds, Map<String, String> hashes) {
  private static final int SHOWN_DIGITS = 12;

  public Provenance {
    versions = ImmutableSortedMap.copyOf(versions);
    seeds = ImmutableSortedMap.copyOf(seeds);
    hashes = ImmutableSortedMap.copyOf(hashes);
  }

  /** This Layerscope's version, with those of the tools that it ran. */
  public static Provenance of(
      Map<String, String> tools, Map<String, String> seeds, Map<String, String> hashes) {
    var versions = new TreeMap<>(tools);
    versions.put("layerscope", OwnCode.version());
    return new Provenance(versions, seeds, hashes);
  }

  /** A phrase for each entry that differs in {@code other}, inputs first. */
  public List<String> differences(Provenance other) {
    Map<String, String> theirs = other.entries();
    Map<String, String> mine = entries();
    return Sets.union(mine.keySet(), theirs.keySet()).stream()
        .filter(name -> !Objects.equals(mine.get(name), theirs.get(name)))
        .map(
            name ->
                "%s (%s, then %s)"
                    .formatted(
                        name, mine.getOrDefault(name, "none"), theirs.getOrDefault(name, "none")))
        .toList();
  }

  /** Each entry as it is shown, by name. */
  public Map<String, String> entries() {
    var entries =
        new LinkedHashMap<>(
            Maps.transformValues(hashes, hash -> Ascii.truncate(hash, SHOWN_DIGITS, "")));
    seeds.forEach((name, seed) -> entries.put(name + " seed", seed));
    entries.putAll(versions);
    return entries;
  }
}
