package dev.layerscope.worker;

import com.google.common.collect.ImmutableList;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.cache.Cache;
import dev.layerscope.io.OwnCode;
import dev.layerscope.io.process.Child;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * The Python worker, for any number of threads: each connection has a process to itself. A process
 * that has run a user's code never serves work that this code is not part of.
 */
public final class Worker implements AutoCloseable {
  private final ForkServer server;
  private final IdleWorkers idle;
  private final Supplier<List<UsersCode>> code;

  public Worker(Installation installation, Cache cache) {
    this(new ForkServer(installation, cache), new IdleWorkers(), List::of);
  }

  private Worker(ForkServer server, IdleWorkers idle, Supplier<List<UsersCode>> code) {
    this.server = server;
    this.idle = idle;
    this.code = code;
  }

  /** Changes whenever the worker's code does. */
  public static String codeDigest() {
    return OwnCode.digest(ForkServer.PACKAGE);
  }

  /** A worker whose processes first run what {@code more} gives when a connection needs one. */
  public Worker after(Supplier<Optional<UsersCode>> more) {
    return new Worker(
        server,
        idle,
        () ->
            ImmutableList.<UsersCode>builder()
                .addAll(code.get())
                .addAll(more.get().stream().toList())
                .build());
  }

  /** The worker as it is without any code of the user's. */
  public Worker clean() {
    return new Worker(server, idle, List::of);
  }

  /** The versions of Python, of its packages and of QNN. */
  public JsonNode versions() {
    return server.versions();
  }

  /** Calls a function of the worker. An error's message follows {@code failure}. */
  @CanIgnoreReturnValue
  public JsonNode call(String failure, String function, ObjectNode arguments) {
    try (Connection connection = connect()) {
      return connection.call(failure, function, arguments);
    }
  }

  public Connection connect() {
    return new Connection(code, false);
  }

  /** For running a model's code: a process that nothing has used, and that ends afterwards. */
  public Connection connectIsolated() {
    return new Connection(List::of, true);
  }

  /** Ends the idle processes that a large lowering has bloated. */
  public void shed() {
    idle.endBloated();
  }

  /** Calls that build on one another. They all reach the process that the first one takes. */
  public final class Connection implements AutoCloseable {
    private final Supplier<List<UsersCode>> needed;
    private final boolean fresh;
    private List<UsersCode> ran = List.of();
    private boolean reusable;
    private @Nullable Child process;

    private Connection(Supplier<List<UsersCode>> needed, boolean fresh) {
      this.needed = needed;
      this.fresh = fresh;
      reusable = !fresh;
    }

    @CanIgnoreReturnValue
    public JsonNode call(String failure, String function, ObjectNode arguments) {
      if (process == null) {
        ran = needed.get();
        process = (fresh ? Optional.<Child>empty() : idle.take(ran)).orElseGet(() -> fork(failure));
      }
      return process.call(failure, arguments.put("call", function));
    }

    private Child fork(String failure) {
      Child forked = server.fork(failure);
      try {
        for (UsersCode one : ran) {
          forked.call(failure, one.arguments().deepCopy().put("call", one.function()));
        }
        return forked;
      } catch (RuntimeException e) {
        forked.close();
        throw e;
      }
    }

    /** Keeps an isolated process, which has run {@code ran} alone, for the work that needs that. */
    public void reuseFor(UsersCode ran) {
      this.ran = List.of(ran);
      reusable = true;
    }

    /** Whether its process has run, or will first run, {@code code}. */
    boolean isAfter(UsersCode code) {
      return needed.get().contains(code);
    }

    /** Whether the process will serve others, and so must be left clean. */
    boolean willBeReused() {
      return reusable && process != null && process.isAlive();
    }

    @Override
    public void close() {
      if (process != null && willBeReused()) {
        idle.add(process, ran);
      } else if (process != null) {
        process.close();
      }
      process = null;
    }
  }

  /** Ends all processes. The next call starts new ones. */
  @Override
  public void close() {
    idle.endAll();
    server.close();
  }
}
