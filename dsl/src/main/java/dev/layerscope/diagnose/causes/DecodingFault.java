package dev.layerscope.diagnose.causes;

import com.google.common.collect.Maps;
import dev.layerscope.api.Blame;
import dev.layerscope.finding.FindingData;
import dev.layerscope.graph.Graph;
import dev.layerscope.graph.TokenSteps;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.whatif.GraphEdits;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.IntPredicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A mistake in how a language model's steps follow one another. F has it too, so no comparison of
 * sides shows it. It is found in what the steps attend to.
 */
public final class DecodingFault extends Cause {
  static final DecodingFault CACHE_POSITION =
      new DecodingFault(
          "cache-position", "Write each token's keys and values to the slot of its own position.");
  static final DecodingFault MASK_LENGTH =
      new DecodingFault(
          "mask-length",
          "A token at position p must see the p tokens before it and itself, and no other slot.");
  static final DecodingFault STUCK_POSITION =
      new DecodingFault("stuck-position", "Give each step the position of its own token.");
  static final DecodingFault CACHE_SCALE =
      new DecodingFault("cache-scale", "Read the cache with the scale that it was written with.");

  private final String advice;

  private DecodingFault(String id, String advice) {
    super(id, Trait.SPANS_STEPS);
    this.advice = advice;
  }

  /** The first step that shows each of these causes. */
  public static List<FindingData> find(DiagnosisContext context) {
    TokenSteps steps = context.tokenSteps().orElse(null);
    if (steps == null) {
      return List.of();
    }
    Map<Integer, TokenSteps.Step> byNumber = Maps.uniqueIndex(steps.all(), TokenSteps.Step::number);
    IntPredicate isDecode = step -> byNumber.containsKey(step) && byNumber.get(step).count() == 1;
    List<Integer> decodes =
        byNumber.keySet().stream()
            .filter(step -> isDecode.test(step) && byNumber.containsKey(step - 1))
            .toList();
    if (decodes.isEmpty()) {
      return List.of();
    }
    Map<Integer, AttendedRows> rows =
        Maps.uniqueIndex(AttendedRows.of(context, context.worstSample()), AttendedRows::step);
    Stream<FindingData> ofCache =
        decodes.stream()
            .flatMap(step -> ofCache(context, rows.get(step - 1), rows.get(step)).stream());
    List<TokenSteps.Step> single = steps.all().stream().filter(step -> step.count() == 1).toList();
    // Once the cache is wrong, every later step shows other signs too.
    return Stream.of(ofCache.findFirst(), stuck(context, single))
        .flatMap(Optional::stream)
        .toList();
  }

  private static Optional<FindingData> ofCache(
      DiagnosisContext context, @Nullable AttendedRows before, @Nullable AttendedRows now) {
    return before == null || now == null
        ? Optional.empty()
        : new CacheHandover(before, now)
            .fault()
            .map(one -> one.cause().finding(context, now.softmax(), one.evidence()));
  }

  private static Optional<FindingData> stuck(
      DiagnosisContext context, List<TokenSteps.Step> steps) {
    List<List<String>> signals =
        steps.stream().map(step -> PositionSignal.of(context.graph(), step)).toList();
    List<String> names = signals.stream().flatMap(List::stream).toList();
    Iterator<Tensor> read =
        context.whatIfs().values(GraphEdits.FLOAT, context.worstSample(), names).iterator();
    double[] before = {};
    for (int i = 0; i < steps.size(); i++) {
      double[] now =
          signals.get(i).stream()
              .flatMapToDouble(_ -> Arrays.stream(read.next().toArray()))
              .toArray();
      if (now.length > 0 && Arrays.equals(before, now)) {
        String evidence =
            "the token gets the same position as that of step %s."
                .formatted(steps.get(i - 1).number());
        return Optional.of(STUCK_POSITION.finding(context, signals.get(i).getFirst(), evidence));
      }
      before = now;
    }
    return Optional.empty();
  }

  private FindingData finding(DiagnosisContext context, String value, String evidence) {
    Graph graph = context.graph();
    return context.finding(
        id(),
        new Advice(
            Blame.INPUT,
            advice + " The float model has the same fault, so no recipe helps.",
            List.of()),
        value,
        List.of(value),
        Double.POSITIVE_INFINITY,
        "At step %s (%s), %s"
            .formatted(graph.stepOf(value), graph.steps().methodOf(value), evidence),
        true);
  }
}
