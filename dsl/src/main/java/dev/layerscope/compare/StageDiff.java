package dev.layerscope.compare;

import static java.util.stream.Collectors.toMap;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.Streams;
import dev.layerscope.api.Stage;
import dev.layerscope.compare.stats.Moments;
import dev.layerscope.graph.Snapshot;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.tensor.Tensor;
import java.lang.foreign.Arena;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * One stage of a model against an earlier one.
 *
 * @param rows the later stage's nodes that have a counterpart, in order
 * @param outputSqnr the worst output against the earlier stage's, in dB
 * @param culprit the first row whose difference reaches the outputs, if those differ
 */
public record StageDiff(List<Row> rows, double outputSqnr, Optional<Row> culprit) {
  // Folding and reordering change the last bits of float32, and no more.
  private static final double SAME_DB = 60;

  /** A node, the earlier stage's node that it stands for, and the SQNR between them. */
  public record Row(Snapshot.Result result, String earlier, double sqnr) {}

  public static StageDiff of(Snapshot earlier, Snapshot later) {
    boolean byModule = earlier.stage() == Stage.PYTORCH || later.stage() == Stage.PYTORCH;
    Function<Snapshot.Result, String> key =
        result -> byModule ? result.origin().module() : result.origin().atenNode();
    Map<String, Snapshot.Result> theirs = lastOfEach(earlier, key);
    Map<String, Snapshot.Result> ours = lastOfEach(later, key);
    // A node may have absorbed the one after it, as a convolution does its batch norm.
    var absorbed = ArrayListMultimap.<String, Snapshot.Result>create();
    Snapshot.Result previous = null;
    for (Snapshot.Result result : earlier.results()) {
      if (!ours.containsKey(key.apply(result))) {
        if (!byModule) {
          result.inputs().forEach(input -> absorbed.put(input, result));
        } else if (previous != null) {
          absorbed.put(previous.name(), result);
        }
      }
      previous = result;
    }
    var rows = new LinkedHashMap<String, Row>();
    for (Snapshot.Result result : later.results()) {
      Snapshot.Result match =
          result.equals(ours.get(key.apply(result))) ? theirs.get(key.apply(result)) : null;
      Stream.ofNullable(match)
          .flatMap(found -> Stream.concat(Stream.of(found), absorbed.get(found.name()).stream()))
          .filter(found -> !found.tensors().isEmpty())
          .filter(found -> tensor(found).type().shape().equals(tensor(result).type().shape()))
          .map(found -> new Row(result, found.name(), sqnr(tensor(found), tensor(result))))
          .max(Comparator.comparingDouble(Row::sqnr))
          .ifPresent(row -> rows.put(result.name(), row));
    }
    double outputs =
        earlier.outputs().size() != later.outputs().size()
            ? Double.NEGATIVE_INFINITY
            : Streams.zip(earlier.outputs().stream(), later.outputs().stream(), StageDiff::sqnr)
                .min(Double::compare)
                .orElse(Double.POSITIVE_INFINITY);
    Optional<Row> culprit = outputs >= SAME_DB ? Optional.empty() : culprit(later, rows);
    return new StageDiff(List.copyOf(rows.values()), outputs, culprit);
  }

  public boolean agrees() {
    return outputSqnr >= SAME_DB;
  }

  /**
   * Goes back from the outputs as far as nodes differ. A difference that vanishes on the way, such
   * as a smaller mask, is no fault.
   */
  private static Optional<Row> culprit(Snapshot later, Map<String, Row> rows) {
    var tainted = new HashSet<>(later.returned());
    Row first = null;
    for (Snapshot.Result result : later.results().reversed()) {
      Row row = rows.get(result.name());
      if (tainted.contains(result.name()) && (row == null || row.sqnr() < SAME_DB)) {
        tainted.addAll(result.inputs());
        first = row == null ? first : row;
      }
    }
    return Optional.ofNullable(first);
  }

  /** Of the nodes that one operator or module turned into, the last has its result. */
  private static Map<String, Snapshot.Result> lastOfEach(
      Snapshot snapshot, Function<Snapshot.Result, String> key) {
    return snapshot.results().stream()
        .filter(result -> !key.apply(result).isEmpty() && !result.tensors().isEmpty())
        .collect(toMap(key, result -> result, (_, last) -> last));
  }

  private static StoredTensor tensor(Snapshot.Result result) {
    return result.tensors().getFirst();
  }

  private static double sqnr(StoredTensor expected, StoredTensor found) {
    if (expected.type().size() != found.type().size()) {
      return Double.NEGATIVE_INFINITY;
    }
    try (Arena arena = Arena.ofConfined()) {
      Tensor one = expected.map(arena);
      Tensor other = found.map(arena);
      double sqnr =
          one.bytes().mismatch(other.bytes()) < 0
              ? Double.POSITIVE_INFINITY
              : Moments.of(one, other).sqnr();
      return Double.isNaN(sqnr) ? Double.NEGATIVE_INFINITY : sqnr;
    }
  }
}
