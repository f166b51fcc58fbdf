package dev.layerscope.diagnose;

import com.google.common.collect.Lists;
import dev.layerscope.api.Blame;
import dev.layerscope.api.DeviceError;
import dev.layerscope.api.Layer;
import dev.layerscope.api.Recipe;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** A cause whose sign is an alarm: the device's result does not follow from its own inputs. */
abstract class BackendCause implements Cause {
  /** What explains the alarm at a value, if this cause does. */
  abstract Optional<String> explain(Case study, String value, DeviceError error);

  /** The values whose alarms follow from one at {@code value}. */
  Set<String> covers(Case study, String value) {
    return Set.of(value);
  }

  /** What avoids the fault at a value outside the recipe, if that is known. */
  Optional<String> workaround(Case study, String value) {
    return Optional.empty();
  }

  @Override
  public final List<Site> sites(Case study) {
    return sites(study, Set.of());
  }

  @Override
  public final List<Site> sites(Case study, Set<String> covered) {
    var sites = new ArrayList<Site>();
    for (String value :
        study
            .values()
            .filter(name -> study.layer(name).alarm().isPresent() && !covered.contains(name))
            .toList()) {
      DeviceError error = study.layer(value).deviceError().orElseThrow();
      if (sites.stream().noneMatch(earlier -> earlier.covers().contains(value))) {
        explain(study, value, error)
            .ifPresent(
                explanation ->
                    sites.add(
                        new Site(
                            value,
                            error.sqnr(),
                            true,
                            () -> alarm(study, value) + explanation,
                            Map.of(),
                            covers(study, value))));
      }
    }
    return sites;
  }

  private static String alarm(Case study, String value) {
    Layer layer = study.layer(value);
    String subject =
        study.named(value, Blame.BACKEND).equals(layer.info())
            ? "this " + layer.info().op()
            : "the reshape " + layer.name() + " beside it";
    return study
            .device()
            .map(device -> device.doubt().apply(layer.info()))
            .filter(doubt -> !doubt.isEmpty())
            .map(doubt -> "Suspected, since " + doubt + ". ")
            .orElse("")
        + (study.isHandover(value)
            ? "This tensor changes as it is handed on"
            : "Replayed from the device's own inputs, "
                + subject
                + " differs from what the device gave")
        + ": "
        + layer.alarm().orElseThrow()
        + ".";
  }

  @Override
  public final String group(Case study, Site site) {
    return study.layer(site.value()).info().op();
  }

  @Override
  public final Fix fix(Case study, Site top, List<Site> sites) {
    List<String> values = Lists.transform(sites, Site::value);
    boolean narrow =
        study.encoding(top.value()).filter(encoding -> encoding.bits() <= 8).isPresent();
    boolean blocks = study.network().readsBlocks(study.graph().producer(top.value()));
    String report =
        workaround(study, top.value()).map(text -> text + " ").orElse("")
            + "finding.reproduce(folder) writes a bug report. Meanwhile, ";
    List<Remedy> onCpu = Remedies.onCpu(study, values.stream());
    if (!study.recipe().options().foldConstants()
        && values.stream().noneMatch(study::dependsOnAnInput)) {
      return new Fix(
          Blame.BACKEND,
          report + "compute it ahead, since it depends on no input.",
          Remedies.either(
              List.of(
                  new Remedy(
                      "Compute ahead what depends on no input", study.recipe().foldConstants())),
              onCpu));
    }
    List<Remedy> remedies =
        Remedies.either(
            onCpu,
            study.encoding(top.value()).isEmpty()
                ? List.of()
                : Remedies.withBits(
                    study, narrow || blocks ? Recipe.A16W8 : Recipe.A8W8, values.stream()));
    return new Fix(
        Blame.BACKEND,
        report
            + (!onCpu.isEmpty()
                ? "leave it on the CPU."
                : remedies.isEmpty() ? "write it with other operators." : "use another precision."),
        remedies);
  }
}
