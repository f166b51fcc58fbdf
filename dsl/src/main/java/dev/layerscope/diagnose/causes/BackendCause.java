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

/** A cause whose sign is an alarm: the device's result does not follow from its own inputs. */
public abstract class BackendCause extends LayerCause {
  BackendCause(String id) {
    super(id);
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

  /** What avoids the fault at a value outside the recipe, if that is known. */
  Optional<String> workaround(DiagnosisContext context, String value) {
    return Optional.empty();
  }

  @Override
  final List<Suspect> suspects(DiagnosisContext context) {
    return suspects(context, Set.of());
  }

  @Override
  public final List<Suspect> suspects(DiagnosisContext context, Set<String> covered) {
    var suspects = new ArrayList<Suspect>();
    for (String value :
        candidates(
            context,
            context
                .values()
                .filter(name -> context.layer(name).alarm().isPresent() && !covered.contains(name))
                .toList())) {
      DeviceError error = context.layer(value).deviceError().orElseThrow();
      if (suspects.stream().noneMatch(earlier -> earlier.covers().contains(value))) {
        explain(context, value, error)
            .ifPresent(
                explanation ->
                    suspects.add(
                        new Suspect(
                            value,
                            error.sqnr(),
                            true,
                            () -> alarm(context, value) + explanation,
                            Map.of(),
                            covers(context, value))));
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
    return context
            .device()
            .map(device -> device.doubt().apply(layer.info()))
            .filter(doubt -> !doubt.isEmpty())
            .map(doubt -> "Suspected, since " + doubt + ". ")
            .orElse("")
        + (context.isHandover(value)
            ? "This tensor changes as it is handed on"
            : "Replayed from the device's own inputs, "
                + subject
                + " differs from what the device gave")
        + ": "
        + layer.alarm().orElseThrow()
        + ".";
  }

  @Override
  public final String group(DiagnosisContext context, Suspect suspect) {
    return context.layer(suspect.value()).info().op();
  }

  @Override
  public final Advice advice(DiagnosisContext context, Suspect top, List<Suspect> suspects) {
    List<String> values = Lists.transform(suspects, Suspect::value);
    boolean narrow =
        context.encoding(top.value()).filter(encoding -> encoding.bits() <= 8).isPresent();
    boolean blocks = context.network().readsBlocks(context.producer(top.value()));
    String report =
        workaround(context, top.value()).map(text -> text + " ").orElse("")
            + "finding.reproduce(folder) writes a bug report. Meanwhile, ";
    List<Remedy> onCpu = Remedies.onCpu(context, values.stream());
    if (!context.recipe().foldConstants().equals(context.recipe())
        && values.stream().noneMatch(context::dependsOnAnInput)) {
      return new Advice(
          Blame.BACKEND,
          report + "compute it ahead, since it depends on no input.",
          Remedies.either(
              List.of(
                  new Remedy(
                      "Compute ahead what depends on no input", context.recipe().foldConstants())),
              onCpu));
    }
    List<Remedy> remedies =
        Remedies.either(
            onCpu,
            context.encoding(top.value()).isEmpty()
                ? List.of()
                : Remedies.withBits(
                    context, narrow || blocks ? Recipe.A16W8 : Recipe.A8W8, values.stream()));
    return new Advice(
        Blame.BACKEND,
        report
            + (!onCpu.isEmpty()
                ? "leave it on the CPU."
                : remedies.isEmpty() ? "write it with other operators." : "use another precision."),
        remedies);
  }
}
