package dev.layerscope.diagnose;

import static dev.layerscope.io.Numbers.decibels;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import dev.layerscope.api.Blame;
import dev.layerscope.api.Goal;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.api.Results;
import dev.layerscope.api.TaskScore;
import dev.layerscope.io.Bisection;
import dev.layerscope.io.Numbers;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Asks each cause for its sites, and keeps as findings those that matter at the outputs. */
final class Inquiry {
  /** Specific causes come first: each keeps the later ones off the values that it explains. */
  static final List<Cause> ALL =
      List.of(
          new BoundaryType(),
          new BiasOverflow(),
          new BiasWrap(),
          new SharedBias(),
          new Fp16Overflow(),
          new StaleState(),
          new LayoutMismatch(),
          new LostBias(),
          new EncodingMismatch(),
          new BackendOp(),
          new MaskConstant(),
          new ConcatRange(),
          new ConstantMismatch(),
          new WeightGranularity(),
          new Clipping(),
          new ChannelImbalance(),
          new ActivationOutliers());

  /** Those that the converted model shows, before any lowering. */
  static final List<Cause> EARLY =
      List.of(
          new BiasOverflow(),
          new BiasWrap(),
          new SharedBias(),
          new MaskConstant(),
          new ConcatRange());

  // A cause contributes if it makes a quarter of the noise that the goal allows.
  private static final double CONTRIBUTES_DB = 6;
  // Of two causes that cost about as much, the later is often an echo of the earlier.
  private static final double ECHO_DB = 3;
  private static final double NOTABLE_DB = 20;
  private static final double NOTABLE_SHARE = 0.2;
  private static final int MOST_TRIED = 6;

  /** Some sites of one cause. */
  private record Group(Cause cause, List<Site> sites) {}

  /** A finding, with its sites if a {@link Cause} found it. The lowest rank comes first. */
  private record Ranked(Fault fault, double rank, List<Site> sites, Set<String> tensors) {}

  private final Case study;
  private final Goal goal;
  private final boolean missed;
  private final double bar;
  private final Roundings roundings;
  private final Set<String> covered = new HashSet<>();
  private final List<Ranked> found = new ArrayList<>();
  private final List<Group> minor = new ArrayList<>();
  private final List<String> notes = new ArrayList<>();

  Inquiry(Case study, Goal goal, List<Cause> causes) {
    this.study = study;
    this.goal = goal;
    missed =
        !goal.isMetBy(
            goal.metric().isPresent() ? study.results().figure() : study.results().worstSqnr());
    // A task metric has no decibels, so causes are weighed against all the noise that there is.
    bar = goal.metric().isPresent() ? study.results().worstSqnr() : goal.least();
    roundings = new Roundings(study);
    causes.forEach(this::ask);
    listAlarmsUnderTheirRoots();
  }

  /**
   * Measures the budget, and adds the findings that rest on it: plain rounding, and the remainder.
   */
  Optional<Budget> accountForTheRest() {
    Results results = study.results();
    // If F is not the user's model, the other findings are about another graph.
    Unexplained.changedModel(results, goal)
        .ifPresent(fault -> add(fault, Double.NEGATIVE_INFINITY));
    Unexplained.changedByDumping(results, goal).ifPresent(this::addUnexplained);
    Optional<Fault> nan = Unexplained.nan(results);
    if (nan.isPresent()) {
      add(nan.get(), Double.NEGATIVE_INFINITY);
      return Optional.empty();
    }
    minor.forEach(group -> roundings.assign(group.cause().id(), group.sites()));
    roundings.assignRest(Clipping.ID, Roundings.Kind.CLIPPING);
    Map<PlainRounding, List<Roundings.Part>> plain =
        Maps.toMap(
            List.of(PlainRounding.WEIGHTS, PlainRounding.ACTIVATIONS),
            cause -> roundings.assignRest(cause.id(), cause.kind()));
    Optional<Budget> budget = Budgeting.of(study, roundings, deviceFaults());
    if (missed) {
      budget.ifPresent(shares -> addLargeShares(shares, plain));
      if (!isExplained() || budget.filter(this::leavesMuch).isPresent()) {
        addUnexplained(Unexplained.loss(study, goal, budget));
      }
    }
    return budget;
  }

  /** The costliest first. */
  List<Fault> faults() {
    return Lists.transform(inOrder(), Ranked::fault);
  }

  /** As {@link #faults}, each with the recipe to try. */
  List<Fault> faults(RemedyChoice choice) {
    List<Ranked> all = inOrder();
    return all.stream()
        .map(
            one ->
                choice.withTry(
                    one.fault(),
                    one.equals(all.getFirst()),
                    Sets.difference(
                        all.stream().flatMap(other -> other.tensors().stream()).collect(toSet()),
                        one.tensors())))
        .toList();
  }

  List<String> notes() {
    return notes;
  }

  private List<Ranked> inOrder() {
    return found.stream().sorted(Comparator.comparingDouble(Ranked::rank)).toList();
  }

  /** The findings that have alarms, their own or those of their followers. */
  private List<Budgeting.DeviceFault> deviceFaults() {
    return found.stream()
        .filter(one -> one.fault().certain() && one.fault().alone().isPresent())
        .filter(
            one ->
                Site.covered(one.sites()).stream()
                    .anyMatch(value -> study.layer(value).alarm().isPresent()))
        .map(
            one ->
                new Budgeting.DeviceFault(
                    one.fault().cause(),
                    one.fault().at().module(),
                    Site.covered(one.sites()),
                    Math.min(one.rank(), one.fault().alone().getAsDouble())))
        .toList();
  }

  /** A missed goal has at least one finding: if no cause contributes enough, then the largest. */
  private void addLargeShares(Budget budget, Map<PlainRounding, List<Roundings.Part>> plain) {
    if (!recipeMatters()) {
      return;
    }
    for (Budget.Share share : budget.causes()) {
      plain.forEach(
          (cause, parts) -> {
            if (cause.id().equals(share.name())) {
              double alone = study.lab().sqnr(roundings.only(Set.copyOf(parts)), study.samples());
              boolean contributes = alone < bar + CONTRIBUTES_DB && share.share() >= NOTABLE_SHARE;
              if (contributes
                  || alone < bar
                  || (!isExplained() && share.share() >= NOTABLE_SHARE)) {
                Set<String> tensors = parts.stream().map(Roundings.Part::name).collect(toSet());
                found.add(
                    new Ranked(
                        cause.fault(study, roundings, parts, alone), alone, List.of(), tensors));
              }
            }
          });
      minor.stream()
          .filter(
              group ->
                  !isExplained()
                      && share.share() >= NOTABLE_SHARE
                      && group.cause().id().equals(share.name()))
          .findFirst()
          .ifPresent(
              group ->
                  add(group.cause(), group.sites(), study.alone(group.sites(), study.samples())));
    }
  }

  /** Whether the remainder is large, and would miss the goal by itself. */
  private boolean leavesMuch(Budget budget) {
    return budget.remainder() >= NOTABLE_SHARE
        && budget.sqnr() - 10 * Math.log10(budget.remainder()) < bar
        && recipeMatters();
  }

  /**
   * Whether the goal is missed, and not only because of the backend or of NaN in the float model.
   */
  private boolean recipeMatters() {
    if (!missed || Unexplained.nan(study.results()).isPresent()) {
      return false;
    }
    return found.stream().noneMatch(ranked -> ranked.fault().certain() && costsAccuracy(ranked))
        || !goal.isMetBy(
            study
                .results()
                .task()
                .filter(_ -> goal.metric().isPresent())
                .map(TaskScore::quantized)
                .orElseGet(study::quantizedSqnr));
  }

  private boolean isExplained() {
    return found.stream().anyMatch(this::costsAccuracy);
  }

  private boolean costsAccuracy(Ranked ranked) {
    return !ranked.fault().isHarmless(bar);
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
    minor.add(new Group(cause, all));
    if (!certain.isEmpty()) {
      double alone = study.alone(certain, study.samples());
      if (cause instanceof BackendCause
          && alone >= bar + Fault.HARMLESS_DB
          && certain.stream().allMatch(site -> Alarms.isMarginal(study, site.value()))) {
        noteMarginal(certain, alone);
      } else {
        add(cause, certain, alone);
      }
    } else if (!missed) {
      all.stream()
          .filter(site -> site.local() < NOTABLE_DB)
          .min(Comparator.comparingDouble(Site::local))
          .ifPresent(
              site ->
                  notes.add(
                      "%s shows %s, though the goal is met. %s"
                          .formatted(
                              cause.id(),
                              Fault.place(study.named(site.value(), Blame.RECIPE)),
                              site.evidence().get())));
    }
  }

  private void noteMarginal(List<Site> sites, double alone) {
    Layer first = study.layer(sites.getFirst().value());
    covered.addAll(Site.covered(sites));
    notes.add(
        "The device's own error is a little beyond its limits %s%s: %s. That is harmless, since alone it would leave the worst output at %s."
            .formatted(
                Fault.place(first.info()),
                sites.size() > 1 ? " and " + Numbers.count(sites.size() - 1, "more layer") : "",
                first.alarm().orElseThrow(),
                decibels(alone)));
  }

  private void add(Cause cause, List<Site> sites, double alone) {
    Site top =
        sites.size() == 1 ? sites.getFirst() : cause.spreads() ? earliest(sites) : costliest(sites);
    Fault fault =
        study.fault(
            cause.id(),
            cause.fix(study, top, sites),
            top.value(),
            Lists.transform(sites, Site::value),
            alone,
            top.evidence().get(),
            sites.stream().anyMatch(Site::certain));
    // Without a device, a fault of the backend has no what-if, and only its own figure is known.
    double cost =
        sites.stream().allMatch(site -> site.changes().isEmpty()) && study.device().isEmpty()
            ? top.local()
            : alone;
    Set<String> tensors =
        sites.stream()
            .flatMap(site -> roundings.of(site).stream())
            .flatMap(part -> study.lab().structure().sharers(part.name()).stream())
            .collect(toSet());
    found.add(new Ranked(fault, cost + (cause.spreads() ? handicap(fault) : 0), sites, tensors));
    covered.addAll(Site.covered(sites));
    roundings.assign(cause.id(), sites);
  }

  private void add(Fault fault, double rank) {
    found.add(new Ranked(fault, rank, List.of(), Set.of()));
  }

  /** It ranks ahead of a cause only if it is clearly larger. */
  private void addUnexplained(Fault fault) {
    add(fault, fault.alone().orElse(Double.NEGATIVE_INFINITY) + ECHO_DB);
  }

  /** Alarms that all follow from an earlier fault are no finding of their own. */
  private void listAlarmsUnderTheirRoots() {
    Comparator<Ranked> inGraphOrder =
        Comparator.comparingInt(one -> study.position(one.sites().getFirst().value()));
    // In graph order, so that a finding has no followers yet when it becomes one itself.
    for (Ranked later :
        found.stream()
            .filter(one -> Diagnosis.isOneOperators(one.fault()))
            .sorted(inGraphOrder)
            .toList()) {
      found.stream()
          .filter(
              root ->
                  root.fault().certain()
                      && inGraphOrder.compare(root, later) < 0
                      && follows(later, root))
          .min(inGraphOrder)
          .ifPresent(root -> listUnder(root, later));
    }
  }

  private boolean follows(Ranked later, Ranked root) {
    Set<String> after =
        root.sites().stream()
            .flatMap(site -> study.downstream(site.value(), _ -> true).stream())
            .collect(toSet());
    return later.sites().stream()
        .map(Site::value)
        .allMatch(value -> after.contains(value) && Alarms.mayFollow(study, value));
  }

  private void listUnder(Ranked root, Ranked later) {
    found.remove(later);
    Fault fault = root.fault().followedBy(later.fault());
    found.set(
        found.indexOf(root),
        new Ranked(
            fault,
            Math.min(root.rank(), later.rank()),
            Stream.concat(root.sites().stream(), later.sites().stream()).toList(),
            root.tensors()));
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
