package dev.layerscope.task;

import static java.util.Objects.requireNonNull;

import com.google.common.base.Splitter;
import com.google.common.collect.Maps;
import com.google.common.net.HostAndPort;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.api.Cluster;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.cache.Scratch;
import dev.layerscope.io.Io;
import dev.layerscope.io.Json;
import dev.layerscope.io.process.Child;
import dev.layerscope.io.process.Log;
import dev.layerscope.io.progress.Job;
import dev.layerscope.session.Session;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Runs tasks on a cluster. Spark's driver is a child process, so this JVM has none of its classes.
 */
final class SparkRunner implements TaskRunner {
  private static final int LEAST_ROOM = 4;
  private static final int MILLISECONDS_TO_CONNECT = 10_000;

  private final Cluster cluster;
  private final Job job;
  private final Map<String, String> versions;
  private final Scratch.Folder files;
  private final Child driver;
  private final Map<Long, Path> results = new HashMap<>();
  private int cores;
  private boolean idle = true;

  SparkRunner(Session session, Cluster cluster, Job job) {
    this.cluster = cluster;
    this.job = job;
    Map<String, String> inherited = session.installation().variables();
    String launcher = session.installation().launcher("start Spark");
    requireMaster();
    versions = session.toolchain().versions();
    // PyTorch's sums may depend on its number of threads.
    JsonNode threads = session.worker().call("Cannot start Spark", "threads", Json.object());
    var command =
        new ArrayList<>(
            List.of(
                launcher,
                "spark",
                "driver",
                "--master",
                cluster.master(),
                "--conf",
                "spark.executorEnv.OMP_NUM_THREADS=" + threads));
    command.addAll(cluster.options());
    files = session.cache().newFolder();
    var variables = new HashMap<>(Map.of("SPARK_LOCAL_DIRS", files.path().toString()));
    if (cluster.master().matches("local.*|spark://(localhost|127\\.[\\d.]+):\\d+")) {
      variables.put("SPARK_LOCAL_IP", inherited.getOrDefault("SPARK_LOCAL_IP", "127.0.0.1"));
    }
    Log log = session.installation().newLog("spark");
    driver = new Child("Spark's driver", command, variables, log);
    try {
      driver.await("Cannot start Spark with the master " + cluster.master());
    } catch (RuntimeException failure) {
      driver.close();
      files.close();
      // After such a line, spark-submit prints its whole usage.
      throw Io.readText(log.file())
          .lines()
          .filter(line -> line.startsWith("Error: "))
          .findFirst()
          .<RuntimeException>map(
              line ->
                  new LayerscopeException(
                      "Cannot start Spark. %s. Give options that spark-submit takes."
                          .formatted(line)))
          .orElse(failure);
    }
  }

  /** Spark would try a standalone master for a minute, and then not say that it was absent. */
  private void requireMaster() {
    String prefix = "spark://";
    if (cluster.master().startsWith(prefix)
        && Splitter.on(',')
            .splitToStream(cluster.master().substring(prefix.length()))
            .noneMatch(SparkRunner::answers)) {
      throw new LayerscopeException(
          "No master of Spark answers at %s. Check its host and port, which are in its log, or start one with ./layerscope spark master."
              .formatted(cluster.master()));
    }
  }

  private static boolean answers(String master) {
    try (var socket = new Socket()) {
      HostAndPort address = HostAndPort.fromString(master);
      socket.connect(
          new InetSocketAddress(address.getHost(), address.getPortOrDefault(0)),
          MILLISECONDS_TO_CONNECT);
      return true;
    } catch (IOException | IllegalArgumentException e) {
      return false;
    }
  }

  /** Twice the cores: tasks that wait are what makes a cluster add executors. */
  @Override
  public int room() {
    return Math.max(LEAST_ROOM, 2 * cores);
  }

  @Override
  public void start(long id, Session session, Task task, Path result) {
    var needed = new HashMap<String, Path>();
    String parcel = Json.MAPPER.writeValueAsString(Parcel.of(task, versions, needed));
    results.put(id, result);
    call(
        Json.object(
            "call",
            "start",
            "id",
            id,
            "task",
            parcel,
            "files",
            Maps.transformValues(needed, Path::toString),
            "result",
            result.toString(),
            "large",
            task.hasLargeResult()));
  }

  /**
   * A task's own failure is a result. Any other has outlasted Spark's retries, and ends the call.
   */
  @Override
  public Finished next() {
    JsonNode reply = call(Json.object("call", "next"));
    for (; !reply.has("id"); reply = call(Json.object("call", "next"))) {
      if (cores == 0) {
        job.announce("wait for Spark to give an executor");
      }
    }
    long id = reply.get("id").asLong();
    Path failure = requireNonNull(results.remove(id)).resolve(TaskServer.FAILURE);
    return new Finished(
        id,
        Optional.of(failure)
            .filter(Files::exists)
            .map(file -> new LayerscopeException(Io.readText(file))));
  }

  @CanIgnoreReturnValue
  private JsonNode call(ObjectNode request) {
    idle = false;
    JsonNode reply = driver.call("Cannot go on with Spark at " + cluster.master(), request);
    cores = reply.path("cores").asInt();
    idle = true;
    return reply;
  }

  /** A driver that stops in order lets the cluster free its executors at once. */
  @Override
  public void close() {
    try (files;
        driver) {
      if (idle && !Thread.currentThread().isInterrupted()) {
        call(Json.object("call", "stop"));
      }
    } catch (LayerscopeException _) {
      // The results are in the cache, and the driver has been ended.
    }
  }
}
