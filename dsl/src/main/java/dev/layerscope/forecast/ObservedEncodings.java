package dev.layerscope.forecast;

import com.google.common.base.Suppliers;
import dev.layerscope.api.Observer;
import dev.layerscope.api.Range;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.whatif.GraphEdits;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * The encodings that the observers of one recipe would find. Where an observer sees what it saw
 * under the lowered recipe, the program's own encoding tells its range. Elsewhere, calibration is
 * repeated.
 */
final class ObservedEncodings {
  /** How far the program's own ranges are relied on. */
  enum Reuse {
    /** Repeating calibration is too slow for the small gain in precision. */
    AS_THEY_ARE,
    /** Calibration is repeated to find what 8-bit encodings have rounded away. */
    REFINED
  }

  private final ObserverPlacement was;
  private final ObserverPlacement wanted;
  private final Reuse reuse;
  private final boolean seesTheSame;
  private final Supplier<Map<String, Range>> before;
  private final Supplier<Map<String, Range>> after;
  private final Map<RangeObserver, Encoding> found = new HashMap<>();
  private boolean guessesHistograms;

  /** {@code floats} turns the float graph of {@code was} into that of {@code wanted}. */
  ObservedEncodings(
      ObserverPlacement was,
      ObserverPlacement wanted,
      GraphEdits floats,
      Calibration calibration,
      Reuse reuse) {
    this.was = was;
    this.wanted = wanted;
    this.reuse = reuse;
    seesTheSame =
        floats.equals(GraphEdits.FLOAT) && was.observations().equals(wanted.observations());
    before = Suppliers.memoize(() -> calibration.ranges(was.observations(), GraphEdits.FLOAT));
    after = Suppliers.memoize(() -> calibration.ranges(wanted.observations(), floats));
  }

  /** Whether another range has stood in for one that only a histogram can give. */
  boolean guessesHistograms() {
    return guessesHistograms;
  }

  /**
   * The encoding of an observer, asked for at the first tensor that it sees. Under the lowered
   * recipe, that tensor has the observer {@code old} and the encoding {@code lowered}.
   */
  Encoding of(RangeObserver observer, Optional<RangeObserver> old, Encoding lowered) {
    return found.computeIfAbsent(
        observer, _ -> observer.fixed().orElseGet(() -> find(observer, old, lowered)));
  }

  private Encoding find(RangeObserver observer, Optional<RangeObserver> old, Encoding lowered) {
    RangeObserver same = old.filter(one -> hasTheRangeOf(one, observer)).orElse(null);
    boolean sameCodes = same != null && same.codes().equals(observer.codes());
    double headroom = wanted.headroom(observer);
    if (same != null && sameCodes && was.headroom(same) == headroom) {
      return lowered;
    }
    // A histogram clips less if it has more codes.
    guessesHistograms |= observer.kind() == Observer.HISTOGRAM && !sameCodes;
    boolean isRecorded =
        same != null
            && (sameCodes || (!same.codes().isSigned() && !observer.codes().isSigned()))
            && lowered.scale() > same.leastScale();
    Range range =
        same != null && isRecorded
            ? times(recorded(lowered, observer), 1 / was.headroom(same))
            : after.get().get(observer.name());
    return range == null || !Float.isFinite((float) (range.magnitude() * headroom))
        ? lowered
        : observer.codes().encode(times(range, headroom), observer.leastScale());
  }

  private boolean hasTheRangeOf(RangeObserver old, RangeObserver observer) {
    return old.fixed().isEmpty()
        && old.kind() == observer.kind()
        && (seesTheSame
            || Objects.equals(before.get().get(old.name()), after.get().get(observer.name())));
  }

  /**
   * An encoding has the width of its range exactly, but its position only to half a step. That
   * matters if the new steps are finer.
   */
  private Range recorded(Encoding lowered, RangeObserver observer) {
    var range =
        new Range(lowered.value((double) lowered.min()), lowered.value((double) lowered.max()));
    if (observer.codes().bits() <= lowered.bits()) {
      return range;
    }
    double doubt = lowered.scale() / 2;
    Range repeated = reuse == Reuse.REFINED ? after.get().get(observer.name()) : null;
    if (repeated == null || Double.isNaN(repeated.low())) {
      return new Range(range.low() - doubt, range.high() + doubt);
    }
    double shift = Math.clamp(Math.min(repeated.low(), 0) - range.low(), -doubt, doubt);
    return new Range(range.low() + shift, range.high() + shift);
  }

  private static Range times(Range range, double factor) {
    return new Range(range.low() * factor, range.high() * factor);
  }
}
