package dev.layerscope;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Soc;
import dev.layerscope.io.Digest;
import dev.layerscope.io.Io;
import dev.layerscope.tensor.Tensor;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Function;
import java.util.stream.Stream;

/** A Java process that compares one model whenever it is asked to, as a kernel would. */
final class OtherKernel implements AutoCloseable {
  private static final String ANSWER = "answer ";

  private final Process process;
  private final BlockingQueue<String> answers = new LinkedBlockingQueue<>();

  /**
   * It has its cache and its temporary files in {@code folder}. {@code wrapper} comes before its
   * command.
   */
  OtherKernel(Path folder, Map<String, String> variables, String... wrapper) throws IOException {
    var command = new ArrayList<>(List.of(wrapper));
    Path temporary = Files.createDirectories(folder.resolve("tmp"));
    command.addAll(
        List.of(
            System.getProperty("java.home") + "/bin/java",
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            "-Djava.io.tmpdir=" + temporary,
            "-cp",
            System.getProperty("java.class.path"),
            OtherKernel.class.getName()));
    var builder = new ProcessBuilder(command).redirectErrorStream(true);
    builder
        .environment()
        .keySet()
        .removeAll(Set.of("QNN_SDK_ROOT", "LAYERSCOPE_PYTHON", "LAYERSCOPE_CACHE_LIMIT"));
    builder
        .environment()
        .putAll(
            Map.of(
                "LAYERSCOPE_CACHE",
                Files.createDirectories(folder.resolve("cache")).toString(),
                "TMPDIR",
                temporary.toString()));
    builder.environment().putAll(variables);
    process = builder.start();
    Thread.ofPlatform()
        .daemon()
        .start(
            () -> {
              try {
                process
                    .inputReader(UTF_8)
                    .lines()
                    .forEach(
                        line -> {
                          System.out.println(line);
                          if (line.startsWith(ANSWER)) {
                            answers.add(line.substring(ANSWER.length()));
                          }
                        });
              } finally {
                answers.add("ended");
              }
            });
  }

  /**
   * One of {@code compare}, {@code compare two} (at once), {@code forget} and {@code compare with
   * the disk full at STAGE}.
   */
  void ask(String request) throws IOException {
    process.getOutputStream().write((request + "\n").getBytes(UTF_8));
    process.getOutputStream().flush();
  }

  /**
   * {@code result DIGEST} or {@code error MESSAGE} for each call, with tabs between; or {@code
   * ended}.
   */
  String answer() throws InterruptedException {
    return answers.take();
  }

  @CanIgnoreReturnValue
  String call(String request) throws IOException, InterruptedException {
    ask(request);
    return answer();
  }

  boolean hasAnswered() {
    return !answers.isEmpty();
  }

  ProcessHandle handle() {
    return process.toHandle();
  }

  @Override
  public void close() throws IOException {
    process.getOutputStream().close();
    process.onExit().join();
  }

  public static void main(String[] arguments) {
    Path cache = Path.of(System.getenv("LAYERSCOPE_CACHE"));
    for (String request = IO.readln(); request != null; request = IO.readln()) {
      IO.println(ANSWER + serve(request, cache));
    }
  }

  private static String serve(String request, Path cache) {
    Function<Recipe, String> compare = recipe -> compare(request, recipe, cache.resolve("ballast"));
    return switch (request) {
      case "forget" -> forget(cache);
      case "compare two" ->
          Stream.of(Recipe.A8W8, Recipe.A16W8).parallel().map(compare).collect(joining("\t"));
      default -> compare.apply(Recipe.A8W8);
    };
  }

  private static String forget(Path cache) {
    return Io.get("empty the cache", () -> Io.list(cache)).stream()
        .filter(kind -> !kind.endsWith("scratch"))
        .map(Io::deleteQuietly)
        .toList()
        .toString();
  }

  private static String compare(String request, Recipe recipe, Path ballast) {
    Layerscope.onProgress(
        progress -> {
          if (request.endsWith("full at " + progress.stage())) {
            fill(ballast);
          }
        });
    try {
      Samples samples =
          Layerscope.samples(
              Tensor.of(new Random(1).doubles(16 * 240, -2, 2).toArray(), 16, 3, 10, 8));
      Report report =
          Layerscope.model("src/test/python/models.py:small")
              .export()
              .quantize(recipe)
              .lower(Layerscope.htp(Soc.SM8850))
              .run(Layerscope.emulator(), samples)
              .compare(Layerscope.atLeast(60));
      return "result "
          + Digest.of(
              report.results(),
              report.findings().toString(),
              report.layer("image").sample(3).codes().toArray());
    } catch (LayerscopeException e) {
      return "error " + e.getMessage().replaceAll("\\s", " ");
    } finally {
      ballast.toFile().delete();
    }
  }

  private static void fill(Path ballast) {
    try (OutputStream out =
        Files.newOutputStream(ballast, StandardOpenOption.CREATE, StandardOpenOption.APPEND)) {
      // Never more than the test's own small disk has.
      for (int page = 0; page < 1 << 14; page++) {
        out.write(new byte[4096]);
      }
    } catch (IOException full) {
      IO.println("The disk is full: " + full);
    }
  }
}
