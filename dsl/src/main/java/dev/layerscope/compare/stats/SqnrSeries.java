package dev.layerscope.compare.stats;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.google.common.base.Preconditions;
import java.util.Arrays;
import java.util.stream.IntStream;

/**
 * SQNR along the samples or the channels of a layer, in bounded space: of each {@code span}
 * neighbours, only the worst is kept.
 *
 * @param positions the samples or channels that are kept, in order
 * @param decibels their SQNR, to a tenth of a dB
 */
@SuppressWarnings("ArrayRecordComponent") // Boxed values could fill the heap.
public record SqnrSeries(int span, int[] positions, float[] decibels) {
  public static final SqnrSeries EMPTY = new SqnrSeries(1, new int[0], new float[0]);

  public SqnrSeries {
    Preconditions.checkArgument(
        span > 0
            && positions.length == decibels.length
            && IntStream.of(positions).allMatch(at -> at >= 0),
        "an SQNR series is malformed");
  }

  public int size() {
    return positions.length;
  }

  /** Takes SQNRs in any order, and doubles its span when it runs out of room. */
  public static final class Builder {
    private final int room;
    private int span = 1;
    private int[] positions = new int[0];
    private float[] decibels = new float[0];

    @JsonCreator
    public Builder(@JsonProperty("room") int room) {
      this.room = room;
    }

    public void add(int position, double sqnr) {
      while (position / span >= room) {
        SqnrSeries narrower = build();
        span *= 2;
        Arrays.fill(positions, -1);
        addAll(narrower);
      }
      int slot = position / span;
      if (slot >= positions.length) {
        int known = positions.length;
        positions = Arrays.copyOf(positions, Math.min(room, 2 * slot + 1));
        decibels = Arrays.copyOf(decibels, positions.length);
        Arrays.fill(positions, known, positions.length, -1);
      }
      float rounded = (float) (Math.rint(sqnr * 10) / 10);
      if (positions[slot] < 0 || Moments.isWorse(rounded, decibels[slot])) {
        positions[slot] = position;
        decibels[slot] = rounded;
      }
    }

    public void addAll(SqnrSeries other) {
      for (int i = 0; i < other.size(); i++) {
        add(other.positions[i], other.decibels[i]);
      }
    }

    public SqnrSeries build() {
      int[] slots =
          IntStream.range(0, positions.length).filter(slot -> positions[slot] >= 0).toArray();
      var kept = new float[slots.length];
      for (int i = 0; i < slots.length; i++) {
        kept[i] = decibels[slots[i]];
      }
      return new SqnrSeries(span, IntStream.of(slots).map(slot -> positions[slot]).toArray(), kept);
    }
  }
}
