package dev.layerscope.executorch;

import java.util.List;
import java.util.Optional;
import java.util.stream.LongStream;

/**
 * A table of a flatbuffer, whose fields are known by slot. FlatBuffers' Java library verifies
 * nothing, so a damaged length would have it allocate gigabytes.
 */
final class FlatTable {
  // Offsets may point at one vector many times, so the total of all reads is limited too.
  private static final int BUDGET_PER_BYTE = 4;

  private static final class Budget {
    private long left;
  }

  private final Region region;
  private final Budget budget;
  private final long position;
  private final long vtable;

  private FlatTable(Region region, Budget budget, long pointer) {
    this.region = region;
    this.budget = budget;
    position = pointer + region.u32(pointer);
    vtable = position - region.i32(position);
  }

  static FlatTable root(Region region) {
    var budget = new Budget();
    budget.left = region.size() * BUDGET_PER_BYTE;
    return new FlatTable(region, budget, 0);
  }

  /** Where a field is, or -1 if it is absent. */
  private long field(int slot) {
    int entry = 4 + 2 * slot;
    int offset = entry < region.u16(vtable) ? region.u16(vtable + entry) : 0;
    return offset == 0 ? -1 : position + offset;
  }

  boolean has(int slot) {
    return field(slot) >= 0;
  }

  int u8(int slot) {
    return field(slot) < 0 ? 0 : region.u8(field(slot));
  }

  int i32(int slot, int absent) {
    return field(slot) < 0 ? absent : region.i32(field(slot));
  }

  long i64(int slot) {
    return field(slot) < 0 ? 0 : region.i64(field(slot));
  }

  Optional<FlatTable> table(int slot) {
    return field(slot) < 0
        ? Optional.empty()
        : Optional.of(new FlatTable(region, budget, field(slot)));
  }

  FlatTable required(int slot, String what) {
    return table(slot).orElseThrow(() -> region.damaged("it lacks " + what));
  }

  /** The elements of a vector. An absent one is empty. */
  Region vector(int slot, int width) {
    long pointer = field(slot);
    if (pointer < 0) {
      return region.slice(0, 0);
    }
    long head = pointer + region.u32(pointer);
    Region elements = region.slice(head + 4, region.u32(head) * width);
    budget.left -= elements.size();
    if (budget.left < 0) {
      throw region.damaged("it refers to far more data than it holds");
    }
    return elements;
  }

  String string(int slot) {
    return vector(slot, 1).text();
  }

  List<Integer> bytes(int slot) {
    Region elements = vector(slot, 1);
    return LongStream.range(0, elements.size()).mapToObj(elements::u8).toList();
  }

  List<Integer> ints(int slot) {
    Region elements = vector(slot, 4);
    return LongStream.range(0, elements.size() / 4).mapToObj(i -> elements.i32(4 * i)).toList();
  }

  List<Long> longs(int slot) {
    Region elements = vector(slot, 8);
    return LongStream.range(0, elements.size() / 8).mapToObj(i -> elements.i64(8 * i)).toList();
  }

  List<FlatTable> tables(int slot) {
    Region pointers = vector(slot, 4);
    long first = pointers.start() - region.start();
    return LongStream.range(0, pointers.size() / 4)
        .mapToObj(i -> new FlatTable(region, budget, first + 4 * i))
        .toList();
  }
}
