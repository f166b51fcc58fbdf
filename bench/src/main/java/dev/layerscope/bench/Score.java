package dev.layerscope.bench;

import com.google.common.collect.Lists;
import dev.layerscope.Finding;
import dev.layerscope.Repair;
import dev.layerscope.Report;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.text.Numbers;
import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.Set;
import java.util.function.Predicate;

/**
 * How one model of the benchmark went. For a control, "right" means that nothing was blamed.
 *
 * @param found the top findings, as many as it has faults, in words
 * @param before the worst output, in dB
 * @param after the same after a repair, if one was made
 */
record Score(
    Subject subject,
    String found,
    boolean rightLayer,
    boolean rightCause,
    boolean cosineRight,
    boolean dropRight,
    double before,
    OptionalDouble after,
    boolean reached) {
  static Score of(Subject subject, Report report, Optional<Repair> repair) {
    List<String> causes = subject.causes();
    List<Finding> top = report.findings().stream().limit(Math.max(1, causes.size())).toList();
    List<LayerInfo> named =
        Lists.transform(top, finding -> report.layer(finding.layer()).result().info());
    List<Layer> layers = report.results().layers();
    // A baseline names one layer, and is right if that has any of the faults.
    Predicate<Optional<Layer>> isRight =
        blamed -> blamed.map(layer -> hasAny(layer.info(), causes)).orElse(causes.isEmpty());
    Predicate<String> isNamed =
        cause -> named.stream().anyMatch(layer -> Subject.isGuilty(layer, cause));
    List<String> found =
        Lists.transform(top, finding -> finding.cause() + " at " + finding.layer());
    return new Score(
        subject,
        top.isEmpty() ? "nothing" : String.join(", ", found),
        causes.isEmpty() ? top.isEmpty() : causes.stream().allMatch(isNamed),
        Set.copyOf(Lists.transform(top, Finding::cause)).equals(Set.copyOf(causes)),
        isRight.test(Baselines.firstUnderCosineLimit(layers)),
        isRight.test(Baselines.largestDrop(layers)),
        report.results().worstSqnr(),
        repair.stream().mapToDouble(done -> done.after().results().worstSqnr()).findFirst(),
        repair.filter(Repair::reached).isPresent());
  }

  private static boolean hasAny(LayerInfo layer, List<String> causes) {
    return causes.stream().anyMatch(cause -> Subject.isGuilty(layer, cause));
  }

  /** A model that could not be run counts as wrong in every way. */
  static Score failed(Subject subject, LayerscopeException failure) {
    return new Score(
        subject,
        "FAILED: " + failure.getMessage(),
        false,
        false,
        false,
        false,
        Double.NaN,
        OptionalDouble.empty(),
        false);
  }

  @Override
  public String toString() {
    return "%-5s %-37s %-12s %-6s %6s dB%s  %s"
        .formatted(
            rightLayer && rightCause ? "ok" : "WRONG",
            subject.kind(),
            subject.architecture(),
            subject.recipe().precision(),
            Numbers.fixed(before, 1),
            after.isPresent()
                ? " -> %5s dB".formatted(Numbers.fixed(after.getAsDouble(), 1))
                : " ".repeat(12),
            found);
  }
}
