package dev.layerscope.executorch;

import com.google.common.collect.Lists;
import com.google.common.collect.Streams;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.graph.TensorType;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * What a .pte says about one of its methods.
 *
 * @param methodIndex the method's position in the program
 * @param methods the names of all the program's methods
 * @param instructions what the method does, in order
 * @param spec what its partitions were compiled for, if it has any for QNN
 * @param shortHeads whether its context binaries have the head of ExecuTorch 1.1 and earlier
 */
public record Pte(
    Path file,
    String method,
    int methodIndex,
    List<String> methods,
    List<Argument> inputs,
    List<Argument> outputs,
    List<Instruction> instructions,
    Optional<CompileSpec> spec,
    boolean shortHeads) {
  private static final String FORMAT = "a .pte";
  private static final Pattern BUILD_ID = Pattern.compile("(v\\d\\.\\d{1,3}\\.\\d{1,3})\\.\\d{6}");
  private static final int BUILD_ID_BYTES = 24;
  private static final long SEARCHED_BYTES = 1 << 26;
  private static final int CONTEXT_MAGIC = 0x5678ABCD;
  private static final int SHORT_HEAD_BYTES = 20;
  private static final int TENSOR = 5;
  private static final int KERNEL_CALL = 1;
  private static final int DELEGATE_CALL = 2;

  /**
   * A tensor: its number among the method's values, its logical type, its axes in memory, and
   * whether the program has planned its memory.
   */
  public record Argument(int value, TensorType type, List<Integer> axes, boolean planned) {}

  /** A CPU kernel's call, which has an operator; a partition's; or bookkeeping. */
  public record Instruction(boolean delegated, String operator, List<Argument> tensors) {}

  static boolean isOne(Path file) {
    return Region.of(file, FORMAT).hasAt(4, "ET12");
  }

  public static Pte read(Path file) {
    return read(file, "forward");
  }

  /** Reads the named method, or the first one if the program has no such method. */
  public static Pte read(Path file, String method) {
    Region region = Region.of(file, FORMAT);
    if (!isOne(file)) {
      throw new LayerscopeException(
          "Cannot read %s: it does not start as a .pte does. Give a program that ExecuTorch's to_executorch() wrote."
              .formatted(file));
    }
    boolean extended = region.hasAt(8, "eh00");
    FlatTable program = FlatTable.root(extended ? region.slice(0, region.i64(16)) : region);
    // This also finds a file that is cut short, which the runtime would abort on.
    List<Region> segments =
        (extended ? program.tables(4) : List.<FlatTable>of())
            .stream()
                .map(segment -> region.slice(region.i64(24) + segment.i64(0), segment.i64(1)))
                .toList();
    List<FlatTable> plans = program.tables(1);
    List<String> names = plans.stream().map(plan -> plan.string(0)).toList();
    int index = Math.max(0, names.indexOf(method));
    FlatTable plan = element(region, plans, index);
    List<FlatTable> tables = plan.tables(2);
    List<Optional<Argument>> values =
        IntStream.range(0, tables.size())
            .mapToObj(i -> argument(region, tables.get(i), i))
            .toList();
    List<String> operators = plan.tables(6).stream().map(operator -> operator.string(0)).toList();
    List<Instruction> instructions =
        element(region, plan.tables(5), 0).tables(2).stream()
            .map(instruction -> instruction(region, instruction, operators, values))
            .toList();
    return new Pte(
        region.file(),
        names.get(index),
        index,
        names,
        signature(region, plan.ints(3), values),
        signature(region, plan.ints(4), values),
        instructions,
        spec(plan),
        Stream.concat(segments.stream(), program.tables(3).stream().map(data -> data.vector(0, 1)))
            .anyMatch(Pte::hasShortHead));
  }

  /** The head has a magic number, a signature and the binary's size. Later ones are padded. */
  private static boolean hasShortHead(Region data) {
    return data.size() >= SHORT_HEAD_BYTES
        && data.i32(0) == CONTEXT_MAGIC
        && data.i64(12) == data.size() - SHORT_HEAD_BYTES;
  }

  private static Optional<Argument> argument(Region region, FlatTable value, int index) {
    if (value.u8(0) != TENSOR) {
      return Optional.empty();
    }
    FlatTable tensor = value.required(1, "a tensor");
    List<Long> shape = tensor.ints(2).stream().map(Integer::longValue).toList();
    List<Integer> axes = tensor.bytes(3);
    List<Integer> allAxes = IntStream.range(0, shape.size()).boxed().toList();
    if (!axes.stream().sorted().toList().equals(allAxes)) {
      throw region.damaged("a tensor's order of axes does not fit its shape");
    }
    return ScalarTypes.find(tensor.u8(0))
        .map(dtype -> new Argument(index, region.type(dtype, shape), axes, tensor.has(6)));
  }

  private static Instruction instruction(
      Region region,
      FlatTable instruction,
      List<String> operators,
      List<Optional<Argument>> values) {
    int kind = instruction.u8(0);
    if (kind != KERNEL_CALL && kind != DELEGATE_CALL) {
      return new Instruction(false, "", List.of());
    }
    FlatTable call = instruction.required(1, "a call");
    return new Instruction(
        kind == DELEGATE_CALL,
        kind == KERNEL_CALL ? element(region, operators, call.i32(0, 0)) : "",
        call.ints(1).stream().flatMap(value -> element(region, values, value).stream()).toList());
  }

  private static List<Argument> signature(
      Region region, List<Integer> numbers, List<Optional<Argument>> values) {
    Supplier<LayerscopeException> noTensor =
        () ->
            new LayerscopeException(
                "Cannot use %s: it takes or returns something other than a tensor of real numbers. Export the model with tensors only."
                    .formatted(region.file()));
    return numbers.stream()
        .map(number -> element(region, values, number).orElseThrow(noTensor))
        .toList();
  }

  private static Optional<CompileSpec> spec(FlatTable plan) {
    return plan.tables(7).stream()
        .flatMap(delegate -> delegate.tables(2).stream())
        .filter(spec -> spec.string(0).equals("qnn_compile_spec"))
        .findFirst()
        .map(spec -> CompileSpec.read(spec.vector(1, 1)));
  }

  private static <T> T element(Region region, List<T> list, int index) {
    if (index < 0 || index >= list.size()) {
      throw region.damaged("it refers to entry %s of a list of %s".formatted(index, list.size()));
    }
    return list.get(index);
  }

  /** The inputs that a dump has, by position. The runtime logs the arguments of each partition. */
  public Map<Integer, StoredTensor> loggedInputs(Dump dump) {
    var found = new HashMap<Integer, StoredTensor>();
    List<Integer> values = Lists.transform(inputs, Argument::value);
    for (var logged : dump.byInstruction(Dump.Kind.VALUE).entrySet()) {
      List<Argument> arguments =
          instructionAt(logged.getKey())
              .filter(Instruction::delegated)
              .map(Instruction::tensors)
              .orElse(List.of());
      if (arguments.size() != logged.getValue().size()) {
        continue;
      }
      for (int i = 0; i < arguments.size(); i++) {
        int position = values.indexOf(arguments.get(i).value());
        StoredTensor tensor = logged.getValue().get(i).tensor();
        if (position >= 0 && tensor.type().equals(arguments.get(i).type())) {
          found.putIfAbsent(position, tensor);
        }
      }
    }
    return found;
  }

  private Optional<Instruction> instructionAt(int index) {
    return index >= 0 && index < instructions.size()
        ? Optional.of(instructions.get(index))
        : Optional.empty();
  }

  /** A tensor of a dump that this program does not log, if there is one. */
  public Optional<Dump.Entry> foreignIn(Dump dump) {
    return dump.entries().stream().filter(entry -> !logs(entry)).findFirst();
  }

  private boolean logs(Dump.Entry entry) {
    TensorType type = entry.tensor().type();
    Predicate<Argument> same =
        argument ->
            argument.type().dtype() == type.dtype()
                && argument.type().rank() == type.rank()
                && argument.type().size() >= type.size();
    Optional<Instruction> own = instructionAt(entry.instruction());
    return switch (entry.kind()) {
      case DELEGATE -> own.filter(Instruction::delegated).isPresent() && dumps();
      case VALUE ->
          own.filter(found -> found.tensors().isEmpty() || found.tensors().stream().anyMatch(same))
              .isPresent();
      case OUTPUT -> outputs.stream().anyMatch(same);
    };
  }

  /** This method as it is for one sample of a program with dynamic shapes. */
  public Pte withTypes(List<TensorType> given, List<TensorType> returned) {
    List<Argument> in = Streams.zip(inputs.stream(), given.stream(), Pte::resized).toList();
    List<Argument> out = Streams.zip(outputs.stream(), returned.stream(), Pte::resized).toList();
    return new Pte(file, method, methodIndex, methods, in, out, instructions, spec, shortHeads);
  }

  private static Argument resized(Argument argument, TensorType like) {
    var type = new TensorType(argument.type().dtype(), like.shape());
    return new Argument(argument.value(), type, argument.axes(), argument.planned());
  }

  /** Whether the runtime holds a buffer that the method changes: it copies the new value back. */
  public boolean writesState() {
    return instructions.stream()
        .anyMatch(instruction -> instruction.operator().equals("aten::copy_"));
  }

  /** Whether it has planned the memory of an input or an output, as a program does by default. */
  public boolean plansInputsOrOutputs() {
    return Stream.concat(inputs.stream(), outputs.stream()).anyMatch(Argument::planned);
  }

  /** Whether running it logs QNN's tensors. */
  public boolean dumps() {
    return spec.filter(CompileSpec::dumps).isPresent();
  }

  /** The version of the SDK that compiled it, which a context binary has in its head. */
  public Optional<String> sdkVersion() {
    Region region = Region.of(file, FORMAT);
    return LongStream.range(0, Math.min(region.size() - BUILD_ID_BYTES, SEARCHED_BYTES))
        .filter(at -> region.u8(at) == 'v' && region.u8(at + 2) == '.')
        .mapToObj(at -> BUILD_ID.matcher(region.slice(at, BUILD_ID_BYTES).text()))
        .filter(Matcher::lookingAt)
        .map(found -> found.group(1))
        .findFirst();
  }
}
