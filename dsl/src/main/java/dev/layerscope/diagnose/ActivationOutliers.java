package dev.layerscope.diagnose;

import static dev.layerscope.io.Numbers.brief;
import static dev.layerscope.io.Numbers.decibels;
import static java.util.stream.Collectors.toSet;

import dev.layerscope.api.Blame;
import dev.layerscope.api.Layer;
import dev.layerscope.api.RecipeError;
import dev.layerscope.compare.Change;
import dev.layerscope.compare.Lab;
import dev.layerscope.compare.Variant;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Ops;
import dev.layerscope.io.Numbers;
import dev.layerscope.tensor.Encoding;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** A few large values that leave the bulk of a tensor, or whole channels, only a few codes. */
final class ActivationOutliers implements Cause {
  private static final double FEW_STEPS = 4;
  private static final double HIDDEN_DB = 15;
  private static final int LEAST_VALUES = 16;

  @Override
  public String id() {
    return "activation-outliers";
  }

  @Override
  public boolean spreads() {
    return true;
  }

  @Override
  public List<Site> sites(Case study) {
    return study.rounded().flatMap(value -> site(study, value).stream()).toList();
  }

  private static Optional<Site> site(Case study, String value) {
    Layer layer = study.layer(value);
    Encoding encoding = layer.info().encoding().orElseThrow();
    RecipeError error = layer.recipeError();
    double rounding = error.rounding().orElse(Double.POSITIVE_INFINITY);
    double median = layer.medianSteps().orElse(Double.POSITIVE_INFINITY);
    Map<String, Change> changes = Map.of(value, Change.Round.toSteps(encoding.scale()));
    // One hop includes clipping, which is another cause.
    boolean hurtsReader =
        rounding - error.oneHop().orElse(rounding) >= HIDDEN_DB
            && error.clipping().orElse(rounding) >= rounding;
    List<Layer.Channel> destroyed = destroyedInAnOutput(study, value, encoding);
    if (median >= FEW_STEPS && !hurtsReader && destroyed.isEmpty()) {
      return Optional.empty();
    }
    return Optional.of(
        new Site(
            value,
            error.oneHop().orElse(rounding),
            !destroyed.isEmpty(),
            () ->
                "Values up to %s make the step %s, while the median magnitude is %s. Rounding leaves the tensor at %s%s.%s"
                    .formatted(
                        brief(study.range(value).magnitude()),
                        brief(encoding.scale()),
                        brief(median * encoding.scale()),
                        decibels(rounding),
                        hurtsReader
                            ? ", but a layer that reads it at "
                                + decibels(error.oneHop().orElseThrow())
                            : "",
                        destroyed.isEmpty()
                            ? ""
                            : " It destroys %s, such as channel %s."
                                .formatted(
                                    Numbers.count(destroyed.size(), "output channel"),
                                    destroyed.getFirst().index())),
            changes,
            Set.copyOf(study.lab().structure().sharers(value))));
  }

  /** Probabilities are left out: those of unlikely classes are meant to round to zero. */
  private static List<Layer.Channel> destroyedInAnOutput(
      Case study, String value, Encoding encoding) {
    Node node = study.graph().producer(value);
    boolean suspect =
        study.lab().structure().sharers(value).stream().anyMatch(study.graph().outputs()::contains)
            && !Ops.isSoftmax(node)
            && !node.op().equals("sigmoid")
            && study
                .layer(value)
                .worstChannel()
                .filter(channel -> channel.sqnr() < Lab.DESTROYED_DB)
                .isPresent();
    if (!suspect) {
      return List.of();
    }
    List<Layer.Channel> destroyed = destroyed(study, value, encoding.scale());
    if (study.layer(value).medianSteps().orElse(0) < FEW_STEPS) {
      return destroyed;
    }
    // Beside a healthy bulk, a channel that even 16 bits would lose is dead in the float model too.
    Set<Long> dead =
        destroyed(study, value, Math.scalb(encoding.scale(), encoding.bits() - 16)).stream()
            .map(Layer.Channel::index)
            .collect(toSet());
    return destroyed.stream().filter(channel -> !dead.contains(channel.index())).toList();
  }

  private static List<Layer.Channel> destroyed(Case study, String value, double step) {
    Variant rounded = study.lab().reference().with(Map.of(value, Change.Round.toSteps(step)));
    return study.lab().destroyedChannels(rounded, study.samples(), value, LEAST_VALUES);
  }

  @Override
  public Fix fix(Case study, Site top, List<Site> sites) {
    List<Remedy> wider = Remedies.wider(study, top.covers());
    return Fix.of(
        Blame.RECIPE,
        wider.isEmpty()
            ? "Even 16 bits are too few: leave the layer and its readers on the CPU, or scale the large channels down."
            : "Give the layer and its readers 16-bit activations.",
        Remedies.either(
            wider,
            Remedies.inFloat(
                study,
                Stream.concat(Stream.of(top.value()), study.readers(top.value())).toList())));
  }
}
