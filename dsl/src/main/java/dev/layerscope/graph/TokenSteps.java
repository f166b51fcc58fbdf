package dev.layerscope.graph;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * The steps of a language model: those that look tokens up in a table, and return a score for each
 * of its rows.
 */
public record TokenSteps(List<Step> all) {
  /**
   * One step.
   *
   * @param tokens the input that has the tokens
   * @param input its position among a sample's inputs
   * @param embedding the node that looks them up
   * @param logits the scores, after each token or after the last alone
   * @param output their position among the outputs
   */
  public record Step(
      int number, Value tokens, int input, Node embedding, Value logits, int output) {
    public int count() {
      return Math.toIntExact(tokens.type().size());
    }

    public int vocabulary() {
      return Math.toIntExact(logits.type().shape().getLast());
    }

    /** How many of the tokens, counted from the last, have scores. */
    public int scored() {
      return Math.toIntExact(logits.type().size() / vocabulary());
    }
  }

  /** Empty if no step is a language model's. */
  public static Optional<TokenSteps> of(Network network) {
    Graph graph = network.graph();
    List<Node> inputs = graph.nodes().stream().filter(n -> n.kind() == Node.Kind.INPUT).toList();
    var all = new ArrayList<Step>();
    graph
        .nodesByStep()
        .forEach(
            (number, nodes) ->
                nodes.stream()
                    .filter(node -> node.is(OpKind.EMBEDDING))
                    .flatMap(node -> step(network, number, node, inputs).stream())
                    .findFirst()
                    .ifPresent(all::add));
    return all.isEmpty() ? Optional.empty() : Optional.of(new TokenSteps(List.copyOf(all)));
  }

  /** As {@link #of}, for a model that goes on from token to token, and so must be causal. */
  public static Optional<TokenSteps> ofDecoder(Network network) {
    SampleSteps steps = network.graph().steps();
    return steps.isOneCall()
        ? Optional.empty()
        : of(network).filter(found -> found.all().size() > 1 || steps.stateful());
  }

  private static Optional<Step> step(Network network, int number, Node lookUp, List<Node> inputs) {
    Graph graph = network.graph();
    String source = lookUp.inputs().get(1);
    while (graph.computes(source)
        && graph.producer(source).is(OpKind.RESHAPE, OpKind.CAST, OpKind.EDGE_CLONE)) {
      source = graph.producer(source).inputs().getFirst();
    }
    if (!graph.computes(source) || graph.producer(source).kind() != Node.Kind.INPUT) {
      return Optional.empty();
    }
    Value tokens = graph.value(source);
    long count = tokens.type().size();
    long rows = network.type(lookUp.inputs().getFirst()).shape().getFirst();
    boolean isOneText = tokens.type().rank() == 0 || tokens.type().shape().getLast() == count;
    return graph.outputs().stream()
        .filter(name -> isOneText && graph.computes(name) && graph.stepOf(name) == number)
        .map(graph::value)
        .filter(value -> value.isFloat() && value.type().rank() > 0)
        .filter(value -> value.type().shape().getLast() == rows)
        .filter(value -> value.type().size() == rows || value.type().size() == rows * count)
        .filter(value -> !graph.producer(value.name()).op().equals("_softmax"))
        .findFirst()
        .map(
            logits ->
                new Step(
                    number,
                    tokens,
                    inputs.indexOf(graph.producer(tokens.name())),
                    lookUp,
                    logits,
                    graph.outputs().indexOf(logits.name())));
  }

  /** The names of the steps' logits. */
  public List<String> logits() {
    return all.stream().map(step -> step.logits().name()).toList();
  }
}
