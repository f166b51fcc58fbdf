package dev.layerscope.diagnose;

import static dev.layerscope.io.Numbers.brief;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Maps;
import dev.layerscope.api.Blame;
import dev.layerscope.api.Observer;
import dev.layerscope.api.Recipe;
import dev.layerscope.compare.Change;
import dev.layerscope.graph.Half;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Float values beyond fp16's range. HTP saturates them, so no infinity or NaN gives them away. */
final class Fp16Overflow implements Cause {
  @Override
  public String id() {
    return "fp16-overflow";
  }

  @Override
  public List<Site> sites(Case study) {
    if (!study.network().encodings().halfPrecision()) {
      return List.of();
    }
    Set<String> masks =
        Masks.in(study).stream().flatMap(mask -> mask.carriers().stream()).collect(toSet());
    Predicate<String> overflows =
        name -> study.graph().computes(name) && !masks.contains(name) && overflows(study, name);
    return study
        .values()
        .filter(overflows)
        .filter(value -> study.graph().producer(value).inputs().stream().noneMatch(overflows))
        .map(
            value ->
                site(
                    study,
                    value,
                    study.downstream(
                        value, node -> overflows.test(node.outputs().getFirst().name()))))
        .toList();
  }

  private static boolean overflows(Case study, String value) {
    double magnitude = study.range(value).magnitude();
    return magnitude > Half.LARGEST
        && magnitude < Half.MEANT_AS_INFINITE
        && Stream.concat(
                Stream.of(study.graph().producer(value)), study.graph().users(value).stream())
            .anyMatch(node -> study.network().isHalf(node, value));
  }

  private static Site site(Case study, String value, Set<String> large) {
    double magnitude = study.range(value).magnitude();
    return new Site(
        value,
        -20 * Math.log10(magnitude / Half.LARGEST),
        true,
        () ->
            "The float values reach %s, and fp16 ends at %s. The NPU saturates, and gives no infinity or NaN."
                .formatted(brief(magnitude), brief(Half.LARGEST)),
        Maps.toMap(large, _ -> new Change.Half()),
        large.stream()
            .flatMap(name -> Stream.concat(Stream.of(name), study.readers(name)))
            .collect(toSet()));
  }

  @Override
  public Fix fix(Case study, Site top, List<Site> sites) {
    Recipe integers =
        Recipe.A16W8
            .perChannelLinear()
            .observer(Observer.MIN_MAX)
            .onCpu(study.recipe().options().cpuNodes().toArray(String[]::new));
    return new Fix(
        Blame.RECIPE,
        "Leave the large values on the CPU, or use 16-bit integers.",
        Remedies.either(
            Remedies.onCpu(
                study,
                study
                    .values()
                    .filter(
                        value -> sites.stream().anyMatch(site -> site.covers().contains(value)))),
            List.of(new Remedy("16-bit integers instead of fp16", integers))));
  }
}
