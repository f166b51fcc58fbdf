package dev.layerscope.spark;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintWriter;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentLinkedDeque;
import org.apache.spark.SparkFiles;
import org.apache.spark.TaskContext;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.util.TaskCompletionListener;

/**
 * A Layerscope process on an executor, which serves one task after another. Its launcher sets up
 * the tools on first use, or says what the machine lacks.
 */
final class TaskProcess {
  /** The folder into which Spark unpacks Layerscope. */
  static final String ARCHIVE = "layerscope";

  private static final ObjectMapper JSON = new ObjectMapper();
  private static final Deque<TaskProcess> IDLE = new ConcurrentLinkedDeque<>();
  private static final int QUOTED_LINES = 12;

  /** The process has ended, and the message has its last words. */
  static final class Failure extends RuntimeException {
    Failure(String message) {
      super(message);
    }
  }

  private final Process process;
  private final BufferedReader replies;
  private final PrintWriter requests;
  private final Thread logger = new Thread(this::log);
  private final Deque<String> lastLines = new ArrayDeque<>();

  private TaskProcess() throws IOException {
    var builder =
        new ProcessBuilder("bash", SparkFiles.get(ARCHIVE) + "/layerscope", "spark", "tasks");
    builder
        .environment()
        .merge(
            "LAYERSCOPE_JAVA_OPTIONS",
            "-XX:ActiveProcessorCount=1",
            (own, more) -> own + " " + more);
    process = builder.start();
    replies = process.inputReader(UTF_8);
    requests = new PrintWriter(process.outputWriter(UTF_8), true);
    logger.setDaemon(true);
    logger.start();
  }

  /** Runs a task. {@code files} has those that it needs, by their digests. */
  static Iterator<Piece> run(String task, Map<String, List<Broadcast<byte[]>>> files)
      throws IOException, InterruptedException {
    TaskContext context = TaskContext.get();
    TaskProcess idle = IDLE.poll();
    TaskProcess own = idle != null && idle.process.isAlive() ? idle : new TaskProcess();
    Path result;
    try {
      result = own.serve(task, files);
    } catch (Exception failure) {
      own.requests.close();
      throw failure;
    }
    context.addTaskCompletionListener(
        (TaskCompletionListener)
            ended -> {
              own.requests.println("the result has been read");
              IDLE.push(own);
            });
    return Piece.read(result, context.taskAttemptId());
  }

  private Path serve(String task, Map<String, List<Broadcast<byte[]>>> files)
      throws IOException, InterruptedException {
    JsonNode needs = call(task);
    for (JsonNode digest : needs.path("missing")) {
      try (OutputStream out =
          Files.newOutputStream(Path.of(needs.path("into").asText(), digest.asText()))) {
        for (Broadcast<byte[]> piece : requireNonNull(files.get(digest.asText()))) {
          out.write(piece.value());
        }
      }
    }
    return Path.of(call("the files are there").path("result").asText());
  }

  private JsonNode call(String request) throws IOException, InterruptedException {
    requests.println(request);
    for (String line = replies.readLine(); line != null; line = replies.readLine()) {
      if (line.startsWith("{")) {
        return JSON.readTree(line);
      }
    }
    int status = process.waitFor();
    logger.join(1000);
    synchronized (lastLines) {
      throw new Failure(
          "The executor on %s cannot run Layerscope's tasks (status %s).\n%s"
              .formatted(
                  InetAddress.getLocalHost().getHostName(), status, String.join("\n", lastLines)));
    }
  }

  /** Copies what the process prints to the executor's log. */
  private void log() {
    process
        .errorReader(UTF_8)
        .lines()
        .forEach(
            line -> {
              System.err.println(line);
              synchronized (lastLines) {
                lastLines.add(line);
                if (lastLines.size() > QUOTED_LINES) {
                  lastLines.remove();
                }
              }
            });
  }
}
