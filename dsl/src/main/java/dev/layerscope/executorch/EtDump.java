package dev.layerscope.executorch;

import com.google.common.collect.Iterables;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.graph.TensorType;
import dev.layerscope.tensor.DType;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * An ETDump: which tensors each execution logged, and where they are in the debug buffer.
 *
 * @param executions the tensors that each execution logged; {@link #in} ties them to the buffer
 * @param usedBytes how much of the debug buffer the tensors fill
 */
public record EtDump(Path file, List<Dump> executions, long usedBytes) {
  private static final String FORMAT = "an ETDump";
  private static final String MAGIC = "ED00";
  private static final int TENSOR = 5;
  private static final int TENSOR_LIST = 6;
  private static final long MOST_BYTES = 1L << 48;

  static boolean isOne(Path file) {
    Region region = Region.of(file, FORMAT);
    return region.hasAt(4, MAGIC) || region.hasAt(8, MAGIC);
  }

  /** The table of each loading and each execution. */
  static List<FlatTable> runs(Path file) {
    return FlatTable.root(content(file)).tables(1);
  }

  private static Region content(Path file) {
    Region whole = Region.of(file, FORMAT);
    if (!isOne(file)) {
      throw whole.damaged("it does not start as one does");
    }
    // The runtime puts the length first, and Python's serializer does not.
    return whole.hasAt(8, MAGIC) ? whole.slice(4, whole.u32(0)) : whole;
  }

  public static EtDump read(Path file) {
    Region region = content(file);
    var executions = new ArrayList<Dump>();
    for (FlatTable run : FlatTable.root(region).tables(1)) {
      List<Dump.Entry> entries =
          run.tables(3).stream()
              .flatMap(event -> event.table(2).stream())
              .flatMap(event -> entries(region, event))
              .toList();
      if (!entries.isEmpty()) {
        executions.add(new Dump(entries));
      }
    }
    return new EtDump(region.file(), List.copyOf(executions), end(region, executions));
  }

  private static Stream<Dump.Entry> entries(Region region, FlatTable event) {
    FlatTable value = event.required(2, "an event's value");
    List<FlatTable> tensors =
        switch (value.u8(0)) {
          case TENSOR -> List.of(value.required(1, "a tensor"));
          case TENSOR_LIST -> value.required(2, "a list of tensors").tables(0);
          default -> List.of();
        };
    String name = event.string(4);
    boolean returned = value.table(7).filter(flag -> flag.u8(0) != 0).isPresent();
    Dump.Kind kind =
        !name.isEmpty() ? Dump.Kind.DELEGATE : returned ? Dump.Kind.OUTPUT : Dump.Kind.VALUE;
    var entries = new ArrayList<Dump.Entry>();
    for (FlatTable tensor : tensors) {
      int scalarType = tensor.u8(0);
      DType dtype =
          ScalarTypes.find(scalarType)
              .orElseThrow(() -> region.damaged("it has a tensor of scalar type " + scalarType));
      TensorType type = region.type(dtype, tensor.longs(1));
      List<Integer> axes =
          kind == Dump.Kind.DELEGATE ? List.of() : axes(region, type, tensor.longs(2));
      long offset = type.size() == 0 ? 0 : tensor.i64(3);
      int instruction = event.i32(1, -1);
      var stored = new StoredTensor(region.file(), offset, type.inOrder(axes));
      entries.add(new Dump.Entry(kind, instruction, name, stored, axes));
    }
    return entries.stream();
  }

  private static List<Integer> axes(Region region, TensorType type, List<Long> strides) {
    if (strides.size() != type.rank()) {
      throw region.damaged("a tensor's strides do not fit its shape");
    }
    List<Integer> axes =
        IntStream.range(0, type.rank())
            .boxed()
            .sorted(Comparator.comparing(strides::get, Comparator.reverseOrder()))
            .toList();
    long stride = 1;
    for (int axis : axes.reversed()) {
      if (type.size() > 0 && type.shape().get(axis) > 1 && strides.get(axis) != stride) {
        throw region.damaged("a tensor's strides do not fit its shape");
      }
      stride *= type.shape().get(axis);
    }
    return axes;
  }

  /**
   * Where the last tensor ends. The runtime appends tensors, so one that lies elsewhere has a
   * damaged offset, shape or type.
   */
  private static long end(Region region, List<Dump> executions) {
    long end = 0;
    for (Dump execution : executions) {
      for (Dump.Entry entry : execution.entries()) {
        StoredTensor tensor = entry.tensor();
        // Gaps are allowed: the runtime writes some types, such as fp16, with no event.
        if (tensor.type().size() > 0) {
          if (tensor.offset() < end || tensor.offset() > MOST_BYTES) {
            throw region.damaged(
                "a tensor at %s follows one that ends at %s".formatted(tensor.offset(), end));
          }
          end = tensor.offset() + tensor.type().bytes();
        }
      }
    }
    return end;
  }

  /** The executions, with their tensors in {@code buffer}. */
  public List<Dump> in(Path buffer) {
    return executions.stream()
        .map(dump -> new Dump(dump.entries().stream().map(entry -> in(buffer, entry)).toList()))
        .toList();
  }

  private static Dump.Entry in(Path buffer, Dump.Entry entry) {
    var tensor = new StoredTensor(buffer, entry.tensor().offset(), entry.tensor().type());
    return new Dump.Entry(entry.kind(), entry.instruction(), entry.name(), tensor, entry.axes());
  }

  /**
   * Whether a file can be this dump's buffer. It has no header; but the gaps between its tensors
   * are zeroed, and what is logged twice is the same both times.
   */
  boolean fits(Path buffer) {
    Region region = Region.of(buffer, "a debug buffer");
    if (region.size() < usedBytes) {
      return false;
    }
    long end = 0;
    for (Dump execution : executions) {
      for (Dump.Entry entry : execution.entries()) {
        StoredTensor tensor = entry.tensor();
        boolean isPadding = tensor.offset() - end < StoredTensor.ALIGNMENT;
        if (isPadding
            && LongStream.range(end, tensor.offset()).anyMatch(at -> region.u8(at) != 0)) {
          return false;
        }
        end = Math.max(end, tensor.offset() + tensor.type().bytes());
      }
      if (!repeatsItsOutputs(execution, region) || endsInZeros(execution, region)) {
        return false;
      }
    }
    return true;
  }

  /** What a partition or the program returns is also logged as a plain value. */
  private static boolean repeatsItsOutputs(Dump execution, Region buffer) {
    Function<Dump.Entry, MemorySegment> bytes =
        entry -> buffer.slice(entry.tensor().offset(), entry.tensor().type().bytes()).bytes();
    List<Dump.Entry> values = execution.all(Dump.Kind.VALUE);
    for (Dump.Entry output : execution.entries()) {
      TensorType type = output.tensor().type();
      boolean ofProgram = output.kind() == Dump.Kind.OUTPUT;
      if (ofProgram || (output.name().startsWith("output_") && type.dtype().isFloat())) {
        List<Dump.Entry> alike =
            values.stream()
                .filter(value -> value.tensor().type().bytes() == type.bytes())
                .filter(value -> ofProgram || value.instruction() == output.instruction())
                .toList();
        if (!alike.isEmpty()
            && alike.stream()
                .allMatch(one -> bytes.apply(one).mismatch(bytes.apply(output)) >= 0)) {
          return false;
        }
      }
    }
    return true;
  }

  /**
   * A copy that broke off may end in zeros. A run does not, since the last partition's inputs are
   * logged after its tensors.
   */
  private static boolean endsInZeros(Dump execution, Region buffer) {
    List<Dump.Entry> entries = execution.entries();
    int last =
        entries.indexOf(Iterables.getLast(execution.all(Dump.Kind.DELEGATE), entries.getFirst()));
    Predicate<Dump.Entry> zeros =
        entry ->
            LongStream.range(0, entry.tensor().type().bytes())
                .allMatch(at -> buffer.u8(entry.tensor().offset() + at) == 0);
    return entries.subList(last, entries.size()).stream().allMatch(zeros);
  }
}
