package dev.layerscope.worker;

import static com.google.common.base.Preconditions.checkState;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.cache.Cache;
import dev.layerscope.cache.Scratch;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.graph.TensorType;
import dev.layerscope.io.Cancellation;
import dev.layerscope.io.Io;
import dev.layerscope.io.Json;
import dev.layerscope.tensor.DType;
import dev.layerscope.tensor.Tensor;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Tensors in the worker, and single operators on them. Commands are sent in batches, at a flush.
 *
 * <p>A tensor lives until the next {@link #sweep}, or for as long as it is kept. One that is read
 * comes through a mapped file, which the next flush overwrites.
 */
public final class Torch implements AutoCloseable {
  private static final AtomicLong IDS = new AtomicLong();
  private static final int MOST_COMMANDS = 20_000;

  /** A tensor in the worker. */
  public record Handle(long id) {}

  /** A tensor on its way to Java. */
  public static final class Reading {
    private @Nullable Tensor tensor;
    private String failure = "it has not been flushed";

    /** The tensor, unless an operator failed on the way to it. */
    public Optional<Tensor> tensor() {
      return Optional.ofNullable(tensor);
    }

    public String failure() {
      return failure;
    }

    /** The tensor, which errors call {@code what}. */
    public Tensor require(String what) {
      if (tensor == null) {
        throw new LayerscopeException("Cannot compute " + what + " on the host: " + failure);
      }
      return tensor;
    }
  }

  private final Worker.Connection worker;
  private final Scratch.Folder folder;
  private final Path exchange;
  private final List<ObjectNode> commands = new ArrayList<>();
  private final List<Reading> readings = new ArrayList<>();
  private final Map<Handle, Integer> keepers = new HashMap<>();
  private final Set<Handle> unkept = new LinkedHashSet<>();
  private boolean oneThread;
  private @Nullable Arena arena;
  private MemorySegment mapped = MemorySegment.NULL;

  public Torch(Worker worker, Cache cache) {
    this.worker = worker.connect();
    folder = cache.newFolder();
    Path file = folder.path().resolve("exchange.bin");
    exchange = Io.get("create " + file, () -> Files.createFile(file));
  }

  public Handle load(StoredTensor tensor) {
    return result(Json.object("load", tensor.toJson()));
  }

  public Handle apply(Node.Call call, List<Handle> inputs) {
    ObjectNode command =
        Json.object("apply", call.operator(), "args", call.args(), "kwargs", call.kwargs());
    return result(command.set("inputs", Json.tree(ids(inputs))));
  }

  /** Applies an operator to handles, types and plain values. */
  public Handle apply(String operator, Object... arguments) {
    var inputs = new ArrayList<Handle>();
    ArrayNode args = Json.MAPPER.createArrayNode();
    for (Object argument : arguments) {
      if (argument instanceof Handle handle) {
        args.add(Json.object("input", inputs.size()));
        inputs.add(handle);
      } else if (argument instanceof DType dtype) {
        args.add(Json.object("torch", dtype.toString()));
      } else {
        args.add(Json.tree(argument));
      }
    }
    return apply(new Node.Call(operator, args, Json.object()), inputs);
  }

  /** A row of float32. */
  public Handle numbers(List<Double> numbers) {
    return result(Json.object("numbers", numbers));
  }

  /** Calls a task metric at once. */
  public JsonNode score(TaskMetric metric, ObjectNode arguments) {
    checkState(metric.code().map(worker::isAfter).orElse(true), "the metric needs its own worker");
    return worker.call(
        "Cannot compute the task metric " + metric.name(),
        "score",
        arguments.put("file", metric.file()).put("name", metric.name()));
  }

  /** Writes a tensor into a file that lasts until this is closed. */
  public StoredTensor store(Tensor tensor) {
    return StoredTensor.append(tensor, folder.path().resolve("stored.bin"));
  }

  /**
   * For work that runs on many cores side by side, and whose sums must not depend on their number.
   */
  public void useOneThread() {
    oneThread = true;
  }

  private static List<Long> ids(Collection<Handle> handles) {
    return handles.stream().map(Handle::id).toList();
  }

  private Handle result(ObjectNode command) {
    var handle = new Handle(IDS.incrementAndGet());
    // A pass over many steps would otherwise be one request of a hundred megabytes.
    if (commands.size() >= MOST_COMMANDS && readings.isEmpty()) {
      flush();
    }
    commands.add(command.put("to", handle.id()));
    unkept.add(handle);
    return handle;
  }

  public Reading read(Handle handle) {
    commands.add(Json.object("read", handle.id()));
    readings.add(new Reading());
    return readings.getLast();
  }

  public void keep(Handle handle) {
    keepers.merge(handle, 1, Integer::sum);
    unkept.remove(handle);
  }

  public void release(Handle handle) {
    if (keepers.merge(handle, -1, Integer::sum) == 0) {
      keepers.remove(handle);
      unkept.add(handle);
    }
  }

  /** Runs {@code work}, then frees the tensors that it made but neither returns nor keeps. */
  @CanIgnoreReturnValue
  public List<Handle> scoped(Supplier<List<Handle>> work) {
    long first = IDS.get();
    List<Handle> results = work.get();
    List<Handle> temporary =
        unkept.stream().filter(handle -> handle.id() > first && !results.contains(handle)).toList();
    temporary.forEach(unkept::remove);
    if (!temporary.isEmpty()) {
      commands.add(Json.object("free", ids(temporary)));
    }
    return results;
  }

  /** Frees the tensors that {@code work} makes and does not keep, as soon as it is done. */
  public void scopedRun(Runnable work) {
    scoped(
        () -> {
          work.run();
          return List.of();
        });
  }

  /** Frees, with the next batch, every tensor that is not kept. */
  public void sweep() {
    commands.add(Json.object("free", ids(unkept)));
    unkept.clear();
  }

  /** Runs the commands so far, and fills their readings. */
  public void flush() {
    Cancellation.check();
    JsonNode replies = send(commands);
    commands.clear();
    if (exchange.toFile().length() > mapped.byteSize()) {
      remap();
    }
    for (int i = 0; i < readings.size(); i++) {
      JsonNode reply = replies.get(i);
      if (reply.has("failure")) {
        readings.get(i).failure = reply.get("failure").asString();
      } else {
        StoredTensor stored = StoredTensor.fromJson(reply, folder.path());
        TensorType type = stored.type();
        MemorySegment bytes =
            type.size() == 0 ? MemorySegment.NULL : mapped.asSlice(stored.offset(), type.bytes());
        readings.get(i).tensor = Tensor.wrap(bytes, type.dtype(), type.shape());
      }
    }
    readings.clear();
  }

  @CanIgnoreReturnValue
  private JsonNode send(List<ObjectNode> batch) {
    ObjectNode request =
        Json.object("commands", batch, "exchange", exchange.toString(), "one_thread", oneThread);
    return worker.call("Cannot run the graph on the host", "evaluate", request);
  }

  @SuppressWarnings("MustBeClosedChecker") // by the next remap, or by close
  private void remap() {
    unmap();
    arena = Arena.ofShared();
    var type = new TensorType(DType.UINT8, List.of(exchange.toFile().length()));
    mapped = new StoredTensor(exchange, 0, type).map(arena).bytes();
  }

  private void unmap() {
    if (arena != null) {
      arena.close();
    }
  }

  @Override
  public void close() {
    unmap();
    try (folder;
        worker) {
      if (worker.willBeReused()) {
        unkept.addAll(keepers.keySet());
        sweep();
        send(commands.stream().filter(command -> command.has("free")).toList());
      }
    }
  }
}
