package dev.layerscope.analysis;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import com.google.common.collect.Lists;
import dev.layerscope.compare.Tokens;
import dev.layerscope.compare.stats.Moments;
import dev.layerscope.compare.walk.MatchedDump;
import dev.layerscope.graph.Graph;
import dev.layerscope.graph.ResidualStream;
import dev.layerscope.graph.Sample;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.whatif.WhatIfRunner;
import dev.layerscope.worker.Torch;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.TreeMap;

/** Measures the residual stream of a language model at each position. */
final class StreamByPosition {
  private StreamByPosition() {}

  /** For one sample, of which {@code positions} are. Empty if the model has no such stream. */
  static Optional<Tokens.ByPosition> of(
      WhatIfRunner host,
      Sample sample,
      Optional<MatchedDump> dump,
      List<Tokens.Position> positions) {
    Graph graph = host.network().graph();
    List<String> sums = ResidualStream.sums(graph);
    Map<Integer, List<String>> byStep =
        sums.stream().collect(groupingBy(graph::stepOf, TreeMap::new, toList()));
    if (byStep.values().stream().map(List::size).distinct().count() != 1) {
      return Optional.empty();
    }
    List<Tensor> expected = host.values(host.reference(), sample, sums);
    List<Tensor> found = new ArrayList<>(host.values(host.quantized(), sample, sums));
    for (int i = 0; dump.isPresent() && i < sums.size(); i++) {
      Optional<Torch.Handle> own = dump.get().decode(host.operators(), graph.value(sums.get(i)));
      if (own.isEmpty()) {
        return Optional.empty();
      }
      found.set(i, host.operators().fetch(own.get(), sums.get(i)));
    }
    var places = new ArrayList<Integer>();
    var sqnrs = new ArrayList<List<Double>>();
    byStep.forEach(
        (step, names) -> {
          List<Integer> own = names.stream().map(sums::indexOf).toList();
          OptionalInt last =
              positions.stream()
                  .filter(one -> one.step() == step)
                  .mapToInt(Tokens.Position::position)
                  .max();
          long rows = own.stream().mapToLong(i -> rows(expected.get(i))).min().orElseThrow();
          for (long back = rows; last.isPresent() && back > 0; back--) {
            long fromEnd = back;
            places.add((int) (last.getAsInt() + 1 - back));
            sqnrs.add(
                own.stream()
                    .map(
                        i ->
                            Moments.of(row(expected.get(i), fromEnd), row(found.get(i), fromEnd))
                                .sqnr())
                    .toList());
          }
        });
    List<String> layers = Lists.transform(List.copyOf(byStep.values()).getLast(), graph::layerName);
    return Optional.of(
        new Tokens.ByPosition(positions.getFirst().sample(), List.copyOf(layers), places, sqnrs));
  }

  private static long rows(Tensor tensor) {
    return tensor.size() / tensor.shape().getLast();
  }

  private static Tensor row(Tensor tensor, long fromEnd) {
    long width = tensor.shape().getLast();
    long bytes = width * tensor.dtype().bytes();
    MemorySegment own = tensor.bytes().asSlice((rows(tensor) - fromEnd) * bytes, bytes);
    return Tensor.wrap(own, tensor.dtype(), List.of(width));
  }
}
