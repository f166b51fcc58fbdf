package dev.layerscope.compare;

import dev.layerscope.graph.Graph;
import dev.layerscope.graph.Label;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.OpKind;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.graph.Structure;
import dev.layerscope.graph.TensorType;
import dev.layerscope.samples.Input;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The ways in which a model's outputs may pick classes.
 *
 * @param forms first those that do so for sure, then those that only the labels suggest
 * @param certain how many do so for sure
 * @param batch the length of the first axis, along which a sample's answers are independent
 */
public record AnswerOutputs(List<AnswerForm> forms, int certain, long batch) {
  /** {@code label} is that of the first sample, if it has one. */
  public static AnswerOutputs of(Network network, Optional<Label> label) {
    Graph graph = network.graph();
    var structure = new Structure(network);
    var logits = new ArrayList<AnswerForm>();
    var integers = new ArrayList<AnswerForm>();
    var possible = new ArrayList<AnswerForm>();
    for (int i = 0; i < graph.outputs().size(); i++) {
      String name = graph.outputs().get(i);
      TensorType type = network.type(name);
      if (!graph.computes(name) || type.size() == 0) {
        continue;
      }
      if (!type.dtype().isFloat()) {
        integers.add(AnswerForm.ofIntegers(i, type));
      } else if (structure.looksLikeLogits(graph.value(name))) {
        logits.add(AnswerForm.along(i, type, type.rank() - 1));
      } else {
        for (int axis : List.of(type.rank() - 1, 1)) {
          if (axis >= 0 && axis < type.rank() && type.shape().get(axis) > 1) {
            possible.add(AnswerForm.along(i, type, axis));
          }
        }
        boolean probability = graph.producer(graph.beforeMoves(name)).is(OpKind.SIGMOID);
        possible.add(AnswerForm.binary(i, type, probability ? 0.5 : 0));
      }
    }
    List<AnswerForm> sure = logits.isEmpty() ? integers : logits;
    long length = label.flatMap(Label::classes).map(classes -> classes.length).orElse(0);
    Stream<AnswerForm> fitting =
        Stream.concat(integers.stream(), possible.stream())
            .filter(form -> form.answers() == length);
    List<Long> input =
        Input.of(graph).stream().findFirst().map(first -> first.type().shape()).orElse(List.of());
    return new AnswerOutputs(
        Stream.concat(sure.stream(), fitting).distinct().toList(),
        sure.size(),
        input.size() < 2 ? 1 : input.getFirst());
  }

  /** The answers in each form. */
  public List<long[]> read(List<StoredTensor> outputs) {
    return forms.stream().map(form -> form.read(outputs)).toList();
  }
}
