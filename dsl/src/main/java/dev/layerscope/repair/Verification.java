package dev.layerscope.repair;

import com.google.common.collect.Iterables;
import dev.layerscope.api.Goal;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.RepairLimits;
import dev.layerscope.diagnose.causes.Causes;
import dev.layerscope.finding.Diagnosis;
import dev.layerscope.finding.FindingData;
import dev.layerscope.finding.Remedy;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Parts;
import dev.layerscope.pipeline.Obstacle;
import dev.layerscope.repair.Attempts.Tried;
import dev.layerscope.repair.Trials.Probe;
import dev.layerscope.text.Numbers;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Lowers and runs a candidate, and mends what the host cannot see: a part that does not compile,
 * and the backend's faults.
 */
record Verification(
    Baseline baseline, Attempts attempts, Costs costs, RepairLimits limits, Goal goal) {
  private static final int MOST_ROUNDS = 8;
  private static final int MOST_LEFT_OUT = 4;
  private static final double NOISE_DB = 1;
  private static final double TWICE_THE_NOISE_DB = 3;

  /** A candidate that has run. */
  record Verified(Tried tried, Probe probe) {
    Candidate candidate() {
      return tried.candidate();
    }

    /** The probe's samples took part in calibration, so it can only lower the trial's figure. */
    double sqnr() {
      return Math.min(tried.trial().worst(), probe.sqnr());
    }

    /** A probe's few samples say little about a task metric, unless the device is far off. */
    double figure() {
      boolean agrees = probe.sqnr() > Math.min(tried.trial().worst() - TWICE_THE_NOISE_DB, 40);
      return tried.trial().task().isPresent() && agrees
          ? tried.figure()
          : Math.min(tried.figure(), probe.results().figure());
    }
  }

  /** Empty if nothing near the candidate compiles within the limits. */
  Optional<Verified> of(Tried tried) {
    Candidate candidate = tried.candidate();
    return narrowed(candidate, MOST_ROUNDS)
        .or(() -> obstacle(candidate).flatMap(one -> around(candidate, one)))
        .or(() -> withoutOneChange(candidate))
        .map(this::mended);
  }

  private Optional<Obstacle> obstacle(Candidate candidate) {
    return attempts.failure(candidate.recipe()).flatMap(Obstacle::behind);
  }

  private Optional<Verified> run(Candidate candidate, String activity) {
    return attempts
        .trial(candidate, activity)
        .flatMap(
            tried -> attempts.probe(tried.recipe(), activity).map(one -> new Verified(tried, one)));
  }

  /** Runs the candidate, and gives the nodes at fault their old bits for as long as that fails. */
  private Optional<Verified> narrowed(Candidate candidate, int rounds) {
    Optional<Verified> ran = run(candidate, "run the best recipe");
    if (ran.filter(this::isWithinLimits).isPresent()) {
      return ran;
    }
    List<String> atFault =
        ran.map(this::newOnCpu)
            .orElseGet(
                () ->
                    obstacle(candidate).stream()
                        .flatMap(one -> one.operators().stream())
                        .map(one -> one.origin().atenNode())
                        .toList());
    attempts.noteDropped(candidate.recipe().toString(), candidate.recipe());
    if (rounds == 0) {
      return Optional.empty();
    }
    return withBitsAsBefore(candidate, atFault).flatMap(next -> narrowed(next, rounds - 1));
  }

  /** The candidate with the baseline's bits at some nodes, unless it has those already. */
  private Optional<Candidate> withBitsAsBefore(Candidate candidate, List<String> atenNodes) {
    Recipe start = baseline.recipe();
    Recipe now = candidate.recipe();
    if (UniformRecipes.precision(start).isHalf() || UniformRecipes.precision(now).isHalf()) {
      return Optional.empty();
    }
    List<Node> nodes =
        baseline.network().graph().nodes().stream()
            .filter(node -> !node.origin().atenNode().isEmpty())
            .filter(node -> atenNodes.contains(node.origin().atenNode()))
            .filter(
                node -> !Parts.bits(now, node.origin()).equals(Parts.bits(start, node.origin())))
            .toList();
    if (nodes.isEmpty()) {
      return Optional.empty();
    }
    Recipe bits = Parts.bits(start, nodes.getFirst().origin());
    var names = new PartNames(baseline.network().graph(), nodes);
    String description =
        "%s for %s, which the NPU takes no wider".formatted(bits, Numbers.some(names.names()));
    return Optional.of(
        candidate.with(new Change(description, Change.Kind.NEEDED, one -> names.addTo(one, bits))));
  }

  private Optional<Verified> around(Candidate candidate, Obstacle obstacle) {
    Recipe from = candidate.recipe();
    return Workaround.find(
            from,
            baseline.spec().target(),
            obstacle,
            recipe -> {
              if (recipe.isQuantized() != from.isQuantized()
                  || costs.ruledOutBy(recipe).isPresent()
                  || attempts.probe(recipe, "try a workaround").isEmpty()) {
                throw attempts.failure(recipe).orElse(new LayerscopeException("It is ruled out."));
              }
            })
        .map(way -> new Remedy("To compile, " + String.join(", and ", way.changes()), way.recipe()))
        .flatMap(remedy -> run(candidate.with(Change.of(remedy, from)), "try a workaround"))
        .filter(this::isWithinLimits);
  }

  /** For a failure that names no operator. Only some changes alter what is compiled. */
  private Optional<Verified> withoutOneChange(Candidate candidate) {
    return candidate.changes().reversed().stream()
        .filter(change -> change.kind() != Change.Kind.PRECISION)
        .filter(change -> altersTheGraph(candidate, change))
        .limit(MOST_LEFT_OUT)
        .flatMap(change -> run(candidate.without(change), "find what does not compile").stream())
        .filter(this::isWithinLimits)
        .findFirst();
  }

  private static boolean altersTheGraph(Candidate candidate, Change change) {
    return !FreeFixes.withoutValues(candidate.without(change).recipe())
        .equals(FreeFixes.withoutValues(candidate.recipe()));
  }

  private boolean isWithinLimits(Verified ran) {
    Recipe recipe = ran.tried().recipe();
    Optional<String> limit = Optional.empty();
    if (!newOnCpu(ran).isEmpty()) {
      limit = Optional.of(limits.keepsCpu() ? "noCpu()" : "keepBits()");
    } else if (limits.bytes().isPresent()) {
      Optional<Long> bytes = attempts.shippedBytes(recipe);
      if (bytes.isEmpty()) {
        return false;
      }
      limit = costs.ruledOutBy(bytes.get());
    }
    limit.ifPresent(call -> attempts.noteRuledOut(recipe.toString(), call));
    return limit.isEmpty();
  }

  /** The ATen nodes that have fallen back to the CPU, if the limits forbid that. */
  private List<String> newOnCpu(Verified ran) {
    List<String> before = onCpu(baseline.results().layers()).toList();
    return onCpu(ran.probe().results().layers())
        .filter(name -> (limits.keepsCpu() || limits.keepsBits()) && !before.contains(name))
        .toList();
  }

  private static Stream<String> onCpu(List<Layer> layers) {
    return layers.stream()
        .map(Layer::info)
        .filter(info -> info.where().equals("cpu") && !info.atenNode().isEmpty())
        .map(info -> info.atenNode());
  }

  /** Causes hide one another, so each remedy is followed by a new diagnosis. */
  private Verified mended(Verified first) {
    Verified now = first;
    for (int round = 0; round < MOST_ROUNDS && mayHaveFaults(now); round++) {
      Optional<Verified> next = remedied(now, now.probe().findings().get());
      if (next.isEmpty()) {
        break;
      }
      now = next.get();
    }
    now = withFittedBiases(now);
    for (Change change : now.candidate().changes(Change.Kind.CPU)) {
      Verified with = now;
      now =
          run(with.candidate().without(change), "take an operator off the CPU")
              .filter(without -> without.sqnr() > with.sqnr() - NOISE_DB)
              .filter(without -> keepsTheGoal(without, with))
              .orElse(with);
    }
    return now;
  }

  /** A bias that fitted in the trial may overflow with the ranges of all the samples. */
  private Verified withFittedBiases(Verified from) {
    if (from.tried().recipe().options().fitBiases()) {
      return from;
    }
    return remedied(from, from.probe().needFittedBiases().get())
        .filter(fitted -> keepsTheGoal(fitted, from))
        .orElse(from);
  }

  private boolean keepsTheGoal(Verified after, Verified before) {
    return goal.isMetBy(after.figure()) || !goal.isMetBy(before.figure());
  }

  private boolean mayHaveFaults(Verified now) {
    return now.probe().sqnr() < Math.min(aim(), now.tried().trial().worst() - NOISE_DB)
        || baseline.findings().stream()
            .filter(Causes::needsLowering)
            .flatMap(finding -> finding.remedies().stream().limit(1))
            .map(remedy -> Change.of(remedy, baseline.recipe()))
            .anyMatch(
                change -> !change.edit().apply(now.tried().recipe()).equals(now.tried().recipe()));
  }

  private double aim() {
    return Search.withMargin(Diagnosis.leastDecibels(goal));
  }

  /** Takes the first harmless remedy that compiles and removes its finding or raises the SQNR. */
  private Optional<Verified> remedied(Verified from, List<FindingData> findings) {
    Recipe recipe = from.tried().recipe();
    for (FindingData finding : Iterables.filter(findings, Causes::needsLowering)) {
      for (Remedy remedy : finding.remedies()) {
        Change change = Change.of(remedy, recipe);
        Candidate next = from.candidate().with(change);
        if (next.recipe().equals(recipe)
            || (change.kind() == Change.Kind.CPU && from.probe().sqnr() >= aim())) {
          continue;
        }
        Optional<Verified> ran = run(next, "check a fix");
        if (ran.isEmpty()) {
          attempts.noteDropped(remedy.description(), next.recipe());
        } else if (helps(ran.get(), from, finding) && isWithinLimits(ran.get())) {
          attempts.measured(change, from.figure(), ran.get().figure(), baseline.onDevice());
          return ran;
        }
      }
    }
    return Optional.empty();
  }

  private boolean helps(Verified after, Verified before, FindingData finding) {
    return after.sqnr() > before.sqnr() + NOISE_DB
        || (after.sqnr() > Math.min(before.sqnr() - NOISE_DB, aim())
            && after.probe().findings().get().stream().noneMatch(left -> isSame(left, finding)));
  }

  private static boolean isSame(FindingData one, FindingData other) {
    return one.cause().equals(other.cause()) && one.at().atenNode().equals(other.at().atenNode());
  }
}
