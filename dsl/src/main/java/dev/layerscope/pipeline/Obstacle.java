package dev.layerscope.pipeline;

import com.google.common.base.CharMatcher;
import com.google.common.collect.Iterables;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.graph.Node;
import dev.layerscope.text.Numbers;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.StringJoiner;

/**
 * The operators on which ExecuTorch or QNN fails to quantize or to lower a model.
 *
 * @param failure what could not be done, as in "Cannot lower the model for htp(SM8850)"
 * @param operators those at fault; there is at least one
 * @param advice what is known to help against this failure, or an empty string
 */
public record Obstacle(String failure, List<Operator> operators, String advice) {
  private static final int MOST_NAMED = 4;

  /** What sort of failure an operator meets, which decides the workarounds. */
  public enum Kind {
    /** The quantizer fails on it. */
    QUANTIZER,
    /** It is in a partition that reads no input of the model. */
    CONSTANT,
    /** The recipe leaves it on the CPU, where it cannot be. */
    ASKED_FOR,
    /** A pass, its builder, QNN's validation or QNN's compiler fails on it. */
    LOWERING
  }

  /**
   * One operator at fault.
   *
   * @param node its name in the edge graph, or an empty string if the failure came before that
   * @param everywhere whether every node of its {@code op} is at fault
   * @param reason QNN's own words, or else ExecuTorch's
   */
  public record Operator(
      Kind kind, String node, String op, boolean everywhere, Node.Origin origin, String reason) {
    private String place() {
      String source = origin.source().isEmpty() ? "" : " (" + origin.source() + ")";
      return op + (origin.module().isEmpty() ? "" : " in " + origin.module()) + source;
    }
  }

  /** Carries an obstacle as the cause of a failure. */
  private static final class Met extends Exception {
    private final transient Obstacle obstacle;

    Met(Obstacle obstacle) {
      this.obstacle = obstacle;
    }
  }

  /** The obstacle that a failure is about, if it is about one. */
  public static Optional<Obstacle> behind(LayerscopeException failure) {
    return failure.getCause() instanceof Met met ? Optional.of(met.obstacle) : Optional.empty();
  }

  /** The operators with their modules and lines, and the reasons. */
  public String description() {
    var byReason = new LinkedHashMap<String, List<String>>();
    for (Operator operator : operators) {
      byReason.computeIfAbsent(operator.reason(), _ -> new ArrayList<>()).add(operator.place());
    }
    var sentences = new StringJoiner(" ");
    for (var same : Iterables.limit(byReason.entrySet(), MOST_NAMED)) {
      String places = Numbers.some(same.getValue().stream().distinct().toList());
      sentences.add(
          "At %s: %s.".formatted(places, CharMatcher.is('.').trimTrailingFrom(same.getKey())));
    }
    return sentences.toString();
  }

  /** The error for the user, which ends in {@code remedy}. */
  public LayerscopeException error(String remedy) {
    return new LayerscopeException(
        (failure + ". " + description() + "\n" + remedy).strip(), new Met(this));
  }
}
