package dev.layerscope.worker;

import static java.util.Objects.requireNonNull;

import com.google.common.base.Throwables;
import com.google.common.io.MoreFiles;
import dev.layerscope.cache.Cache;
import dev.layerscope.cache.Scratch;
import dev.layerscope.io.Cancellation;
import dev.layerscope.io.Io;
import dev.layerscope.io.Json;
import dev.layerscope.io.OwnCode;
import dev.layerscope.io.process.Child;
import dev.layerscope.io.process.ForkedProcess;
import dev.layerscope.io.process.Log;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/**
 * The Python process that has imported PyTorch and ExecuTorch, and forks the workers. It starts on
 * first use, and again after it was killed. Its workers end with it.
 */
final class ForkServer implements AutoCloseable {
  static final String PACKAGE = "layerscope_worker/";

  private static final String NAME = "the Python worker";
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

  private static final Executor NEW_THREAD =
      work -> Thread.ofPlatform().daemon().name("layerscope-fork").start(work);

  private final Installation installation;
  private final Cache cache;
  private volatile @Nullable Running running;

  private record Running(Child server, Scratch.Folder code, JsonNode versions) {
    /** Its workers import from its code, which is gone if a user has emptied the cache. */
    boolean isUsable() {
      return server.isAlive() && Files.exists(code.path());
    }
  }

  ForkServer(Installation installation, Cache cache) {
    this.installation = installation;
    this.cache = cache;
  }

  /** The versions of Python, of its packages and of QNN. */
  JsonNode versions() {
    Running known = running;
    return known != null && known.isUsable()
        ? known.versions()
        : onAnotherThread(this::alive, _ -> {}).versions();
  }

  /** A new worker. An error's message follows {@code failure}. */
  Child fork(String failure) {
    return onAnotherThread(
        () -> Io.get("connect to " + NAME, () -> connect(failure)), Child::close);
  }

  /**
   * An interrupt would end the server, and with it the workers of other calls. So the caller only
   * waits, and a result that it no longer waits for goes to {@code discard}.
   */
  private static <T> T onAnotherThread(Supplier<T> work, Consumer<T> discard) {
    CompletableFuture<T> result = CompletableFuture.supplyAsync(work, NEW_THREAD);
    try {
      return requireNonNull(result.get());
    } catch (InterruptedException e) {
      var _ = result.thenAccept(discard);
      throw Cancellation.exception();
    } catch (ExecutionException e) {
      Throwables.throwIfUnchecked(requireNonNull(e.getCause()));
      throw new IllegalStateException(e);
    }
  }

  /** The socket is not in the cache, whose path may be longer than a socket's can be. */
  private synchronized Child connect(String failure) throws IOException {
    Child server = alive().server();
    Log log = installation.newLog("worker");
    try (var folder = new Scratch.Folder(Files.createTempDirectory("layerscope-"));
        var listener = ServerSocketChannel.open(StandardProtocolFamily.UNIX)) {
      String address = folder.path().resolve("socket").toString();
      listener.bind(UnixDomainSocketAddress.of(address));
      JsonNode request =
          Json.object("call", "fork", "address", address, "log", log.file().toString());
      long pid = server.call(failure, request).asLong();
      return new Child(NAME, new ForkedProcess(pid, listener.accept(), listener.accept()), log);
    }
  }

  private synchronized Running alive() {
    Running known = running;
    if (known == null || !known.isUsable()) {
      close();
      known = start();
      running = known;
    }
    return known;
  }

  private Running start() {
    installation.sdk().checkHtp();
    Scratch.Folder code = cache.newFolder();
    Child server = null;
    try {
      Io.run("unpack the worker", () -> unpack(code.path()));
      server = launch(code.path());
      Path libraries = installation.sdk().libraries();
      String library = libraries.resolve("libQnnHtp.so").toString();
      JsonNode versions =
          server.call(
              "Cannot load ExecuTorch with the QNN libraries in " + libraries,
              Json.object("call", "versions", "htp_library", library));
      return new Running(server, code, versions);
    } catch (RuntimeException failure) {
      if (server != null) {
        server.close();
      }
      code.close();
      throw failure;
    }
  }

  private static void unpack(Path folder) throws IOException {
    for (var file : OwnCode.files(PACKAGE).entrySet()) {
      Path path = folder.resolve(file.getKey());
      MoreFiles.createParentDirectories(path);
      Files.write(path, file.getValue());
    }
  }

  private Child launch(Path code) {
    var command = new ArrayList<>(installation.python());
    command.addAll(List.of("-B", "-u", "-c", MAIN, code.toString()));
    var variables = new HashMap<>(installation.qnnVariables());
    variables.put("PYTHONHASHSEED", "0");
    variables.put("PYTHONUTF8", "1");
    TUNING.forEach(
        (name, value) -> variables.put(name, installation.variables().getOrDefault(name, value)));
    return new Child(NAME, command, variables, installation.newLog("worker"));
  }

  @Override
  public synchronized void close() {
    Running known = running;
    if (known != null) {
      known.server().close();
      known.code().close();
      running = null;
    }
  }
}
