package dev.layerscope.graph;

import com.fasterxml.jackson.annotation.JsonFormat;
import com.fasterxml.jackson.annotation.JsonPropertyOrder;
import dev.layerscope.io.Json;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/**
 * State that the host feeds back: an input of a step, into which it first writes what earlier steps
 * returned. The sample gives all other rows.
 *
 * @param input its position among the step's inputs
 * @param axis the one along which it has rows
 */
public record Feed(int input, List<Long> shape, int axis, List<Part> parts) {
  private static final String OPERATOR = "layerscope.feed";

  /** The {@code rows} from {@code start} on of a step's output go to those from {@code to} on. */
  @JsonFormat(shape = JsonFormat.Shape.ARRAY)
  @JsonPropertyOrder({"step", "output", "start", "to", "rows"})
  public record Part(int step, int output, long start, long to, long rows) {}

  /** With the parts of these steps alone. */
  public Feed from(List<Integer> steps) {
    return new Feed(
        input, shape, axis, parts.stream().filter(part -> steps.contains(part.step())).toList());
  }

  /**
   * The node of the input, as one that reads the values of the parts.
   *
   * @param sparse whether samples hold one zero in place of its rows
   */
  public Node into(Node given, Function<Part, String> values, boolean sparse) {
    var arguments = new ArrayList<Object>(List.of(Json.object("input", 0), shape, axis, sparse));
    for (int i = 0; i < parts.size(); i++) {
      Part part = parts.get(i);
      arguments.add(List.of(Json.object("input", i + 1), part.start(), part.to(), part.rows()));
    }
    return new Node(
        given.name(),
        Node.Kind.INPUT,
        new Node.Call(OPERATOR, Json.tree(arguments), Json.object()),
        parts.stream().map(values).toList(),
        given.outputs(),
        false,
        given.origin());
  }

  static boolean isFed(Node node) {
    return node.kind() == Node.Kind.INPUT && node.call().operator().equals(OPERATOR);
  }

  /** The type in which a sample holds an input. */
  public static TensorType givenType(Node input) {
    TensorType type = input.outputs().getFirst().type();
    return isSparse(input) ? new TensorType(type.dtype(), List.of()) : type;
  }

  static boolean isSparse(Node input) {
    return isFed(input) && input.call().args().path(3).asBoolean(false);
  }
}
