package dev.layerscope.diagnose.causes;

import static dev.layerscope.text.Numbers.brief;

import com.google.errorprone.annotations.FormatMethod;
import dev.layerscope.text.Numbers;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.IntPredicate;
import java.util.stream.Stream;

/** Follows the rows that one step attended to into the next step, which takes a single token. */
final class CacheHandover {
  // A host may round the cache, so a row need not come back to the last bit.
  private static final double SAME_DIRECTION = 0.98;
  private static final double SAME_SIZE = 0.1;

  /** What is wrong, and how that shows. */
  record Fault(DecodingFault cause, String evidence) {}

  private final AttendedRows before;
  private final AttendedRows now;
  // For each slot that was visible before, the one that has its row now.
  private final Map<Integer, Integer> moved = new TreeMap<>();

  CacheHandover(AttendedRows before, AttendedRows now) {
    this.before = before;
    this.now = now;
    for (int slot : before.visible().stream().toArray()) {
      Comparator<Integer> byDirection = Comparator.comparingDouble(other -> -likeness(slot, other));
      now.slots()
          .boxed()
          .filter(other -> !moved.containsValue(other) && likeness(slot, other) > SAME_DIRECTION)
          .min(byDirection)
          .ifPresent(other -> moved.put(slot, other));
    }
  }

  /** The lower of the cosines between two slots' keys and between their values. */
  private double likeness(int slot, int other) {
    return Math.min(
        cosine(before.values().get(slot), now.values().get(other)),
        cosine(before.keys().get(slot), now.keys().get(other)));
  }

  Optional<Fault> fault() {
    // If nothing comes back, the steps are of different texts, or the cache holds other things.
    return moved.isEmpty()
        ? Optional.empty()
        : scale("keys", AttendedRows::keys)
            .or(() -> scale("values", AttendedRows::values))
            .or(this::slots);
  }

  private Optional<Fault> scale(String name, Function<AttendedRows, List<double[]>> side) {
    return moved.entrySet().stream()
        .flatMap(
            move -> {
              double[] was = side.apply(before).get(move.getKey());
              double[] is = side.apply(now).get(move.getValue());
              double factor = dot(is, was) / dot(was, was);
              String evidence =
                  "slot %s of the cache holds %s times the %s that step %s had."
                      .formatted(move.getValue(), brief(factor), name, before.step());
              return Math.abs(factor - 1) > SAME_SIZE
                  ? Stream.of(new Fault(DecodingFault.CACHE_SCALE, evidence))
                  : Stream.empty();
            })
        .findFirst();
  }

  private Optional<Fault> slots() {
    OptionalInt blank = now.visible().stream().filter(now::isEmpty).findFirst();
    OptionalInt hidden = hiddenNewest();
    // A cache that is full may drop a row.
    OptionalInt lost =
        before.visible().stream()
            .filter(slot -> !moved.containsKey(slot) && !before.isEmpty(slot))
            .filter(_ -> now.slots().anyMatch(now::isEmpty))
            .findFirst();
    if (lost.isPresent()) {
      return fault(
          DecodingFault.CACHE_POSITION,
          "the row that step %s had in slot %s has been overwritten, though the cache has empty slots.",
          before.step(),
          lost.getAsInt());
    }
    if (hidden.isPresent()) {
      return blank.isPresent()
          ? fault(
              DecodingFault.CACHE_POSITION,
              "the newest row of the cache is in slot %s, which the mask hides, while the attention reads slot %s, which is empty.",
              hidden.getAsInt(),
              blank.getAsInt())
          : fault(
              DecodingFault.MASK_LENGTH,
              "the mask shows %s, and hides slot %s, which holds the newest row of the cache.",
              Numbers.count(now.visible().cardinality(), "slot"),
              hidden.getAsInt());
    }
    return blank.isEmpty()
        ? Optional.empty()
        : fault(
            DecodingFault.MASK_LENGTH, "the mask shows slot %s, which is empty.", blank.getAsInt());
  }

  /**
   * A hidden slot with the last row of the step before, or with a row that is new. Older rows may
   * lie outside a window, and a prompt's padding was hidden before too.
   */
  private OptionalInt hiddenNewest() {
    int last = moved.getOrDefault(before.visible().length() - 1, -1);
    IntPredicate isNew =
        slot -> before.slots().noneMatch(old -> likeness(old, slot) > SAME_DIRECTION);
    boolean grew = now.visible().cardinality() > before.visible().cardinality();
    return now.slots()
        .filter(slot -> !now.visible().get(slot) && !now.isEmpty(slot))
        .filter(
            slot ->
                (slot == last || isNew.test(slot))
                    && (!grew || now.visible().stream().anyMatch(now::isEmpty)))
        .findFirst();
  }

  @FormatMethod
  private static Optional<Fault> fault(DecodingFault cause, String evidence, Object... values) {
    return Optional.of(new Fault(cause, evidence.formatted(values)));
  }

  private static double cosine(double[] one, double[] other) {
    return one.length == other.length
        ? dot(one, other) / Math.sqrt(dot(one, one) * dot(other, other))
        : 0;
  }

  private static double dot(double[] one, double[] other) {
    double sum = 0;
    for (int i = 0; i < one.length; i++) {
      sum += one[i] * other[i];
    }
    return sum;
  }
}
