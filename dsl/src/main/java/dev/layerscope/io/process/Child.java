package dev.layerscope.io.process;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.google.common.base.Throwables;
import com.google.common.util.concurrent.Uninterruptibles;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.io.Cancellation;
import dev.layerscope.io.CellFiles;
import dev.layerscope.io.Io;
import dev.layerscope.io.Json;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;

/**
 * A child process that answers each line of JSON with {@code {"ok": ...}} or {@code {"error":
 * "..."}}. What it prints goes to a log. An interrupt ends it, and so does the end of the JVM.
 */
public final class Child implements AutoCloseable {
  // SIGABRT, SIGFPE and SIGSEGV.
  private static final Set<Integer> CRASHES = Set.of(6, 8, 11);
  private static final int INTERRUPTED = 128 + 2;
  private static final Duration TIME_TO_EXIT = Duration.ofSeconds(2);
  private static final Set<Child> RUNNING = ConcurrentHashMap.newKeySet();
  private static volatile boolean ending;

  // A child asks Linux to kill it when its starting thread ends, so this thread never ends.
  private static final ExecutorService STARTER =
      Executors.newSingleThreadExecutor(
          Thread.ofPlatform().daemon().name("layerscope-starter").factory());

  static {
    Runtime.getRuntime().addShutdownHook(new Thread(Child::endAll));
  }

  /** Marks a failure as the death of the child, as opposed to an error that it answered. */
  private static final class Death extends Exception {
    private final int status;

    Death(int status) {
      this.status = status;
    }
  }

  /** Does nothing but initialize this class. */
  public static void load() {}

  /** For the end of the JVM. */
  public static void endAll() {
    ending = true;
    RUNNING.forEach(Child::close);
  }

  /**
   * Whether the JVM is ending, as after Ctrl-C. What fails from then on has only been cancelled.
   */
  public static boolean isEnding() {
    return ending;
  }

  /** For code that goes on after a refusal, and must not take a crash for one. */
  public static void rethrowIfDied(LayerscopeException failure) {
    if (Throwables.getCausalChain(failure).stream().anyMatch(Death.class::isInstance)) {
      throw failure;
    }
  }

  /** Whether a failure is that a child was killed from outside, and did not crash by itself. */
  public static boolean wasKilled(LayerscopeException failure) {
    return Throwables.getCausalChain(failure).stream()
        .anyMatch(cause -> cause instanceof Death death && !CRASHES.contains(death.status - 128));
  }

  /** Whether a failure is that a child got SIGKILL or SIGTERM, which need not happen again. */
  public static boolean wasTerminated(LayerscopeException failure) {
    return Throwables.getCausalChain(failure).stream()
        .anyMatch(
            cause -> cause instanceof Death death && Set.of(9, 15).contains(death.status - 128));
  }

  private final String name;
  private final Log log;
  private final Process process;
  private final BlockingQueue<Optional<String>> replies = new LinkedBlockingQueue<>();

  /** Starts {@code command}. Errors call it {@code name}, which begins a sentence. */
  public Child(String name, List<String> command, Map<String, String> environment, Log log) {
    this(name, Io.get("start " + command.getFirst(), () -> start(command, environment, log)), log);
  }

  /** Takes over a process that prints to {@code log}. */
  public Child(String name, Process process, Log log) {
    this.name = name;
    this.log = log;
    this.process = process;
    RUNNING.add(this);
    Thread.ofPlatform().daemon().name("layerscope-child").start(this::listen);
  }

  private static Process start(List<String> command, Map<String, String> environment, Log log)
      throws IOException {
    var builder =
        new ProcessBuilder(command)
            .redirectError(ProcessBuilder.Redirect.appendTo(log.file().toFile()));
    builder.environment().putAll(environment);
    try {
      return requireNonNull(Uninterruptibles.getUninterruptibly(STARTER.submit(builder::start)));
    } catch (ExecutionException e) {
      throw new IOException(Throwables.getRootCause(e).getMessage(), e);
    }
  }

  private void listen() {
    try (BufferedReader lines = process.inputReader(UTF_8)) {
      // An interpreter's start-up files may print before the child takes over its stdout.
      lines
          .lines()
          .filter(line -> line.startsWith("{"))
          .forEach(line -> replies.add(Optional.of(line)));
    } catch (IOException | UncheckedIOException e) {
      process.destroyForcibly();
    } finally {
      replies.add(Optional.empty());
    }
  }

  /** Sends a request and waits for its answer. An error's message follows {@code failure}. */
  public JsonNode call(String failure, JsonNode request) {
    log.mark();
    String line = request + "\n";
    CellFiles.checkUpToDate(line);
    try {
      OutputStream requests = process.getOutputStream();
      requests.write(line.getBytes(UTF_8));
      requests.flush();
    } catch (IOException e) {
      throw died(failure);
    }
    return await(failure);
  }

  /** Waits for an answer that needs no request. */
  @CanIgnoreReturnValue
  public JsonNode await(String failure) {
    JsonNode reply;
    try {
      reply = Json.MAPPER.readTree(replies.take().orElseThrow(() -> died(failure)));
    } catch (InterruptedException e) {
      close();
      throw Cancellation.exception();
    } catch (JacksonException e) {
      throw died(failure);
    }
    if (reply.has("error")) {
      String error = CellFiles.withCellNames(reply.get("error").asString());
      String separator = error.contains("\n") ? ":\n" : ": ";
      throw new LayerscopeException(
          failure + separator + error + Io.adviceOn(error) + log.errors());
    }
    return reply.path("ok");
  }

  private LayerscopeException died(String failure) {
    try {
      process.waitFor(TIME_TO_EXIT);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    close();
    int status = process.exitValue();
    // Ctrl-C in a terminal reaches the children too, and may end them before Java has seen it.
    if (ending || status == INTERRUPTED || Thread.currentThread().isInterrupted()) {
      return Cancellation.exception();
    }
    String how =
        status > 128 ? "was ended by signal " + (status - 128) : "exited with status " + status;
    String hint = status == 128 + 9 ? ", perhaps for lack of memory" : "";
    return new LayerscopeException(
        "%s: %s %s%s. The next call starts a new one.%s"
            .formatted(failure, name, how, hint, log.tail()),
        new Death(status));
  }

  /** The memory that a process has resident; none, if it has ended. */
  public static long residentBytes(ProcessHandle process) {
    return statusBytes(process.pid(), "VmRSS");
  }

  /** The most memory that it has ever had resident; none, if it has ended. */
  public long peakBytes() {
    return statusBytes(process.pid(), "VmHWM");
  }

  private static long statusBytes(long pid, String field) {
    try {
      Matcher found =
          Pattern.compile(field + ":\\s+(\\d+) kB")
              .matcher(Files.readString(Path.of("/proc/" + pid + "/status")));
      return found.find() ? 1024 * Long.parseLong(found.group(1)) : 0;
    } catch (IOException e) {
      return 0;
    }
  }

  public boolean isAlive() {
    return process.isAlive();
  }

  @Override
  public void close() {
    List<ProcessHandle> descendants = process.descendants().toList();
    process.destroyForcibly();
    // Not onExit(), which needs a thread of the common pool: a parallel stream may have them all.
    boolean interrupted = false;
    while (process.isAlive()) {
      try {
        process.waitFor();
      } catch (InterruptedException e) {
        interrupted = true;
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
    descendants.forEach(ProcessHandle::destroyForcibly);
    RUNNING.remove(this);
  }
}
