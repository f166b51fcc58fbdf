package dev.layerscope.executorch;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.api.LayerscopeException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Reads a pickle of {@code torch.save} as inert data: a call is written down, and nothing is looked
 * up or made. The result holds strings, longs, doubles, booleans, lists, maps and the records here.
 */
final class Pickle {
  private static final long LARGEST = 1 << 25;
  private static final Global NONE = new Global("builtins", "None");

  /** A name that Python would import. */
  record Global(String module, String name) {}

  /** A call that Python would make. */
  record Call(Object function, Object arguments) {}

  /** A reference to data outside the pickle. */
  record Persistent(Object id) {}

  /**
   * A list or a tuple; or a dict, as keys and values in turn. It may hold itself, so it is equal
   * only to itself.
   */
  static final class Items {
    private final boolean dict;
    private final List<Object> items;

    private Items(boolean dict, List<Object> items) {
      this.dict = dict;
      this.items = new ArrayList<>(items);
    }

    boolean isDict() {
      return dict;
    }

    List<Object> all() {
      return items;
    }
  }

  private final Region region;
  private final List<Object> stack = new ArrayList<>();
  private final Deque<Integer> marks = new ArrayDeque<>();
  private final Map<Long, Object> memo = new HashMap<>();
  private long position;

  private Pickle(Region region) {
    this.region = region;
  }

  static Object read(Region region) {
    if (region.size() > LARGEST) {
      throw region.damaged("it has a pickle of " + region.size() + " bytes beside its tensors");
    }
    var pickle = new Pickle(region);
    for (int code = pickle.take(1).u8(0); code != '.'; code = pickle.take(1).u8(0)) {
      pickle.execute(code);
    }
    return pickle.pop();
  }

  /** The opcodes of protocol 2, which {@code torch.save} writes. */
  private void execute(int code) {
    switch (code) {
      case 0x80 -> position++;
      case '(' -> marks.push(stack.size());
      case 'N' -> stack.add(NONE);
      case 0x88, 0x89 -> stack.add(code == 0x88);
      case 'K' -> stack.add((long) take(1).u8(0));
      case 'M' -> stack.add((long) take(2).u16(0));
      case 'J' -> stack.add((long) take(4).i32(0));
      case 0x8a -> stack.add(integer(take(take(1).u8(0))));
      case 'G' -> stack.add(Double.longBitsToDouble(Long.reverseBytes(take(8).i64(0))));
      case 'X' -> stack.add(take(take(4).u32(0)).text());
      case 'c' -> stack.add(new Global(line(), line()));
      case ')', ']', '}' -> stack.add(new Items(code == '}', List.of()));
      case 0x85, 0x86, 0x87 -> stack.add(new Items(false, popAll(code - 0x84)));
      case 't' -> stack.add(new Items(false, popMarked()));
      case 'a' -> extend(popAll(1));
      case 's' -> extend(popAll(2));
      case 'e', 'u' -> extend(popMarked());
      case 'R', 0x81 -> stack.add(call(popAll(2)));
      case 'b' -> pop();
      case 'Q' -> stack.add(new Persistent(pop()));
      case 'q' -> memo.put((long) take(1).u8(0), top());
      case 'r' -> memo.put(take(4).u32(0), top());
      case 'h' -> recall(take(1).u8(0));
      case 'j' -> recall(take(4).u32(0));
      default ->
          throw region.damaged(
              "its pickle has the opcode " + code + ", which torch.save does not write");
    }
  }

  private static Object call(List<Object> parts) {
    boolean dict = parts.getFirst() instanceof Global global && global.name().equals("OrderedDict");
    return dict ? new Items(true, List.of()) : new Call(parts.getFirst(), parts.getLast());
  }

  private void extend(List<Object> more) {
    if (top() instanceof Items target) {
      target.items.addAll(more);
    }
  }

  private void recall(long key) {
    stack.add(Optional.ofNullable(memo.get(key)).orElseThrow(this::undefinedValue));
  }

  private static long integer(Region digits) {
    long value = digits.size() > 0 && digits.u8(digits.size() - 1) >= 0x80 ? -1 : 0;
    for (long at = digits.size() - 1; at >= 0; at--) {
      value = value << 8 | digits.u8(at);
    }
    return value;
  }

  private String line() {
    long end = position;
    while (region.u8(end) != '\n') {
      end++;
    }
    return take(end + 1 - position).text().strip();
  }

  private Region take(long count) {
    Region taken = region.slice(position, count);
    position += count;
    return taken;
  }

  private Object top() {
    if (stack.isEmpty()) {
      throw undefinedValue();
    }
    return stack.getLast();
  }

  @CanIgnoreReturnValue
  private Object pop() {
    return popAll(1).getFirst();
  }

  private List<Object> popMarked() {
    return popAll(marks.isEmpty() ? -1 : stack.size() - marks.pop());
  }

  private List<Object> popAll(int count) {
    if (count < 0 || count > stack.size()) {
      throw undefinedValue();
    }
    List<Object> tail = stack.subList(stack.size() - count, stack.size());
    List<Object> taken = List.copyOf(tail);
    tail.clear();
    return taken;
  }

  private LayerscopeException undefinedValue() {
    return region.damaged("its pickle uses something that it never made");
  }
}
