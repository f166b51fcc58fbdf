package dev.layerscope.diagnose;

import static dev.layerscope.text.Numbers.decibels;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Lists;
import com.google.common.collect.Sets;
import dev.layerscope.api.Blame;
import dev.layerscope.api.Goal;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.api.Results;
import dev.layerscope.api.TaskScore;
import dev.layerscope.diagnose.causes.Alarms;
import dev.layerscope.diagnose.causes.BackendCause;
import dev.layerscope.diagnose.causes.Cause;
import dev.layerscope.diagnose.causes.Causes;
import dev.layerscope.diagnose.causes.DiagnosisContext;
import dev.layerscope.diagnose.causes.LayerCause;
import dev.layerscope.diagnose.causes.PlainRounding;
import dev.layerscope.diagnose.causes.RandomModel;
import dev.layerscope.diagnose.causes.Roundings;
import dev.layerscope.diagnose.causes.Suspect;
import dev.layerscope.finding.Budget;
import dev.layerscope.finding.Diagnosis;
import dev.layerscope.finding.FindingData;
import dev.layerscope.forecast.Forecaster;
import dev.layerscope.text.Numbers;
import dev.layerscope.whatif.Bisection;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Asks each cause for its sites, and keeps as findings those that matter at the outputs. */
public final class Diagnoser {

  // A cause contributes if it makes a quarter of the noise that the goal allows.
  private static final double CONTRIBUTES_DB = 6;
  // Of two causes that cost about as much, the later is often an echo of the earlier.
  private static final double ECHO_DB = 3;
  private static final double NOTABLE_DB = 20;
  private static final double NOTABLE_SHARE = 0.2;
  private static final int MOST_TRIED = 6;

  /** Some sites of one cause. */
  private record Group(LayerCause cause, List<Suspect> suspects) {}

  /** A finding, with its sites if a {@link Cause} found it. The lowest rank comes first. */
  private record Ranked(
      FindingData fault, double rank, List<Suspect> suspects, Set<String> tensors) {}

  private final DiagnosisContext context;
  private final Goal goal;
  private final boolean missed;
  private final double bar;
  private final Roundings roundings;
  private final Set<String> covered = new HashSet<>();
  private final List<Ranked> found = new ArrayList<>();
  private final List<Group> minor = new ArrayList<>();
  private final List<String> notes = new ArrayList<>();

  private Diagnoser(DiagnosisContext context, Goal goal, Predicate<Cause> asked) {
    this.context = context;
    this.goal = goal;
    missed =
        !goal.isMetBy(
            goal.metric().isPresent() ? context.results().figure() : context.results().worstSqnr());
    // A task metric has no decibels, so causes are weighed against all the noise that there is.
    bar = goal.metric().isPresent() ? context.results().worstSqnr() : goal.least();
    roundings = new Roundings(context);
    for (Cause cause : Causes.ALL) {
      if (cause instanceof LayerCause atLayers && asked.test(cause)) {
        ask(atLayers);
      }
    }
    listAlarmsUnderTheirRoots();
  }

  /** The findings, each with a recipe to try, and the budget and the notes. */
  public static Diagnosis diagnose(DiagnosisContext context, Goal goal, Forecaster forecaster) {
    Optional<FindingData> random = new RandomModel().find(context, goal);
    if (random.isPresent()) {
      return new Diagnosis(goal, List.of(random.get()), List.of());
    }
    var diagnoser = new Diagnoser(context, goal, _ -> true);
    Optional<Budget> budget = diagnoser.accountForTheRest();
    return new Diagnosis(
        goal,
        diagnoser.faults(new RemedyChoice(context, forecaster)),
        Stream.concat(Notes.on(context.results()).stream(), diagnoser.notes.stream()).toList(),
        budget);
  }

  /**
   * Only the findings of the {@code asked} causes that show at a layer, with no budget and no
   * forecast.
   */
  public static Diagnosis atLayers(DiagnosisContext context, Goal goal, Predicate<Cause> asked) {
    return new Diagnosis(
        goal,
        new Diagnoser(context, goal, asked).faults(new RemedyChoice(context, Forecaster.NONE)),
        List.of());
  }

  /**
   * Measures the budget, and adds the findings that rest on it: plain rounding, and the remainder.
   */
  private Optional<Budget> accountForTheRest() {
    Results results = context.results();
    // If F is not the user's model, the other findings are about another graph.
    Unexplained.changedModel(results, goal)
        .ifPresent(fault -> add(fault, Double.NEGATIVE_INFINITY));
    Unexplained.changedByDumping(results, goal).ifPresent(this::addUnexplained);
    Optional<FindingData> nan = Unexplained.nan(results);
    if (nan.isPresent()) {
      add(nan.get(), Double.NEGATIVE_INFINITY);
      return Optional.empty();
    }
    minor.forEach(group -> roundings.assign(group.cause().id(), group.suspects()));
    var plain = new LinkedHashMap<PlainRounding, List<Roundings.Part>>();
    for (Cause cause : Causes.ALL) {
      List<Roundings.Part> rest =
          cause
              .remainingRoundings()
              .map(kind -> roundings.assignRest(cause.id(), kind))
              .orElse(List.of());
      if (cause instanceof PlainRounding rounding) {
        plain.put(rounding, rest);
      }
    }
    Optional<Budget> budget = BudgetMeter.of(context, roundings, deviceFaults());
    if (missed) {
      budget.ifPresent(shares -> addLargeShares(shares, plain));
      if (!isExplained() || budget.filter(this::leavesMuch).isPresent()) {
        addUnexplained(Unexplained.loss(context, goal, budget));
      }
    }
    return budget;
  }

  /** The costliest first. */
  private List<FindingData> faults() {
    return Lists.transform(inOrder(), Ranked::fault);
  }

  /** As {@link #faults}, each with the recipe to try. */
  private List<FindingData> faults(RemedyChoice choice) {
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

  private List<Ranked> inOrder() {
    return found.stream().sorted(Comparator.comparingDouble(Ranked::rank)).toList();
  }

  /** The findings that have alarms, their own or those of their followers. */
  private List<BudgetMeter.DeviceFault> deviceFaults() {
    return found.stream()
        .filter(one -> one.fault().certain() && one.fault().alone().isPresent())
        .filter(
            one ->
                Suspect.covered(one.suspects()).stream()
                    .anyMatch(value -> context.layer(value).alarm().isPresent()))
        .map(
            one ->
                new BudgetMeter.DeviceFault(
                    one.fault().cause(),
                    one.fault().at().module(),
                    Suspect.covered(one.suspects()),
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
              double alone =
                  context.whatIfs().sqnr(roundings.only(Set.copyOf(parts)), context.samples());
              boolean contributes = alone < bar + CONTRIBUTES_DB && share.share() >= NOTABLE_SHARE;
              if (contributes
                  || alone < bar
                  || (!isExplained() && share.share() >= NOTABLE_SHARE)) {
                Set<String> tensors = parts.stream().map(Roundings.Part::name).collect(toSet());
                found.add(
                    new Ranked(
                        cause.finding(context, roundings, parts, alone),
                        alone,
                        List.of(),
                        tensors));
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
                  add(
                      group.cause(),
                      group.suspects(),
                      context.alone(group.suspects(), context.samples())));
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
    if (!missed || Unexplained.nan(context.results()).isPresent()) {
      return false;
    }
    return found.stream().noneMatch(ranked -> ranked.fault().certain() && costsAccuracy(ranked))
        || !goal.isMetBy(
            context
                .results()
                .task()
                .filter(_ -> goal.metric().isPresent())
                .map(TaskScore::quantized)
                .orElseGet(context::quantizedSqnr));
  }

  private boolean isExplained() {
    return found.stream().anyMatch(this::costsAccuracy);
  }

  private boolean costsAccuracy(Ranked ranked) {
    return !ranked.fault().isHarmless(bar);
  }

  private void ask(LayerCause cause) {
    var groups = new LinkedHashMap<String, List<Suspect>>();
    for (Suspect suspect : cause.suspects(context, covered)) {
      groups.computeIfAbsent(cause.group(context, suspect), _ -> new ArrayList<>()).add(suspect);
    }
    groups.values().forEach(suspects -> weigh(cause, suspects));
  }

  private void weigh(LayerCause cause, List<Suspect> all) {
    List<Suspect> certain = all.stream().filter(Suspect::certain).toList();
    if (certain.size() < all.size() && recipeMatters()) {
      double alone = context.alone(all, context.samples());
      if (alone < bar + CONTRIBUTES_DB) {
        add(cause, all, alone);
        return;
      }
    }
    minor.add(new Group(cause, all));
    if (!certain.isEmpty()) {
      double alone = context.alone(certain, context.samples());
      if (cause instanceof BackendCause
          && alone >= bar + FindingData.HARMLESS_DB
          && certain.stream().allMatch(suspect -> Alarms.isMarginal(context, suspect.value()))) {
        noteMarginal(certain, alone);
      } else {
        add(cause, certain, alone);
      }
    } else if (!missed) {
      all.stream()
          .filter(suspect -> suspect.local() < NOTABLE_DB)
          .min(Comparator.comparingDouble(Suspect::local))
          .ifPresent(
              suspect ->
                  notes.add(
                      "%s shows %s, though the goal is met. %s"
                          .formatted(
                              cause.id(),
                              FindingData.place(context.named(suspect.value(), Blame.RECIPE)),
                              suspect.evidence().get())));
    }
  }

  private void noteMarginal(List<Suspect> suspects, double alone) {
    Layer first = context.layer(suspects.getFirst().value());
    covered.addAll(Suspect.covered(suspects));
    notes.add(
        "The device's own error is a little beyond its limits %s%s: %s. That is harmless, since alone it would leave the worst output at %s."
            .formatted(
                FindingData.place(first.info()),
                suspects.size() > 1
                    ? " and " + Numbers.count(suspects.size() - 1, "more layer")
                    : "",
                first.alarm().orElseThrow(),
                decibels(alone)));
  }

  private void add(LayerCause cause, List<Suspect> suspects, double alone) {
    Suspect top =
        suspects.size() == 1
            ? suspects.getFirst()
            : cause.has(Cause.Trait.SPREADS) ? earliest(suspects) : costliest(suspects);
    FindingData fault =
        context.finding(
            cause.id(),
            cause.advice(context, top, suspects),
            top.value(),
            Lists.transform(suspects, Suspect::value),
            alone,
            top.evidence().get(),
            suspects.stream().anyMatch(Suspect::certain));
    // Without a device, a fault of the backend has no what-if, and only its own figure is known.
    double cost =
        suspects.stream().allMatch(suspect -> suspect.changes().isEmpty())
                && context.device().isEmpty()
            ? top.local()
            : alone;
    Set<String> tensors =
        suspects.stream()
            .flatMap(suspect -> roundings.of(suspect).stream())
            .flatMap(part -> context.structure().sharers(part.name()).stream())
            .collect(toSet());
    found.add(
        new Ranked(
            fault,
            cost + (cause.has(Cause.Trait.SPREADS) ? handicap(fault) : 0),
            suspects,
            tensors));
    covered.addAll(Suspect.covered(suspects));
    roundings.assign(cause.id(), suspects);
  }

  private void add(FindingData fault, double rank) {
    found.add(new Ranked(fault, rank, List.of(), Set.of()));
  }

  /** It ranks ahead of a cause only if it is clearly larger. */
  private void addUnexplained(FindingData fault) {
    add(fault, fault.alone().orElse(Double.NEGATIVE_INFINITY) + ECHO_DB);
  }

  /** Alarms that all follow from an earlier fault are no finding of their own. */
  private void listAlarmsUnderTheirRoots() {
    Comparator<Ranked> inGraphOrder =
        Comparator.comparingInt(one -> context.position(one.suspects().getFirst().value()));
    // In graph order, so that a finding has no followers yet when it becomes one itself.
    for (Ranked later :
        found.stream()
            .filter(one -> Causes.isReproducible(one.fault().cause(), one.fault().blame()))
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
        root.suspects().stream()
            .flatMap(suspect -> context.downstream(suspect.value(), _ -> true).stream())
            .collect(toSet());
    return later.suspects().stream()
        .map(Suspect::value)
        .allMatch(value -> after.contains(value) && Alarms.mayFollow(context, value));
  }

  private void listUnder(Ranked root, Ranked later) {
    found.remove(later);
    FindingData fault = root.fault().followedBy(later.fault());
    found.set(
        found.indexOf(root),
        new Ranked(
            fault,
            Math.min(root.rank(), later.rank()),
            Stream.concat(root.suspects().stream(), later.suspects().stream()).toList(),
            root.tensors()));
  }

  /**
   * Moves a spreading cause behind the top finding if it comes after that in the graph, or else
   * ahead.
   */
  private double handicap(FindingData fault) {
    List<LayerInfo> order = Lists.transform(context.results().layers(), Layer::info);
    return faults().stream()
        .findFirst()
        .map(top -> order.indexOf(top.at()) <= order.indexOf(fault.at()) ? ECHO_DB : -ECHO_DB)
        .orElse(0.0);
  }

  private Suspect costliest(List<Suspect> suspects) {
    List<Suspect> likely =
        suspects.stream()
            .sorted(Comparator.comparingDouble(Suspect::local))
            .limit(MOST_TRIED)
            .toList();
    List<Double> costs = likely.stream().map(suspect -> onWorstSample(List.of(suspect))).toList();
    return likely.get(costs.indexOf(Collections.min(costs)));
  }

  /** The site with which, going through the graph, the loss first comes near its whole size. */
  private Suspect earliest(List<Suspect> suspects) {
    double whole = onWorstSample(suspects);
    double near = whole + Math.clamp((bar + CONTRIBUTES_DB - whole) / 2, 1.0, 9.0);
    return suspects.get(
        Bisection.first(
            suspects.size() - 1, last -> onWorstSample(suspects.subList(0, last + 1)) <= near));
  }

  private double onWorstSample(List<Suspect> suspects) {
    return context.alone(suspects, List.of(context.worstSample()));
  }
}
