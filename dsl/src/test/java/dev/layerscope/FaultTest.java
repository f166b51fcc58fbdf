package dev.layerscope;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Splitter;
import dev.layerscope.io.Io;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;
import org.junit.jupiter.api.io.TempDir;

/**
 * Whatever befalls a comparison, it ends in a clear error or the right result, and the next one is
 * right.
 */
@Tag("slow")
@Timeout(value = 60, unit = TimeUnit.MINUTES)
class FaultTest {
  private static final int ROUNDS = Integer.getInteger("kill.rounds", 4);
  private static final long SEED = Long.getLong("kill.seed", 1);

  @TempDir static Path folder;
  private static OtherKernel kernel;
  private static String right;
  private static String bothRight;
  private static long milliseconds;

  @BeforeAll
  static void compareUndisturbed() throws Exception {
    kernel = new OtherKernel(folder, Map.of());
    bothRight = kernel.call("compare two");
    assertThat(bothRight).matches("result \\w+\tresult \\w+");
    right = Splitter.on('\t').splitToList(bothRight).getFirst();
    kernel.call("forget");
    long start = System.nanoTime();
    assertThat(kernel.call("compare two")).isEqualTo(bothRight);
    milliseconds = (System.nanoTime() - start) / 1_000_000;
  }

  @AfterAll
  static void nothingIsLeft() throws Exception {
    List<ProcessHandle> children = kernel.handle().descendants().toList();
    kernel.close();
    assertEnded(children);
    for (String place : List.of("cache/scratch", "tmp")) {
      try (Stream<Path> files = Files.walk(folder.resolve(place))) {
        assertThat(files.filter(Files::isRegularFile))
            .isSubsetOf(List.of(folder.resolve("cache/scratch/lock")));
      }
    }
  }

  /**
   * An orphan has ended once it has no program, though nobody may have collected its status yet.
   */
  private static void assertEnded(List<ProcessHandle> processes) throws InterruptedException {
    for (int wait = 0;
        wait < 600 && processes.stream().anyMatch(process -> !program(process).isEmpty());
        wait++) {
      Thread.sleep(50);
    }
    assertThat(processes).extracting(FaultTest::program).allMatch(String::isEmpty);
  }

  private static String program(ProcessHandle process) {
    return process.info().command().map(path -> Path.of(path).getFileName().toString()).orElse("");
  }

  private static List<ProcessHandle> children(String program) {
    return kernel
        .handle()
        .descendants()
        .filter(child -> program(child).startsWith(program))
        .toList();
  }

  /** The fork server, which Java starts; or else the workers, which it forks. */
  private static List<ProcessHandle> pythons(boolean server) {
    return children("python").stream()
        .filter(python -> python.parent().equals(Optional.of(kernel.handle())) == server)
        .toList();
  }

  private static List<ProcessHandle> candidates(String victim) {
    return switch (victim) {
      case "java" -> List.of(kernel.handle());
      case "server" -> pythons(true);
      case "worker" -> pythons(false);
      default -> children("layerscope-bridge");
    };
  }

  @Test
  void aKillAmongTwoCallsNeverGivesAWrongResult() throws Exception {
    var random = new Random(SEED);
    var outcomes = new TreeMap<String, Integer>();
    for (int round = 0; round < ROUNDS; round++) {
      String victim = List.of("worker", "bridge", "server", "java").get(round % 4);
      boolean bridge = victim.equals("bridge");
      kernel.call("forget");
      kernel.ask("compare two");
      while (bridge && candidates(victim).isEmpty() && !kernel.hasAnswered()) {
        Thread.sleep(2);
      }
      // The bridge lives through a small part of a comparison.
      Thread.sleep((long) (random.nextDouble() * milliseconds / (bridge ? 10 : 1)));
      // A kill that comes too late shows nothing.
      milliseconds -= kernel.hasAnswered() && !bridge ? milliseconds / 8 : 0;
      List<ProcessHandle> children = children("");
      List<ProcessHandle> candidates = candidates(victim);
      int chosen = random.nextInt(1 << 16) % Math.max(1, candidates.size());
      List<ProcessHandle> victims = candidates.stream().skip(chosen).limit(1).toList();
      victims.forEach(ProcessHandle::destroyForcibly);
      assertEnded(victims);

      String answer = kernel.answer();
      outcomes.merge(
          victim + " " + answer.replaceAll("(error|result)[^\t]*", "$1"), 1, Integer::sum);
      if (victim.equals("java")) {
        assertThat(answer).as("round %s", round).isIn(bothRight, "ended");
        assertEnded(children);

        kernel = new OtherKernel(folder, Map.of());
      } else {
        assertRightOrKilled(answer, victim.equals("server") ? 2 : 1, round);
      }
      assertThat(kernel.call("compare two")).as("after round %s", round).isEqualTo(bothRight);
      assertThat(children("layerscope-bridge")).isEmpty();
      assertThat(pythons(true)).hasSize(1);
      assertThat(pythons(false)).hasSizeLessThanOrEqualTo(4);
    }
    System.out.println("outcomes " + outcomes);
    assertThat(outcomes.keySet()).anyMatch(outcome -> !outcome.endsWith("result\tresult"));
  }

  private static void assertRightOrKilled(String answer, int mostErrors, int round) {
    List<String> found = Splitter.on('\t').splitToList(answer);
    List<String> wanted = Splitter.on('\t').splitToList(bothRight);
    assertThat(found).as("round %s", round).hasSameSizeAs(wanted);
    assertThat(
            IntStream.range(0, 2)
                .filter(i -> !found.get(i).equals(wanted.get(i)))
                .mapToObj(found::get))
        .as("round %s", round)
        .hasSizeLessThanOrEqualTo(mostErrors)
        .allMatch(
            error ->
                error.matches(
                    "error Cannot.*(the Python worker|the bridge) was ended by signal 9.*"));
  }

  @Test
  void aDamagedEntryOfAnyKindIsMadeAgain() throws Exception {
    assertThat(kernel.call("compare")).isEqualTo(right);
    var random = new Random(SEED);
    var kinds = new TreeSet<String>();
    try (Stream<Path> files = Files.walk(folder.resolve("cache"))) {
      for (Path file :
          files
              .filter(
                  file ->
                      Files.isRegularFile(file)
                          && !file.startsWith(folder.resolve("cache/scratch"))
                          && !file.endsWith("manifest.json"))
              .toList()) {
        byte[] bytes = Files.readAllBytes(file);
        bytes[random.nextInt(bytes.length)] ^= 1;
        Files.write(file, bytes);
        kinds.add(file.getParent().getParent().getFileName().toString());
      }
    }

    assertThat(kinds)
        .containsExactly(
            "compare", "diagnose", "dump", "export", "lower", "quantize", "samples", "sums");
    assertThat(kernel.call("compare")).isEqualTo(right);
  }

  @Test
  void theWholeCacheMayBeDeletedUnderAKernel() throws Exception {
    assertThat(Io.deleteQuietly(folder.resolve("cache"))).isTrue();

    assertThat(kernel.call("compare")).isEqualTo(right);
  }

  @Test
  void twoKernelsShareACacheAndNeitherEvictsWhatTheOtherHolds() throws Exception {
    var variables = Map.of("LAYERSCOPE_CACHE_LIMIT", "0MB", "LAYERSCOPE_PYTHON", Tools.PYTHON);
    try (var other = new OtherKernel(folder, variables)) {
      assertThat(other.call("compare")).isEqualTo(right);
      for (int round = 0; round < 2; round++) {
        kernel.call("forget");
        kernel.ask("compare");
        assertThat(other.call("compare")).isEqualTo(right);
        assertThat(kernel.answer()).isEqualTo(right);
      }
    }
  }

  @Test
  @EnabledIfEnvironmentVariable(
      named = "LAYERSCOPE_TEST_DEVICE",
      matches = ".+",
      disabledReason = "It needs root and unshare.")
  void aFullDiskIsNamedAtEveryStage(@TempDir Path own) throws Exception {
    try (var cramped =
        new OtherKernel(
            own,
            Map.of(),
            "unshare",
            "--mount",
            "sh",
            "-c",
            "mount -t tmpfs -o size=16m cache \"$LAYERSCOPE_CACHE\" && exec \"$@\"",
            "sh")) {
      for (String stage : List.of("export", "quantize", "lower", "check", "compare", "diagnose")) {
        cramped.call("forget");
        assertThat(cramped.call("compare with the disk full at " + stage))
            .as(stage)
            .startsWith("error Cannot")
            .contains("Free some space");
        assertThat(cramped.call("compare")).as("after " + stage).isEqualTo(right);
      }
    }
  }
}
