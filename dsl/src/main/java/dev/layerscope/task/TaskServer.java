package dev.layerscope.task;

import static com.google.common.base.Preconditions.checkState;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.google.common.base.Throwables;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.cache.Cache;
import dev.layerscope.cache.Holds;
import dev.layerscope.cache.Scratch;
import dev.layerscope.io.Cancellation;
import dev.layerscope.io.Digest;
import dev.layerscope.io.Io;
import dev.layerscope.io.Json;
import dev.layerscope.io.process.Child;
import dev.layerscope.session.Session;
import dev.layerscope.worker.Installation;
import java.io.BufferedReader;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Consumer;

/**
 * The process that runs tasks for one core of a Spark executor. For each task it first says which
 * files it lacks, and runs it once they are there.
 */
public final class TaskServer {
  /** The file in a result that tells why the task failed. */
  static final String FAILURE = "failure.txt";

  private static final String RECEIVED = "received";
  private static final String CONTENT = "content";

  private final Session session = new Session(Installation.from(System.getenv()));
  private final BlockingQueue<String> requests = new LinkedBlockingQueue<>();
  private final PrintStream replies =
      new PrintStream(new FileOutputStream(FileDescriptor.out), true, UTF_8);
  private final Slot slot = new Slot();

  private TaskServer() {}

  public static void main(String[] arguments) {
    try {
      var server = new TaskServer();
      Thread.ofPlatform().daemon().start(server::listen);
      while (true) {
        var _ = Holds.during(server::serve);
      }
    } catch (RuntimeException | Error failure) {
      System.err.println(
          failure instanceof LayerscopeException
              ? failure.getMessage()
              : Throwables.getStackTraceAsString(failure));
      System.exit(1);
    }
  }

  /** The input ends when the executor does, and then nobody waits for the task. */
  private void listen() {
    new BufferedReader(new InputStreamReader(System.in, UTF_8)).lines().forEach(requests::add);
    System.exit(0);
  }

  /** The result stays until the executor has read it, which it says with a third request. */
  private String serve() {
    Parcel parcel = Json.MAPPER.readValue(request(), Parcel.class);
    requireSameTools(parcel);
    Cache cache = session.cache();
    List<String> missing =
        parcel.contents().stream()
            .flatMap(content -> content.digests().values().stream())
            .distinct()
            .filter(digest -> cache.find(RECEIVED, digest).isEmpty())
            .toList();
    try (Scratch.Folder inbox = cache.newFolder();
        Scratch.Folder result = cache.newFolder()) {
      replies.println(Json.object("missing", missing, "into", inbox.path().toString()));
      var _ = request();
      missing.forEach(digest -> receive(digest, inbox.path().resolve(digest)));
      run(parcel.open(this::place), result.path());
      replies.println(Json.object("result", result.path().toString()));
      return request();
    }
  }

  private String request() {
    return Uninterruptibles.takeUninterruptibly(requests);
  }

  /** The processor may differ, which changes only the last digits of F and Q. */
  private void requireSameTools(Parcel parcel) {
    if (!parcel.build().equals(Parcel.ownBuild())) {
      throw new LayerscopeException(
          "Layerscope's sources have changed since the driver's kernel or shell was started. Start that again.");
    }
    Map<String, String> own = session.toolchain().versions();
    String differences =
        parcel.versions().entrySet().stream()
            .filter(
                tool ->
                    !Set.of("cpu", "python").contains(tool.getKey())
                        && !tool.getValue().equals(own.get(tool.getKey())))
            .map(
                tool ->
                    "%s %s, where the driver has %s"
                        .formatted(tool.getKey(), own.get(tool.getKey()), tool.getValue()))
            .collect(joining("; "));
    if (!differences.isEmpty()) {
      throw new LayerscopeException(
          "It has %s. Give the executors the driver's tools, as with --conf spark.executorEnv.QNN_SDK_ROOT=FOLDER or spark.executorEnv.LAYERSCOPE_PYTHON=FILE."
              .formatted(differences));
    }
  }

  private void receive(String digest, Path file) {
    Cache.Entry entry =
        session.cache().get(RECEIVED, digest, folder -> Cache.link(file, folder.resolve(CONTENT)));
    checkState(entry.checksum(CONTENT).equals(digest), "a file changed on its way from the driver");
  }

  private Path place(Parcel.Content content) {
    Cache cache = session.cache();
    Consumer<Path> fill =
        folder ->
            content
                .digests()
                .forEach(
                    (name, digest) ->
                        Cache.link(
                            cache.find(RECEIVED, digest).orElseThrow().file(CONTENT),
                            folder.resolve(name)));
    Cache.Entry entry = cache.get(RECEIVED, Digest.of(content), fill);
    return content.folder() ? entry.folder() : entry.file(content.digests().firstKey());
  }

  /**
   * A child that was killed says nothing about the task, so then this process ends and Spark tries
   * again.
   */
  private void run(Task task, Path result) {
    try {
      slot.run(task, session, result);
    } catch (LayerscopeException failure) {
      Cancellation.rethrow(failure);
      if (Child.wasTerminated(failure)) {
        throw failure;
      }
      Io.writeText(result.resolve(FAILURE), String.valueOf(failure.getMessage()));
    }
  }
}
