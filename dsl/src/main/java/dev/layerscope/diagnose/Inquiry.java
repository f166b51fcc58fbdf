package dev.layerscope.diagnose;

import com.google.common.collect.Lists;
import dev.layerscope.api.Blame;
import dev.layerscope.api.Goal;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.api.TaskScore;
import dev.layerscope.compare.Variant;
import dev.layerscope.io.Bisection;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.Set;
import java.util.stream.Stream;

/** Asks each cause for its sites, and keeps as findings those that matter at the outputs. */
final class Inquiry {
  /** Specific causes come first: each keeps the later ones off the values that it explains. */
  static final List<Cause> ALL =
      List.of(
          new BoundaryType(),
          new BiasOverflow(),
          new Fp16Overflow(),
          new StaleState(),
          new LayoutMismatch(),
          new LostBias(),
          new EncodingMismatch(),
          new BackendOp(),
          new MaskConstant(),
          new ConcatRange(),
          new WeightGranularity(),
          new Clipping(),
          new ActivationOutliers());

  /** Those that the converted model shows, before any lowering. */
  static final List<Cause> EARLY =
      List.of(new BiasOverflow(), new MaskConstant(), new ConcatRange());

  // A cause contributes if it makes a quarter of the noise that the goal allows.
  private static final double CONTRIBUTES_DB = 6;
  // Of two causes that cost about as much, the later is often an echo of the earlier.
  private static final double ECHO_DB = 3;
  private static final double NOTABLE_DB = 20;
  private static final int MOST_TRIED = 6;

  private record Ranked(Fault fault, double rank) {}

  private final Case study;
  private final Goal goal;
  private final boolean missed;
  private final double bar;
  private final Set<String> covered = new HashSet<>();
  private final Set<String> explained = new HashSet<>();
  private final List<Ranked> found = new ArrayList<>();
  private final List<String> notes = new ArrayList<>();

  Inquiry(Case study, Goal goal, List<Cause> causes) {
    this.study = study;
    this.goal = goal;
    missed =
        !goal.isMetBy(
            goal.metric().isPresent() ? study.results().figure() : study.results().worstSqnr());
    // A task metric has no decibels, so causes are weighed against all the noise that there is.
    bar = goal.metric().isPresent() ? study.results().worstSqnr() : goal.least();
    causes.forEach(this::ask);
  }

  /** Adds the loss that the causes leave. It ranks ahead of one only if it is clearly larger. */
  void addUnexplained() {
    List<Fault> known = faults();
    // If F is not the user's model, the other findings are about another graph.
    Unexplained.changedModel(study.results(), goal)
        .ifPresent(fault -> found.add(new Ranked(fault, Double.NEGATIVE_INFINITY)));
    Stream.of(
            Unexplained.changedByDumping(study.results(), goal),
            remainder().map(rest -> Unexplained.loss(study, goal, rest, known)))
        .flatMap(Optional::stream)
        .forEach(
            fault ->
                found.add(
                    new Ranked(fault, fault.alone().orElse(Double.NEGATIVE_INFINITY) + ECHO_DB)));
  }

  /** The costliest first. */
  List<Fault> faults() {
    return found.stream()
        .sorted(Comparator.comparingDouble(Ranked::rank))
        .map(Ranked::fault)
        .toList();
  }

  List<String> notes() {
    return notes;
  }

  /**
   * What is left of a missed goal without the faults that were found, if it is not theirs alone.
   */
  private Optional<Unexplained.Remainder> remainder() {
    boolean isAll = found.isEmpty() || Unexplained.firstNan(study.results()).isPresent();
    if (!missed || (!isAll && !recipeMatters())) {
      return Optional.empty();
    }
    Variant rest = study.lab().quantized().without(explained, study.graph());
    double sqnr = isAll ? study.results().worstSqnr() : study.lab().sqnr(rest, study.samples());
    return isAll || sqnr < (goal.metric().isPresent() ? bar + ECHO_DB : bar)
        ? Optional.of(new Unexplained.Remainder(rest, sqnr))
        : Optional.empty();
  }

  /**
   * Whether the goal is missed, and not only because of the backend or of NaN in the float model.
   */
  private boolean recipeMatters() {
    if (!missed || Unexplained.firstNan(study.results()).isPresent()) {
      return false;
    }
    return found.stream().noneMatch(ranked -> ranked.fault().blame() == Blame.BACKEND)
        || !goal.isMetBy(
            study
                .results()
                .task()
                .filter(_ -> goal.metric().isPresent())
                .map(TaskScore::quantized)
                .orElseGet(() -> study.lab().sqnr(study.lab().quantized(), study.samples())));
  }

  private void ask(Cause cause) {
    var groups = new LinkedHashMap<String, List<Site>>();
    for (Site site : cause.sites(study, covered)) {
      groups.computeIfAbsent(cause.group(study, site), _ -> new ArrayList<>()).add(site);
    }
    groups.values().forEach(sites -> weigh(cause, sites));
  }

  private void weigh(Cause cause, List<Site> all) {
    List<Site> certain = all.stream().filter(Site::certain).toList();
    if (certain.size() < all.size() && recipeMatters()) {
      double alone = study.alone(all, study.samples());
      if (alone < bar + CONTRIBUTES_DB) {
        add(cause, all, alone);
        return;
      }
    }
    if (!certain.isEmpty()) {
      add(cause, certain, study.alone(certain, study.samples()));
    } else if (!missed) {
      all.stream()
          .filter(site -> site.local() < NOTABLE_DB)
          .min(Comparator.comparingDouble(Site::local))
          .ifPresent(
              site ->
                  notes.add(
                      "%s shows at %s, though the goal is met. %s"
                          .formatted(
                              cause.id(),
                              study.layer(site.value()).name(),
                              site.evidence().get())));
    }
  }

  private void add(Cause cause, List<Site> sites, double alone) {
    Site top =
        sites.size() == 1 ? sites.getFirst() : cause.spreads() ? earliest(sites) : costliest(sites);
    Fix fix = cause.fix(study, top, sites);
    var fault =
        new Fault(
            cause.id(),
            fix.blame(),
            study.layer(top.value()).info(),
            sites.stream().map(site -> study.layer(site.value()).name()).toList(),
            alone == Double.POSITIVE_INFINITY ? OptionalDouble.empty() : OptionalDouble.of(alone),
            top.evidence().get(),
            fix.advice(),
            fix.remedies(),
            sites.stream().anyMatch(Site::certain));
    // Without a device, a fault of the backend has no what-if, and only its own figure is known.
    double cost =
        sites.stream().allMatch(site -> site.changes().isEmpty()) && study.device().isEmpty()
            ? top.local()
            : alone;
    found.add(new Ranked(fault, cost + (cause.spreads() ? handicap(fault) : 0)));
    for (Site site : sites) {
      covered.addAll(site.covers());
      explained.addAll(site.covers());
      explained.addAll(site.changes().keySet());
      if (cause.spreads()) {
        explained.addAll(study.lab().structure().sharers(site.value()));
      }
    }
  }

  /**
   * Moves a spreading cause behind the top finding if it comes after that in the graph, or else
   * ahead.
   */
  private double handicap(Fault fault) {
    List<LayerInfo> order = Lists.transform(study.results().layers(), Layer::info);
    return faults().stream()
        .findFirst()
        .map(top -> order.indexOf(top.at()) <= order.indexOf(fault.at()) ? ECHO_DB : -ECHO_DB)
        .orElse(0.0);
  }

  private Site costliest(List<Site> sites) {
    List<Site> likely =
        sites.stream().sorted(Comparator.comparingDouble(Site::local)).limit(MOST_TRIED).toList();
    List<Double> costs = likely.stream().map(site -> onWorstSample(List.of(site))).toList();
    return likely.get(costs.indexOf(Collections.min(costs)));
  }

  /** The site with which, going through the graph, the loss first comes near its whole size. */
  private Site earliest(List<Site> sites) {
    double whole = onWorstSample(sites);
    double near = whole + Math.clamp((bar + CONTRIBUTES_DB - whole) / 2, 1.0, 9.0);
    return sites.get(
        Bisection.first(
            sites.size() - 1, last -> onWorstSample(sites.subList(0, last + 1)) <= near));
  }

  private double onWorstSample(List<Site> sites) {
    return study.alone(sites, List.of(study.worstSample()));
  }
}
