package dev.layerscope.diagnose;

import dev.layerscope.graph.Ops;
import java.util.stream.Stream;
import dev.layerscope.io.Numbers;
import dev.layerscope.api.Blame;
import dev.layerscope.compare.Lab;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.compare.Change;
import dev.layerscope.api.Layer;
import java.util.List;
import dev.layerscope.graph.Node;
import java.util.Optional;
import java.util.Map;
import dev.layerscope.api.RecipeError;
import java.util.Set;
import static dev.layerscope.io.Numbers.decibels;
import static dev.layerscope.io.Numbers.brief;

/** A few large values that leave the bulk of a tensor, or whole channels, only a few codes. */
final class ActivationOutliers implements Cause {
  private static final double FEW_STEPS = 4;
  private static final double HIDDEN_DB = 15;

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
    Map<String, Change> changes = Map.of(value, Change.Round.withoutClipping(encoding));
    // One hop includes clipping, which is another cause.
    boolean hurtsReader = rounding - error.oneHop().orElse(rounding) >= HIDDEN_DB && error.clipping().orElse(rounding) >= rounding;
    List<Layer.Channel> destroyed = destroyedInAnOutput(study, value, changes);
    if (median >= FEW_STEPS && !hurtsReader && destroyed.isEmpty()) {
      return Optional.empty();
    }
    return Optional.of(new Site(value, error.oneHop().orElse(rounding), !destroyed.isEmpty(),
        () -> "Values up to %s make the step %s, while the median magnitude is %s. Rounding leaves the tensor at %s%s.%s"
            .formatted(brief(study.range(value).magnitude()), brief(encoding.scale()), brief(median * encoding.scale()), decibels(rounding),
                hurtsReader ? ", but a layer that reads it at " + decibels(error.oneHop().orElseThrow()) : "",
                destroyed.isEmpty() ? "" : " It destroys %s, such as channel %s.".formatted(Numbers.count(destroyed.size(), "output channel"), destroyed.getFirst().index())),
        changes, Set.copyOf(study.lab().structure().sharers(value))));
  }

  /** Probabilities are left out: those of unlikely classes are meant to round to zero. */
  private static List<Layer.Channel> destroyedInAnOutput(Case study, String value, Map<String, Change> changes) {
    Node node = study.graph().producer(value);
    boolean suspect = study.lab().structure().sharers(value).stream().anyMatch(study.graph().outputs()::contains)
        && !Ops.isSoftmax(node) && !node.op().equals("sigmoid")
        && study.layer(value).worstChannel().filter(channel -> channel.sqnr() < Lab.DESTROYED_DB).isPresent();
    return suspect ? study.lab().destroyedChannels(study.lab().reference().with(changes), study.samples(), value) : List.of();
  }

  @Override
  public Fix fix(Case study, Site top, List<Site> sites) {
    List<Remedy> wider = Remedies.wider(study, top.covers());
    return Fix.of(Blame.RECIPE,
        wider.isEmpty() ? "Even 16 bits are too few: leave the layer and its readers on the CPU, or scale the large channels down." : "Give the layer and its readers 16-bit activations.",
        Remedies.either(wider, Remedies.inFloat(study, Stream.concat(Stream.of(top.value()), study.readers(top.value())).toList())));
  }
}
