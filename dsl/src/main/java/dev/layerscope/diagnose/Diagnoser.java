package dev.layerscope.diagnose;

import static dev.layerscope.text.Numbers.decibels;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Lists;
import com.google.common.collect.Sets;
import com.google.common.collect.Streams;
import dev.layerscope.api.Blame;
import dev.layerscope.api.Goal;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.api.Results;
import dev.layerscope.api.TaskScore;
import dev.layerscope.compare.TokenMetric;
import dev.layerscope.diagnose.BudgetMeter.DeviceFinding;
import dev.layerscope.diagnose.causes.Alarms;
import dev.layerscope.diagnose.causes.BackendCause;
import dev.layerscope.diagnose.causes.Cause;
import dev.layerscope.diagnose.causes.Causes;
import dev.layerscope.diagnose.causes.DecodingFault;
import dev.layerscope.diagnose.causes.DiagnosisContext;
import dev.layerscope.diagnose.causes.LayerCause;
import dev.layerscope.diagnose.causes.LinearsWithBlocks;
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

/** Asks each cause for its suspects, and keeps as findings those that matter at the outputs. */
public final class Diagnoser {

  // A cause contributes if it makes a quarter of the noise that the goal allows.
  private static final double CONTRIBUTES_DB = 6;
  // Of two causes that cost about as much, the later often only follows from the earlier.
  private static final double TIE_DB = 3;
  private static final double NOTABLE_DB = 20;
  private static final double NOTABLE_SHARE = 0.2;
  private static final int MOST_TRIED = 6;

  /** Some suspects of one cause. */
  private record Group(LayerCause cause, List<Suspect> suspects) {}

  /** A finding, with its suspects if a {@link Cause} found it. The lowest rank comes first. */
  private record Ranked(
      FindingData finding, double rank, List<Suspect> suspects, Set<String> tensors) {}

  private final DiagnosisContext context;
  private final Goal goal;
  private final boolean missed;
  private final double goalDb;
  private final Roundings roundings;
  private final Set<String> covered = new HashSet<>();
  private final List<Ranked> found = new ArrayList<>();
  private final List<Group> inBudget = new ArrayList<>();
  private final Map<String, Set<String>> coarse = new LinkedHashMap<>();
  private final List<String> notes = new ArrayList<>();

  private Diagnoser(DiagnosisContext context, Goal goal, Predicate<Cause> asked) {
    this.context = context;
    this.goal = goal;
    missed =
        !goal.isMetBy(
            goal.metric().isPresent() ? context.results().figure() : context.results().worstSqnr());
    goalDb = goal.metric().isPresent() ? allowedDb(context.results(), goal) : goal.least();
    roundings = new Roundings(context);
    for (Cause cause : Causes.ALL) {
      if (cause instanceof LayerCause atLayers && asked.test(cause)) {
        ask(atLayers);
      }
    }
    listAlarmsUnderTheirRoots();
  }

  /**
   * A task metric has no decibels, so causes are weighed against all the noise that there is. A
   * figure of tokens also says how much of it must go, unless the noise is stronger than the
   * logits.
   */
  private static double allowedDb(Results results, Goal goal) {
    double now = results.worstSqnr();
    return TokenMetric.of(goal)
        .filter(_ -> now > 0)
        .map(metric -> now + metric.excessDb(results.figure(), goal))
        .orElse(now);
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
        diagnoser.findings(new RemedyChoice(context, forecaster)),
        Streams.concat(
                Notes.on(context.results()).stream(),
                LinearsWithBlocks.note(context).stream(),
                diagnoser.notes.stream())
            .toList(),
        budget);
  }

  /** The findings of the {@code asked} layer causes, with no budget and no forecast. */
  public static Diagnosis atLayers(DiagnosisContext context, Goal goal, Predicate<Cause> asked) {
    return new Diagnosis(
        goal,
        new Diagnoser(context, goal, asked).findings(new RemedyChoice(context, Forecaster.NONE)),
        List.of());
  }

  /** Measures the budget, and adds the findings that need it: plain rounding and the remainder. */
  private Optional<Budget> accountForTheRest() {
    Results results = context.results();
    // If F is not the user's model, the other findings are about another graph.
    Unexplained.changedModel(results, goal)
        .ifPresent(finding -> add(finding, Double.NEGATIVE_INFINITY));
    if (Diagnosis.isFaithful(results, goal)) {
      DecodingFault.find(context).forEach(finding -> add(finding, Double.NEGATIVE_INFINITY));
    }
    Unexplained.changedByDumping(results, goal).ifPresent(this::addUnexplained);
    Optional<FindingData> nan = Unexplained.nan(results);
    if (nan.isPresent()) {
      add(nan.get(), Double.NEGATIVE_INFINITY);
      return Optional.empty();
    }
    inBudget.forEach(group -> roundings.assign(group.cause().id(), group.suspects()));
    var plain = new LinkedHashMap<PlainRounding, List<Roundings.Part>>();
    for (Cause cause : Causes.ALL) {
      Optional<Roundings.Kind> kind = cause.remainingRoundings();
      List<Roundings.Part> rest =
          kind.isPresent() ? roundings.assignRest(cause.id(), kind.get()) : List.of();
      if (cause instanceof PlainRounding rounding) {
        plain.put(rounding, rest);
      }
    }
    Optional<Budget> budget = BudgetMeter.of(context, roundings, deviceFindings(), coarse);
    if (missed) {
      budget.ifPresent(shares -> addLargeShares(shares, plain));
      if (!isExplained() || budget.filter(this::leavesMuch).isPresent()) {
        addUnexplained(Unexplained.loss(context, goal, budget));
      }
    }
    return budget;
  }

  /** The findings, costliest first, each with the recipe to try. */
  private List<FindingData> findings(RemedyChoice choice) {
    List<Ranked> all = inOrder();
    Set<String> tensors = all.stream().flatMap(one -> one.tensors().stream()).collect(toSet());
    var findings = new ArrayList<FindingData>();
    for (Ranked one : all) {
      Set<String> others = Sets.difference(tensors, one.tensors());
      findings.add(choice.withTry(one.finding(), one.equals(all.getFirst()), others));
    }
    return List.copyOf(findings);
  }

  private List<Ranked> inOrder() {
    return found.stream().sorted(Comparator.comparingDouble(Ranked::rank)).toList();
  }

  /** The findings that have alarms, their own or those of their followers. */
  private List<DeviceFinding> deviceFindings() {
    var alarmed = new ArrayList<DeviceFinding>();
    for (Ranked one : found) {
      FindingData finding = one.finding();
      Set<String> values = Suspect.covered(one.suspects());
      if (finding.certain()
          && finding.alone().isPresent()
          && values.stream().anyMatch(context::hasAlarm)) {
        double alone = Math.min(one.rank(), finding.alone().getAsDouble());
        alarmed.add(new DeviceFinding(finding.cause(), finding.at().module(), values, alone));
      }
    }
    return alarmed;
  }

  /** A missed goal has at least one finding: if no cause contributes enough, then the largest. */
  private void addLargeShares(Budget budget, Map<PlainRounding, List<Roundings.Part>> plain) {
    if (!recipeMatters()) {
      return;
    }
    for (Budget.Share share : budget.causes()) {
      boolean notable = share.share() >= NOTABLE_SHARE;
      plain.forEach(
          (cause, parts) -> {
            if (cause.id().equals(share.name())) {
              weighRounding(cause, parts, notable);
            }
          });
      for (Group group : inBudget) {
        if (notable && !isExplained() && group.cause().id().equals(share.name())) {
          add(group.cause(), group.suspects(), context.alone(group.suspects(), context.samples()));
          break;
        }
      }
    }
  }

  private void weighRounding(PlainRounding cause, List<Roundings.Part> parts, boolean notable) {
    double alone = context.sqnr(roundings.only(Set.copyOf(parts)));
    if (alone < goalDb || (notable && (alone < goalDb + CONTRIBUTES_DB || !isExplained()))) {
      Set<String> tensors = parts.stream().map(Roundings.Part::name).collect(toSet());
      FindingData finding = cause.finding(context, roundings, parts, alone);
      found.add(new Ranked(finding, alone, List.of(), tensors));
    }
  }

  /** Whether the remainder is large, and would miss the goal by itself. */
  private boolean leavesMuch(Budget budget) {
    return budget.remainder() >= NOTABLE_SHARE
        && budget.sqnr() - 10 * Math.log10(budget.remainder()) < goalDb
        && recipeMatters();
  }

  /** Whether the goal is missed, and not only through the backend or NaN in the float model. */
  private boolean recipeMatters() {
    if (!missed || Unexplained.nan(context.results()).isPresent()) {
      return false;
    }
    if (found.stream().noneMatch(ranked -> ranked.finding().certain() && costsAccuracy(ranked))) {
      return true;
    }
    Optional<TaskScore> task = context.results().task().filter(_ -> goal.metric().isPresent());
    return !goal.isMetBy(task.map(TaskScore::quantized).orElseGet(context::quantizedSqnr));
  }

  private boolean isExplained() {
    return found.stream().anyMatch(this::costsAccuracy);
  }

  private boolean costsAccuracy(Ranked ranked) {
    return !ranked.finding().isHarmless(goalDb);
  }

  private void ask(LayerCause cause) {
    var groups = new LinkedHashMap<String, List<Suspect>>();
    for (Suspect suspect : cause.suspects(context, covered)) {
      if (suspect.coarse()) {
        coarse.computeIfAbsent(cause.id(), _ -> new HashSet<>()).add(suspect.value());
      }
      groups.computeIfAbsent(cause.group(context, suspect), _ -> new ArrayList<>()).add(suspect);
    }
    groups.values().forEach(suspects -> weigh(cause, suspects));
  }

  private void weigh(LayerCause cause, List<Suspect> all) {
    List<Suspect> certain = all.stream().filter(Suspect::certain).toList();
    if (certain.size() < all.size() && recipeMatters()) {
      double alone = context.alone(all, context.samples());
      if (alone < goalDb + CONTRIBUTES_DB) {
        add(cause, all, alone);
        return;
      }
    }
    inBudget.add(new Group(cause, all));
    if (!certain.isEmpty()) {
      double alone = context.alone(certain, context.samples());
      if (cause instanceof BackendCause
          && alone >= goalDb + FindingData.HARMLESS_DB
          && certain.stream().allMatch(suspect -> Alarms.isMarginal(context, suspect.value()))) {
        noteMarginal(certain, alone);
      } else {
        add(cause, certain, alone);
      }
    } else if (!missed) {
      all.stream()
          .filter(suspect -> suspect.local() < NOTABLE_DB)
          .min(Comparator.comparingDouble(Suspect::local))
          .ifPresent(suspect -> noteDespiteGoal(cause, suspect));
    }
  }

  private void noteDespiteGoal(LayerCause cause, Suspect suspect) {
    String place = FindingData.place(context.named(suspect.value(), Blame.RECIPE));
    String evidence = suspect.evidence().get();
    notes.add("%s shows %s, though the goal is met. %s".formatted(cause.id(), place, evidence));
  }

  private void noteMarginal(List<Suspect> suspects, double alone) {
    Layer first = context.layer(suspects.getFirst().value());
    covered.addAll(Suspect.covered(suspects));
    String more =
        suspects.size() > 1 ? " and " + Numbers.count(suspects.size() - 1, "more layer") : "";
    String place = FindingData.place(first.info());
    notes.add(
        "The device's own error is a little beyond its limits %s%s: %s. That is harmless, since alone it would leave the worst output at %s."
            .formatted(place, more, first.alarm().orElseThrow(), decibels(alone)));
  }

  private void add(LayerCause cause, List<Suspect> suspects, double alone) {
    Suspect top =
        suspects.size() == 1
            ? suspects.getFirst()
            : cause.has(Cause.Trait.SPREADS) ? earliest(suspects) : costliest(suspects);
    FindingData finding =
        context.finding(
            cause.id(),
            cause.advice(context, top, suspects),
            top.value(),
            Lists.transform(suspects, Suspect::value),
            alone,
            top.evidence().get(),
            suspects.stream().anyMatch(Suspect::certain));
    // Without a device, a fault of the backend has no what-if, and only its local SQNR is known.
    boolean hasNoEdits = suspects.stream().allMatch(suspect -> suspect.changes().isEmpty());
    double cost = hasNoEdits && context.device().isEmpty() ? top.local() : alone;
    Set<String> tensors =
        suspects.stream()
            .flatMap(suspect -> roundings.of(suspect).stream())
            .flatMap(part -> context.structure().sharers(part.name()).stream())
            .collect(toSet());
    double rank = cost + (cause.has(Cause.Trait.SPREADS) ? rankOffset(finding) : 0);
    found.add(new Ranked(finding, rank, suspects, tensors));
    covered.addAll(Suspect.covered(suspects));
    roundings.assign(cause.id(), suspects);
  }

  private void add(FindingData finding, double rank) {
    found.add(new Ranked(finding, rank, List.of(), Set.of()));
  }

  /** Unexplained loss ranks ahead of a cause only if it is clearly larger. */
  private void addUnexplained(FindingData finding) {
    add(finding, finding.alone().orElse(Double.NEGATIVE_INFINITY) + TIE_DB);
  }

  /** Alarms that all follow from an earlier fault are no finding of their own. */
  private void listAlarmsUnderTheirRoots() {
    Comparator<Ranked> inGraphOrder =
        Comparator.comparingInt(one -> context.position(one.suspects().getFirst().value()));
    // In graph order, so that a finding has no followers yet when it becomes one itself.
    for (Ranked later :
        found.stream()
            .filter(one -> Causes.isReproducible(one.finding().cause(), one.finding().blame()))
            .sorted(inGraphOrder)
            .toList()) {
      found.stream()
          .filter(root -> root.finding().certain() && inGraphOrder.compare(root, later) < 0)
          .filter(root -> follows(later, root))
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
    FindingData finding = root.finding().followedBy(later.finding());
    double rank = Math.min(root.rank(), later.rank());
    List<Suspect> both =
        Stream.concat(root.suspects().stream(), later.suspects().stream()).toList();
    found.set(found.indexOf(root), new Ranked(finding, rank, both, root.tensors()));
  }

  /** Between a spreading cause and the top finding, favours the earlier one in the graph. */
  private double rankOffset(FindingData finding) {
    List<LayerInfo> order = Lists.transform(context.results().layers(), Layer::info);
    return inOrder().stream()
        .findFirst()
        .map(Ranked::finding)
        .map(top -> order.indexOf(top.at()) <= order.indexOf(finding.at()) ? TIE_DB : -TIE_DB)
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

  /** The first suspect in graph order at which the accumulated loss comes near the total. */
  private Suspect earliest(List<Suspect> suspects) {
    double whole = onWorstSample(suspects);
    // Halfway to the SQNR at which a cause starts to count, but 1 to 9 dB above the total.
    double near = whole + Math.clamp((goalDb + CONTRIBUTES_DB - whole) / 2, 1.0, 9.0);
    return suspects.get(
        Bisection.first(
            suspects.size() - 1, last -> onWorstSample(suspects.subList(0, last + 1)) <= near));
  }

  private double onWorstSample(List<Suspect> suspects) {
    return context.alone(suspects, List.of(context.worstSample()));
  }
}
