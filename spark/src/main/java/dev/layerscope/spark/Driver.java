package dev.layerscope.spark;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletionService;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorCompletionService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.apache.spark.HashPartitioner;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;
import scala.Tuple2;

/**
 * Spark's driver, as a child of the Layerscope process. It answers each line of JSON with one, and
 * makes a job of each task, since tasks are made while the samples are still being read.
 */
public final class Driver {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final int PARTS_OF_A_LARGE_RESULT = 16;
  private static final int SECONDS_OF_A_WAIT = 5;

  private final JavaSparkContext spark;
  private final SharedFiles shared;
  private final CompletionService<Long> jobs =
      new ExecutorCompletionService<>(Executors.newCachedThreadPool());

  private Driver(JavaSparkContext spark) {
    this.spark = spark;
    shared = new SharedFiles(spark);
  }

  /** Takes the archive from which executors run Layerscope. */
  public static void main(String[] arguments) {
    PrintStream replies = System.out;
    System.setOut(System.err);
    SparkConf settings =
        new SparkConf()
            .setAppName("Layerscope")
            .setIfMissing("spark.ui.enabled", "false")
            .setIfMissing("spark.driver.maxResultSize", "0");
    try (var spark = new JavaSparkContext(settings)) {
      spark.sc().addArchive(Path.of(arguments[0]).toUri() + "#" + TaskProcess.ARCHIVE);
      new Driver(spark).serve(replies);
    } catch (Exception failure) {
      failure.printStackTrace();
      replies.println(JSON.createObjectNode().put("error", reason(failure)));
      System.exit(1);
    }
    replies.println(JSON.createObjectNode().putNull("ok"));
    System.exit(0);
  }

  private void serve(PrintStream replies)
      throws IOException, InterruptedException, ExecutionException {
    var requests = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    ObjectNode answer = JSON.createObjectNode();
    while (true) {
      int cores = spark.isLocal() || hasExecutors() ? spark.defaultParallelism() : 0;
      replies.println(JSON.createObjectNode().set("ok", answer.put("cores", cores)).toString());
      String line = requests.readLine();
      JsonNode request = JSON.readTree(line == null ? "{}" : line);
      answer = JSON.createObjectNode();
      switch (request.path("call").asText()) {
        case "start" -> start(request);
        case "next" -> next(answer);
        default -> {
          return;
        }
      }
    }
  }

  /** The list has the driver too. */
  private boolean hasExecutors() {
    return spark.sc().statusTracker().getExecutorInfos().length > 1;
  }

  private void start(JsonNode request) throws IOException {
    var files = new HashMap<String, List<Broadcast<byte[]>>>();
    for (Map.Entry<String, JsonNode> file : request.path("files").properties()) {
      files.put(file.getKey(), shared.take(file.getKey(), Path.of(file.getValue().asText())));
    }
    JavaRDD<Piece> result =
        spark
            .parallelize(List.of(request.path("task").asText()), 1)
            .flatMap(task -> TaskProcess.run(task, files));
    Path folder = Path.of(request.path("result").asText());
    jobs.submit(
        () -> {
          if (request.path("large").asBoolean()) {
            collectInParts(result, folder);
          } else {
            Piece.write(result.collect(), folder);
          }
          files.keySet().forEach(shared::release);
          return request.path("id").asLong();
        });
  }

  /**
   * A shuffle leaves the result on the executor's disk, so that no heap has all of it. If that
   * executor is lost between two parts, the task runs again and may give other bytes. Then all
   * parts are fetched again.
   */
  private static void collectInParts(JavaRDD<Piece> result, Path folder) throws IOException {
    JavaRDD<Piece> parts =
        result
            .mapToPair(piece -> new Tuple2<>(piece.number(), piece))
            .partitionBy(new HashPartitioner(PARTS_OF_A_LARGE_RESULT))
            .values();
    var attempts = new HashSet<Long>();
    do {
      attempts.clear();
      Piece.empty(folder);
      for (int part = 0, pieces = 1; part < Math.min(pieces, PARTS_OF_A_LARGE_RESULT); part++) {
        List<Piece> some = parts.collectPartitions(new int[] {part})[0];
        Piece.write(some, folder);
        for (Piece piece : some) {
          attempts.add(piece.attempt());
          pieces = piece.count();
        }
      }
    } while (attempts.size() > 1);
  }

  /** Names a task that has ended, unless none does for a while. */
  private void next(ObjectNode answer) throws InterruptedException, ExecutionException {
    Future<Long> ended = jobs.poll(SECONDS_OF_A_WAIT, TimeUnit.SECONDS);
    if (ended != null) {
      answer.put("id", ended.get());
    }
  }

  /** Spark wraps a task's failure in its stack trace, which belongs in the log alone. */
  private static String reason(Throwable failure) {
    Throwable cause = failure;
    while (cause.getCause() != null && !(cause instanceof TaskProcess.Failure)) {
      cause = cause.getCause();
    }
    return String.valueOf(cause.getMessage()).replaceAll("(?s)\n(\tat |Driver stacktrace).*", "");
  }
}
