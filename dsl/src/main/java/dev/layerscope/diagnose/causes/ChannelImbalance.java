package dev.layerscope.diagnose.causes;

import static dev.layerscope.text.Numbers.brief;
import static java.util.stream.Collectors.toSet;

import dev.layerscope.api.Blame;
import dev.layerscope.api.Layer;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.OpKind;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.text.Numbers;
import dev.layerscope.whatif.GraphEdits;
import dev.layerscope.whatif.TensorEdit;
import dev.layerscope.whatif.WhatIfRunner;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;

/** An output without outliers, in which a channel far smaller than the rest is lost. */
final class ChannelImbalance extends LayerCause {
  private static final int LEAST_VALUES = 16;

  ChannelImbalance() {
    super("channel-imbalance");
  }

  @Override
  List<Suspect> suspects(DiagnosisContext context) {
    return context
        .rounded()
        .filter(value -> !ActivationOutliers.crushesTheBulk(context, value))
        .flatMap(value -> suspect(context, value).stream())
        .toList();
  }

  private static Optional<Suspect> suspect(DiagnosisContext context, String value) {
    Encoding encoding = context.encoding(value).orElseThrow();
    List<Layer.Channel> destroyed = destroyedInAnOutput(context, value, encoding.scale());
    if (destroyed.isEmpty()) {
      return Optional.empty();
    }
    // Beside a healthy bulk, a channel that even 16 bits would lose is dead in the float model too.
    Set<Long> dead =
        destroyedInAnOutput(context, value, Math.scalb(encoding.scale(), encoding.bits() - 16))
            .stream()
            .map(Layer.Channel::index)
            .collect(toSet());
    List<Layer.Channel> lost =
        destroyed.stream().filter(channel -> !dead.contains(channel.index())).toList();
    if (lost.isEmpty()) {
      return Optional.empty();
    }
    Supplier<String> evidence =
        () ->
            "All channels share steps of %s, which suit values up to %s. That destroys %s with far smaller values, such as channel %s."
                .formatted(
                    brief(encoding.scale()),
                    brief(context.range(value).magnitude()),
                    Numbers.count(lost.size(), "output channel"),
                    lost.getFirst().index());
    Map<String, TensorEdit> changes = Map.of(value, TensorEdit.Round.toSteps(encoding.scale()));
    Set<String> covers = Set.copyOf(context.structure().sharers(value));
    return Optional.of(new Suspect(value, lost.getFirst().sqnr(), true, evidence, changes, covers));
  }

  /** The end of a sentence about some destroyed channels. */
  static String describe(List<Layer.Channel> destroyed) {
    String count = Numbers.count(destroyed.size(), "output channel");
    return "%s, such as channel %s.".formatted(count, destroyed.getFirst().index());
  }

  /** Probabilities are left out: those of unlikely classes are meant to round to zero. */
  static List<Layer.Channel> destroyedInAnOutput(
      DiagnosisContext context, String value, double step) {
    Node node = context.producer(value);
    Optional<Layer.Channel> worst = context.layer(value).worstChannel();
    boolean possible =
        context.structure().sharers(value).stream().anyMatch(context.graph().outputs()::contains)
            && !node.is(OpKind.SOFTMAX, OpKind.SIGMOID)
            && worst.filter(channel -> channel.sqnr() < WhatIfRunner.DESTROYED_DB).isPresent();
    if (!possible) {
      return List.of();
    }
    GraphEdits rounded = context.referenceWith(Map.of(value, TensorEdit.Round.toSteps(step)));
    return context.whatIfs().destroyedChannels(rounded, context.samples(), value, LEAST_VALUES);
  }

  @Override
  public Advice advice(DiagnosisContext context, Suspect top, List<Suspect> suspects) {
    return new Advice(
        Blame.RECIPE,
        "Give the layer 16-bit activations; or scale the channels alike, or return them apart.",
        Remedies.wider(context, Suspect.covered(suspects)));
  }
}
