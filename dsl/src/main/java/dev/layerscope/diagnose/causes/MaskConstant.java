package dev.layerscope.diagnose.causes;

import static dev.layerscope.text.Numbers.brief;

import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import dev.layerscope.api.Blame;
import dev.layerscope.finding.Remedy;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.OpKind;
import dev.layerscope.graph.Sample;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.whatif.GraphEdits;
import dev.layerscope.whatif.TensorEdit;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalDouble;
import java.util.function.Supplier;

/** A mask so large that the steps of the masked logits swallow the real ones. */
public final class MaskConstant extends LayerCause {
  private static final double UNCHANGED_DB = 60;
  private static final double USUAL_LIMIT = 64;

  MaskConstant() {
    super("mask-constant", Trait.SHOWS_BEFORE_LOWERING, Trait.NEEDS_LOWERING);
  }

  @Override
  List<Suspect> suspects(DiagnosisContext context) {
    return Masks.in(context).stream()
        .filter(mask -> context.range(mask.applied()).low() <= -100)
        .filter(mask -> context.encoding(mask.applied()).isPresent())
        .map(mask -> suspect(context, mask))
        .toList();
  }

  private static Suspect suspect(DiagnosisContext context, Masks.Mask mask) {
    double step = context.encoding(mask.applied()).orElseThrow().scale();
    var changes = new HashMap<String, TensorEdit>();
    for (String value : mask.toSoftmax()) {
      context
          .encoding(value)
          .ifPresent(own -> changes.put(value, TensorEdit.Round.toSteps(own.scale())));
    }
    // An error in a logit is a relative error of the same size in its probability.
    double local = -20 * Math.log10(step / Math.sqrt(12));
    Supplier<String> evidence = () -> evidence(context, mask, step);
    return new Suspect(mask.applied(), local, false, evidence, changes, mask.carriers());
  }

  private static String evidence(DiagnosisContext context, Masks.Mask mask, double step) {
    List<Node> users = context.graph().users(mask.toSoftmax().getLast());
    String reader = users.stream().anyMatch(one -> one.is(OpKind.SOFTMAX)) ? "a softmax" : "an exp";
    double low = context.range(mask.applied()).low();
    return "A mask of %s stretches the logits before %s to steps of %s, and one step changes a probability by a factor of %s."
        .formatted(brief(low), reader, brief(step), brief(Math.exp(step)));
  }

  @Override
  public Advice advice(DiagnosisContext context, Suspect top, List<Suspect> suspects) {
    OptionalDouble harmless = limit(context, suspects);
    double limit = harmless.orElse(USUAL_LIMIT);
    if (Masks.in(context).stream()
        .anyMatch(mask -> mask.isInput() && mask.applied().equals(top.value()))) {
      return new Advice(
          Blame.INPUT,
          "The mask comes with the samples. Give it as -%s, in calibration too."
              .formatted(brief(limit)),
          List.of());
    }
    if (limit >= -context.range(top.value()).low() / 2) {
      return new Advice(
          Blame.RECIPE,
          "The mask cannot be much smaller, so the logits need more bits.",
          Remedies.wider(context, Suspect.covered(suspects)));
    }
    return new Advice(
        Blame.RECIPE,
        harmless.isPresent()
            ? "A mask of -%s does the same in float.".formatted(brief(limit))
            : "Any smaller mask changes the float outputs, as happens where a whole row is masked. Check that those rows do not matter.",
        List.of(new Remedy("Limit masks to -" + brief(limit), context.recipe().limitMasks(limit))));
  }

  /** A limit for the model's masks that leaves its float outputs as they are, if it has masks. */
  public static OptionalDouble safeLimit(DiagnosisContext context) {
    List<Suspect> suspects = new MaskConstant().suspects(context);
    return suspects.isEmpty() || Masks.in(context).stream().anyMatch(Masks.Mask::isInput)
        ? OptionalDouble.empty()
        : limit(context, suspects);
  }

  /** A what-if as it would be with the masks cut to {@code -limit}. */
  public static GraphEdits limited(DiagnosisContext context, GraphEdits edits, double limit) {
    GraphEdits result = edits;
    for (Masks.Mask mask : Masks.in(context)) {
      result = result.without(mask.carriers(), context.graph());
      double span = limit + 2 * Math.max(0, context.range(mask.applied()).high());
      for (String value : mask.toSoftmax()) {
        if (edits.tensors().get(value) instanceof TensorEdit.Round(Encoding encoding)) {
          double step = Math.scalb(span, -encoding.bits());
          result = result.with(Map.of(value, TensorEdit.Round.toSteps(step)));
        }
      }
    }
    return result;
  }

  /** Twice the smallest power of two that leaves the float outputs as they are. */
  private static OptionalDouble limit(DiagnosisContext context, List<Suspect> suspects) {
    List<Sample> samples =
        List.of(context.calibration().getFirst(), context.calibration().getLast());
    for (double limit = 8; limit <= 2048; limit *= 2) {
      var cut = new TensorEdit.Clip(-limit, Float.MAX_VALUE);
      Map<String, TensorEdit> cuts =
          Maps.toMap(Lists.transform(suspects, Suspect::value), _ -> cut);
      if (context.whatIfs().sqnr(context.referenceWith(cuts), samples) >= UNCHANGED_DB) {
        // The what-if sets a masked logit to -limit, while a real mask is added to it.
        double highest =
            suspects.stream()
                .mapToDouble(suspect -> context.range(suspect.value()).high())
                .max()
                .orElse(0);
        double exponent = Math.ceil(Math.log(limit + Math.max(0, highest)) / Math.log(2) - 1e-9);
        return OptionalDouble.of(Math.pow(2, 1 + exponent));
      }
    }
    return OptionalDouble.empty();
  }
}
