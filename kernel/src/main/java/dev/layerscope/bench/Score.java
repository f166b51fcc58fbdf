package dev.layerscope.bench;

import dev.layerscope.Finding;
import dev.layerscope.Repair;
import dev.layerscope.Report;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.io.Numbers;
import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.function.Predicate;

/**
 * How one model of the benchmark went. For a control, "right" means that nothing was blamed.
 *
 * @param found the top finding, in words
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
    Optional<Finding> top = report.findings().stream().findFirst();
    List<Layer> layers = report.results().layers();
    Predicate<Optional<Layer>> isRight =
        blamed ->
            subject.faulty()
                ? blamed.filter(layer -> subject.isGuilty(layer.info())).isPresent()
                : blamed.isEmpty();
    return new Score(
        subject,
        top.map(finding -> finding.cause() + " at " + finding.layer()).orElse("nothing"),
        isRight.test(top.map(finding -> report.layer(finding.layer()).result())),
        top.map(finding -> finding.cause().equals(subject.kind())).orElse(!subject.faulty()),
        isRight.test(Baselines.firstUnderCosineLimit(layers)),
        isRight.test(Baselines.largestDrop(layers)),
        report.results().worstSqnr(),
        repair.stream().mapToDouble(done -> done.after().results().worstSqnr()).findFirst(),
        repair.filter(Repair::reached).isPresent());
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
    return "%-5s %-20s %-12s %-6s %6s dB%s  %s"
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
