package dev.layerscope.diagnose;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import com.google.common.base.Splitter;
import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import dev.layerscope.api.Deviation;
import dev.layerscope.api.Deviations;
import dev.layerscope.compare.walk.MatchedDump;
import dev.layerscope.diagnose.causes.DiagnosisContext;
import dev.layerscope.diagnose.causes.Roundings;
import dev.layerscope.finding.Budget;
import dev.layerscope.graph.LayerInfos;
import dev.layerscope.graph.Sample;
import dev.layerscope.whatif.GraphEdits;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Measures a {@link Budget} with what-ifs. Noise is power relative to that of the output. */
final class BudgetMeter {
  // An infinity or a NaN in an output counts as this much noise.
  private static final double MOST_NOISE = 1e15;
  private static final double NEGLIGIBLE = 0.05;
  private static final int MOST_MODULES = 16;
  private static final int ENOUGH_VALUES = 256;

  /** A finding whose layers the device gets wrong, and the SQNR that this alone leaves. */
  record DeviceFinding(String cause, String module, Set<String> values, double alone) {}

  private final DiagnosisContext context;
  private final Roundings roundings;
  private final String output;
  private final double onHost;
  private final double whole;

  private BudgetMeter(DiagnosisContext context, Roundings roundings, String output) {
    this.context = context;
    this.roundings = roundings;
    this.output = output;
    Deviations deviations = deviations(context, output);
    onHost = noise(deviations.quantized());
    whole = noise(deviations.overall());
  }

  /**
   * Empty if the outputs have no noise.
   *
   * @param coarse by cause, the values at which the device's rounding belongs to that cause
   */
  static Optional<Budget> of(
      DiagnosisContext context,
      Roundings roundings,
      List<DeviceFinding> findings,
      Map<String, Set<String>> coarse) {
    return context.structure().judged().stream()
        .max(Comparator.comparingDouble(value -> noise(deviations(context, value).overall())))
        .map(output -> new BudgetMeter(context, roundings, output))
        .filter(meter -> meter.whole > 0)
        .map(meter -> meter.measure(findings, coarse));
  }

  /** An output's layer may have no device tensor, so the program's output is preferred. */
  private static Deviations deviations(DiagnosisContext context, String value) {
    return context.graph().outputPositions(value).stream()
        .findFirst()
        .map(position -> context.results().outputs().get(position).deviations())
        .orElseGet(() -> context.layer(value).deviations());
  }

  private static double noise(Optional<Deviation> deviation) {
    return deviation.map(found -> noise(found.sqnr())).orElse(0.0);
  }

  private static double noise(double sqnr) {
    return bounded(Math.pow(10, -sqnr / 10));
  }

  private static double bounded(double noise) {
    return Double.isNaN(noise) ? MOST_NOISE : Math.min(noise, MOST_NOISE);
  }

  private Budget measure(List<DeviceFinding> findings, Map<String, Set<String>> coarse) {
    Map<String, Double> causes = ofTheRecipe();
    var modules = new LinkedHashMap<String, Double>();
    splitByModule(sum(causes), modules);

    // As for the recipe's causes: the mean of what they add to float, and of what they add to Q.
    double beyondHost = Math.max(0, whole - onHost);
    double ofFindings = findings.stream().mapToDouble(finding -> noise(finding.alone())).sum();
    double rounding = beyondHost - ofFindings < NEGLIGIBLE * whole ? 0 : deviceRounding(findings);
    double alone = ofFindings + Math.min(rounding, Math.max(0, beyondHost - ofFindings));
    double together = alone == 0 ? 0 : (Math.min(alone, whole) + beyondHost) / 2 / alone;
    for (DeviceFinding finding : findings) {
      causes.merge(finding.cause(), together * noise(finding.alone()), Double::sum);
      modules.merge(finding.module(), together * noise(finding.alone()), Double::sum);
    }
    double ofRounding = together * (alone - ofFindings);
    splitRounding(ofRounding, rounding, coarse, causes);
    modules.put(Budget.DEVICE_ROUNDING, ofRounding);

    double total = Math.max(whole, sum(causes));
    return new Budget(
        context.layer(output).name(),
        -10 * Math.log10(whole),
        shares(causes, total),
        shares(modules, total),
        1 - sum(causes) / total);
  }

  /**
   * A cause gets the mean of the noise that it makes alone and the noise that its removal saves.
   * Those means sum to Q's noise as long as causes interact in pairs at most.
   */
  private Map<String, Double> ofTheRecipe() {
    Map<String, Set<Roundings.Part>> parts = roundings.byCause();
    double all = noise(roundings.all(), context.samples());
    var measured = new LinkedHashMap<String, Double>();
    parts.forEach(
        (cause, own) -> {
          double alone = noise(own, context.samples());
          // A cause with almost no noise of its own, such as a bias, needs no second what-if.
          double added =
              alone < 1e-3 * all
                  ? alone
                  : all - noise(Sets.difference(roundings.all(), own), context.samples());
          measured.put(cause, Math.max(0, (alone + added) / 2));
        });
    double total = Math.max(all, sum(measured));
    measured.replaceAll((_, noise) -> total == 0 ? 0 : onHost * noise / total);
    return measured;
  }

  private double deviceRounding(List<DeviceFinding> findings) {
    Set<String> faulty =
        findings.stream().flatMap(finding -> finding.values().stream()).collect(toSet());
    if (context.device().isEmpty()) {
      return 0;
    }
    MatchedDump dump = context.device().get().worstDump().get();
    return bounded(context.whatIfs().deviceNoise(context.worstSample(), dump, faulty, output));
  }

  /** A cause gets the part of {@code noise} that its values have in the {@code measured} noise. */
  private void splitRounding(
      double noise, double measured, Map<String, Set<String>> coarse, Map<String, Double> into) {
    double left = noise;
    for (Map.Entry<String, Set<String>> cause : coarse.entrySet()) {
      if (left > 0) {
        GraphEdits errors = context.referenceWith(context.deviceErrors(cause.getValue()));
        double own = context.whatIfs().noise(errors, List.of(context.worstSample()), output);
        double part = Math.min(left, noise * bounded(own) / measured);
        into.merge(cause.getKey(), part, Double::sum);
        left -= part;
      }
    }
    into.put(Budget.DEVICE_ROUNDING, left);
  }

  /** A module, or only the operators that it calls itself, with its parts and their noise. */
  private record Module(List<String> path, Set<Roundings.Part> parts, double noise, boolean open) {
    Module closed() {
      return new Module(path, parts, noise, false);
    }
  }

  /** Repeatedly splits the noisiest module into its children, while they fit on a screen. */
  private void splitByModule(double noise, Map<String, Double> into) {
    var modules = new ArrayList<>(List.of(new Module(List.of(), roundings.all(), noise, true)));
    while (true) {
      Module next =
          modules.stream()
              .filter(module -> module.open() && module.noise() > NEGLIGIBLE * noise)
              .max(Comparator.comparingDouble(Module::noise))
              .orElse(null);
      if (next == null) {
        break;
      }
      modules.remove(next);
      Map<List<String>, Set<Roundings.Part>> children = childrenOf(next);
      boolean fits =
          children.size() == 1
              || modules.isEmpty()
              || modules.size() + children.size() <= MOST_MODULES;
      modules.addAll(fits ? opened(next, children) : List.of(next.closed()));
    }
    for (Module module : modules) {
      String name = module.path().isEmpty() ? LayerInfos.ROOT : String.join(".", module.path());
      into.merge(name, module.noise(), Double::sum);
    }
  }

  private Map<List<String>, Set<Roundings.Part>> childrenOf(Module module) {
    var children = new LinkedHashMap<List<String>, Set<Roundings.Part>>();
    for (Roundings.Part part : module.parts()) {
      String path = context.producer(roundings.valueOf(part)).origin().module();
      Stream<String> names = Splitter.on('.').omitEmptyStrings().splitToStream(path);
      List<String> child = names.limit(module.path().size() + 1L).toList();
      children.computeIfAbsent(child, _ -> new LinkedHashSet<>()).add(part);
    }
    return children;
  }

  /** The children share their parent's noise in the ratio of what each makes alone. */
  private List<Module> opened(Module parent, Map<List<String>, Set<Roundings.Part>> children) {
    List<Sample> samples =
        context.network().type(output).size() < ENOUGH_VALUES
            ? context.samples()
            : List.of(context.worstSample());
    Map<List<String>, Double> alone =
        Maps.toMap(
            children.keySet(),
            path -> children.size() == 1 ? 1 : noise(requireNonNull(children.get(path)), samples));
    double total = sum(alone);
    if (total == 0) {
      return List.of(parent.closed());
    }
    var opened = new ArrayList<Module>();
    children.forEach(
        (path, parts) -> {
          double share = parent.noise() * requireNonNull(alone.get(path)) / total;
          opened.add(new Module(path, parts, share, !path.equals(parent.path())));
        });
    return List.copyOf(opened);
  }

  private double noise(Set<Roundings.Part> parts, List<Sample> samples) {
    return bounded(context.whatIfs().noise(roundings.only(parts), samples, output));
  }

  private static double sum(Map<?, Double> noises) {
    return noises.values().stream().mapToDouble(Double::doubleValue).sum();
  }

  private static List<Budget.Share> shares(Map<String, Double> noises, double total) {
    return noises.entrySet().stream()
        .filter(noise -> noise.getValue() > 0)
        .sorted(Map.Entry.<String, Double>comparingByValue().reversed())
        .map(noise -> new Budget.Share(noise.getKey(), noise.getValue() / total))
        .toList();
  }
}
