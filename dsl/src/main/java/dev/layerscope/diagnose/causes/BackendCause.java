package dev.layerscope.diagnose.causes;

import com.google.common.collect.Lists;
import dev.layerscope.api.Blame;
import dev.layerscope.api.DeviceError;
import dev.layerscope.api.Layer;
import dev.layerscope.api.Recipe;
import dev.layerscope.finding.Remedy;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;

/** A cause whose sign is an alarm: the device's result does not follow from its own inputs. */
public abstract class BackendCause extends LayerCause {
  BackendCause(String id, Trait... traits) {
    super(id, traits);
  }

  /** The values with an alarm that this cause may explain. */
  List<String> candidates(DiagnosisContext context, List<String> alarmed) {
    return alarmed;
  }

  /** What explains the alarm at a value, if this cause does. */
  abstract Optional<String> explain(DiagnosisContext context, String value, DeviceError error);

  /** The values whose alarms follow from one at {@code value}. */
  Set<String> covers(DiagnosisContext context, String value) {
    return Set.of(value);
  }

  @Override
  final List<Suspect> suspects(DiagnosisContext context) {
    return suspects(context, Set.of());
  }

  @Override
  public final List<Suspect> suspects(DiagnosisContext context, Set<String> covered) {
    var suspects = new ArrayList<Suspect>();
    List<String> alarmed =
        context.values().filter(name -> context.hasAlarm(name) && !covered.contains(name)).toList();
    for (String value : candidates(context, alarmed)) {
      DeviceError error = context.layer(value).deviceError().orElseThrow();
      boolean isCovered = suspects.stream().anyMatch(earlier -> earlier.covers().contains(value));
      String explanation = isCovered ? null : explain(context, value, error).orElse(null);
      if (explanation != null) {
        Supplier<String> evidence = () -> alarm(context, value) + explanation;
        suspects.add(
            new Suspect(value, error.sqnr(), true, evidence, Map.of(), covers(context, value)));
      }
    }
    return suspects;
  }

  private static String alarm(DiagnosisContext context, String value) {
    Layer layer = context.layer(value);
    String subject =
        context.named(value, Blame.BACKEND).equals(layer.info())
            ? "this " + layer.info().op()
            : "the reshape " + layer.name() + " beside it";
    String doubt = context.device().map(device -> device.doubt().apply(layer.info())).orElse("");
    String caveat = doubt.isEmpty() ? "" : "Suspected, since " + doubt + ". ";
    String symptom =
        context.isHandover(value)
            ? "This tensor changes as it is handed on"
            : "Replayed from the device's own inputs, %s differs from what the device gave"
                .formatted(subject);
    return caveat + symptom + ": " + layer.alarm().orElseThrow() + ".";
  }

  @Override
  public final String group(DiagnosisContext context, Suspect suspect) {
    return context.layer(suspect.value()).info().op();
  }

  @Override
  public Advice advice(DiagnosisContext context, Suspect top, List<Suspect> suspects) {
    List<String> values = Lists.transform(suspects, Suspect::value);
    boolean blocks = context.network().readsBlocks(context.producer(top.value()));
    String report =
        LinearsWithBlocks.workaround(context, top.value()).map(text -> text + " ").orElse("")
            + "finding.reproduce(folder) writes a bug report. Meanwhile, ";
    List<Remedy> onCpu = Remedies.onCpu(context, values.stream());
    Recipe folded = context.recipe().foldConstants();
    if (!folded.equals(context.recipe()) && values.stream().noneMatch(context.graph()::varies)) {
      var ahead = new Remedy("Compute ahead what depends on no input", folded);
      String text = report + "compute it ahead, since it depends on no input.";
      return new Advice(Blame.BACKEND, text, Remedies.either(List.of(ahead), onCpu));
    }
    Recipe bits = context.isNarrow(top.value()) || blocks ? Recipe.A16W8 : Recipe.A8W8;
    List<Remedy> otherBits =
        context.encoding(top.value()).isEmpty()
            ? List.of()
            : Remedies.withBits(context, bits, values.stream());
    String otherwise =
        otherBits.isEmpty() ? "write it with other operators." : "use another precision.";
    String text = report + (onCpu.isEmpty() ? otherwise : "leave it on the CPU.");
    return new Advice(Blame.BACKEND, text, Remedies.either(onCpu, otherBits));
  }
}
