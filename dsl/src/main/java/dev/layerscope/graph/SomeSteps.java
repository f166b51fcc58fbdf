package dev.layerscope.graph;

import com.google.common.collect.ImmutableSetMultimap;
import com.google.common.collect.Maps;
import com.google.common.collect.SetMultimap;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.IntStream;

/** Cuts a network down to some of its steps, which keep their numbers. */
public final class SomeSteps {
  private SomeSteps() {}

  /**
   * A sample of the result has the inputs of these steps alone, and gives the rows of a state that
   * the others would have written. With {@code hideState}, what is fed back is no output.
   */
  public static Network of(Network whole, List<Integer> kept, boolean hideState) {
    Graph graph = whole.graph();
    SampleSteps steps = graph.steps();
    SetMultimap<String, Integer> state = hideState ? steps.fedOutputs() : ImmutableSetMultimap.of();
    var changed = new ArrayList<SampleSteps.Step>();
    var nodes = new ArrayList<Node>();
    var outputs = new ArrayList<String>();
    Map<Integer, List<Node>> byStep = graph.nodesByStep();
    for (int number = 0; number < steps.count(); number++) {
      SampleSteps.Step step = steps.all().get(number);
      boolean runs = kept.contains(number);
      List<Feed> feeds =
          runs ? step.feeds().stream().map(feed -> feed.from(kept)).toList() : List.of();
      List<Integer> hidden = state.get(step.method()).stream().sorted().toList();
      changed.add(
          new SampleSteps.Step(step.method(), step.inputs(), step.outputs(), feeds, runs, hidden));
      if (runs) {
        nodes.addAll(fed(graph, byStep.getOrDefault(number, List.of()), feeds));
        List<String> own = graph.outputsOf(number);
        IntStream.range(0, own.size())
            .filter(index -> !hidden.contains(index))
            .forEach(index -> outputs.add(own.get(index)));
      }
    }
    var some = new Graph(new SampleSteps(List.copyOf(changed), steps.stateful()), nodes, outputs);
    Set<String> read = new HashSet<>(outputs);
    nodes.forEach(node -> addWithSources(whole, node, read));
    return new Network(
        some,
        Map.copyOf(Maps.filterKeys(whole.constants(), read::contains)),
        whole.encodings().of(some),
        whole.partitions(),
        whole.layout(),
        whole.placement());
  }

  private static void addWithSources(Network whole, Node node, Set<String> read) {
    for (String name : node.inputs()) {
      if (read.add(name)) {
        whole.derived(name).ifPresent(derived -> addWithSources(whole, derived.node(), read));
      }
    }
  }

  private static List<Node> fed(Graph graph, List<Node> own, List<Feed> feeds) {
    List<Node> inputs = own.stream().filter(node -> node.kind() == Node.Kind.INPUT).toList();
    var replaced = new HashMap<String, Node>();
    for (Feed feed : feeds) {
      Node input = inputs.get(feed.input());
      Function<Feed.Part, String> values = part -> graph.outputsOf(part.step()).get(part.output());
      replaced.put(input.name(), feed.into(input, values, Feed.isSparse(input)));
    }
    return own.stream().map(node -> replaced.getOrDefault(node.name(), node)).toList();
  }
}
