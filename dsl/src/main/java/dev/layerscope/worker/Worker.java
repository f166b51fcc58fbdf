package dev.layerscope.worker;

import com.google.common.io.MoreFiles;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.cache.Cache;
import dev.layerscope.cache.Scratch;
import dev.layerscope.io.Cancellation;
import dev.layerscope.io.Io;
import dev.layerscope.io.Json;
import dev.layerscope.io.OwnCode;
import dev.layerscope.io.process.Child;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** The Python worker. It starts on first use, and again after a crash or an interrupt. */
public final class Worker implements AutoCloseable {
  private static final String PACKAGE = "layerscope_worker/";
  // Replaces the working folder on the module path, where a user's queue.py would shadow Python's.
  private static final String MAIN =
      "import sys; sys.path[0] = sys.argv.pop(); import layerscope_worker.__main__";

  // Idle threads would spin on the cores that Java and the emulator need; and a large tensor in
  // small pages takes longer to get from the system than to compute.
  private static final Map<String, String> TUNING =
      Map.of(
          "OMP_WAIT_POLICY", "PASSIVE",
          "GLIBC_TUNABLES", "glibc.malloc.hugetlb=1",
          "LAYERSCOPE_SPEED_PATCHES", "on");
  private static final long BLOATED_BYTES = 1_800_000_000;

  private final Installation installation;
  private final Cache cache;
  private final ReentrantLock lock = new ReentrantLock();
  private final Set<Connection> connections = ConcurrentHashMap.newKeySet();
  private @Nullable Running running;

  private record Running(Child child, Scratch.Folder code) {}

  public Worker(Installation installation, Cache cache) {
    this.installation = installation;
    this.cache = cache;
  }

  /** Changes whenever the worker's code does. */
  public static String codeDigest() {
    return OwnCode.digest(PACKAGE);
  }

  /** The versions of Python, of its packages and of QNN. */
  public JsonNode versions() {
    installation.sdk().checkHtp();
    Path libraries = installation.sdk().libraries();
    String library = libraries.resolve("libQnnHtp.so").toString();
    String failure = "Cannot load ExecuTorch with the QNN libraries in " + libraries;
    return call(failure, "versions", Json.object("htp_library", library));
  }

  /** Calls a function of the worker. An error's message follows {@code failure}. */
  @CanIgnoreReturnValue
  public JsonNode call(String failure, String function, ObjectNode arguments) {
    try (var connection = new Connection()) {
      return connection.call(failure, function, arguments);
    }
  }

  /**
   * Ends the process if a large lowering has bloated it, unless a connection still has tensors in
   * it. The next call starts another. A bloated heap is fragmented, so the memory of later tensors
   * would never return to the system.
   */
  public void shed() {
    if (lock.tryLock()) {
      try {
        if (running != null
            && connections.isEmpty()
            && running.child().peakBytes() > BLOATED_BYTES) {
          close();
        }
      } finally {
        lock.unlock();
      }
    }
  }

  /** Calls that build on one another, and so must all reach the process that the first did. */
  public final class Connection implements AutoCloseable {
    private @Nullable Child child;

    public Connection() {
      connections.add(this);
    }

    @CanIgnoreReturnValue
    public JsonNode call(String failure, String function, ObjectNode arguments) {
      try {
        lock.lockInterruptibly();
      } catch (InterruptedException e) {
        throw Cancellation.exception();
      }
      try {
        if (child == null) {
          child = alive();
        }
        return child.call(failure, arguments.put("call", function));
      } finally {
        lock.unlock();
      }
    }

    boolean isRunning() {
      return child != null && child.isAlive();
    }

    @Override
    public void close() {
      connections.remove(this);
    }
  }

  private Child alive() {
    if (running == null || !running.child().isAlive()) {
      close();
      running = start();
    }
    return running.child();
  }

  private Running start() {
    Scratch.Folder code = cache.newFolder();
    Io.run(
        "unpack the worker",
        () -> {
          for (var file : OwnCode.files(PACKAGE).entrySet()) {
            Path path = code.path().resolve(file.getKey());
            MoreFiles.createParentDirectories(path);
            Files.write(path, file.getValue());
          }
        });
    var command = new ArrayList<>(installation.python());
    command.addAll(List.of("-B", "-u", "-c", MAIN, code.path().toString()));
    var variables = new HashMap<>(installation.sdk().variables());
    variables.put("PYTHONHASHSEED", "0");
    variables.put("PYTHONUTF8", "1");
    TUNING.forEach(
        (name, value) -> variables.put(name, installation.variables().getOrDefault(name, value)));
    return new Running(
        new Child("the Python worker", command, variables, installation.newLog("worker")), code);
  }

  @Override
  public void close() {
    if (running != null) {
      running.child().close();
      running.code().close();
      running = null;
    }
  }
}
