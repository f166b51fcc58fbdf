package dev.layerscope.diagnose;

import static dev.layerscope.io.Numbers.brief;
import static java.util.stream.Collectors.toSet;

import dev.layerscope.api.Blame;
import dev.layerscope.api.Layer;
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

/**
 * An output without outliers, in which a channel is so much smaller than the rest that it is lost.
 */
final class ChannelImbalance implements Cause {
  private static final int LEAST_VALUES = 16;

  @Override
  public String id() {
    return "channel-imbalance";
  }

  @Override
  public List<Site> sites(Case study) {
    return study
        .rounded()
        .filter(value -> !ActivationOutliers.crushesTheBulk(study, value))
        .flatMap(value -> site(study, value).stream())
        .toList();
  }

  private static Optional<Site> site(Case study, String value) {
    Encoding encoding = study.encoding(value).orElseThrow();
    List<Layer.Channel> destroyed = destroyedInAnOutput(study, value, encoding.scale());
    if (destroyed.isEmpty()) {
      return Optional.empty();
    }
    // Beside a healthy bulk, a channel that even 16 bits would lose is dead in the float model too.
    Set<Long> dead =
        destroyedInAnOutput(study, value, Math.scalb(encoding.scale(), encoding.bits() - 16))
            .stream()
            .map(Layer.Channel::index)
            .collect(toSet());
    List<Layer.Channel> lost =
        destroyed.stream().filter(channel -> !dead.contains(channel.index())).toList();
    return lost.stream()
        .findFirst()
        .map(
            first ->
                new Site(
                    value,
                    first.sqnr(),
                    true,
                    () ->
                        "All channels share steps of %s, which suit values up to %s. That destroys %s with far smaller values, such as channel %s."
                            .formatted(
                                brief(encoding.scale()),
                                brief(study.range(value).magnitude()),
                                Numbers.count(lost.size(), "output channel"),
                                first.index()),
                    Map.of(value, Change.Round.toSteps(encoding.scale())),
                    Set.copyOf(study.lab().structure().sharers(value))));
  }

  /** Probabilities are left out: those of unlikely classes are meant to round to zero. */
  static List<Layer.Channel> destroyedInAnOutput(Case study, String value, double step) {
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
    Variant rounded = study.lab().reference().with(Map.of(value, Change.Round.toSteps(step)));
    return study.lab().destroyedChannels(rounded, study.samples(), value, LEAST_VALUES);
  }

  @Override
  public Fix fix(Case study, Site top, List<Site> sites) {
    return new Fix(
        Blame.RECIPE,
        "Give the layer 16-bit activations; or scale the channels alike, or return them apart.",
        Remedies.wider(study, Site.covered(sites)));
  }
}
