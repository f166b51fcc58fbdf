package dev.layerscope.task;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.cache.Cache;
import dev.layerscope.io.Cancellation;
import dev.layerscope.io.Digest;
import dev.layerscope.io.Io;
import dev.layerscope.io.Json;
import dev.layerscope.io.progress.Job;
import dev.layerscope.session.Session;
import dev.layerscope.worker.Installation;
import dev.layerscope.worker.Worker;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TaskQueueTest {
  private static final List<String> RAN = new CopyOnWriteArrayList<>();

  @TempDir Path folder;

  /** Writes its name. It first waits until the file {@code after} is there. */
  record Named(String key, Optional<Path> after) implements Task {
    @Override
    public void run(Session session, Slot slot, Path result) {
      while (after.filter(Files::notExists).isPresent()) {
        Cancellation.check();
        Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(5));
      }
      RAN.add(key);
      if (key.equals("fails")) {
        throw new LayerscopeException("It fails.");
      }
      Io.writeText(result.resolve("name"), key);
    }
  }

  private List<String> run(List<Named> tasks) {
    Installation tools = Installation.from(System.getenv());
    var cache = new Cache(folder.resolve("cache"));
    var session = new Session(tools, new Worker(tools, cache), cache);
    var results = new ArrayList<String>();
    RAN.clear();
    try (var queue = new TaskQueue(session, Optional.empty(), 1, 2, new Job(_ -> {}))) {
      for (Named task : tasks) {
        queue.add(
            session,
            task,
            entry -> results.add(Io.readText(entry.file("name"))),
            failure -> results.add(failure.getMessage()));
      }
      queue.finish();
    }
    return results;
  }

  @Test
  void resultsComeInOrderAndOnlyFailuresRunAgain() {
    assumeTrue(Runtime.getRuntime().availableProcessors() > 1);
    // That folder appears once the second task's result is in the cache.
    var slow = new Named("slow", Optional.of(folder.resolve("cache/task")));
    List<Named> tasks =
        List.of(slow, new Named("quick", Optional.empty()), new Named("fails", Optional.empty()));

    assertThat(run(tasks)).containsExactly("slow", "quick", "It fails.");
    assertThat(RAN).startsWith("quick");
    assertThat(run(tasks)).containsExactly("slow", "quick", "It fails.");
    assertThat(RAN).containsExactly("fails");
  }

  @Test
  void aParcelNamesItsFilesByContentAlone() throws IOException {
    Path file = Files.writeString(folder.resolve("samples.bin"), "content");
    var files = new HashMap<String, Path>();

    String json =
        Json.MAPPER.writeValueAsString(
            Parcel.of(new Named("sent", Optional.of(file)), Map.of(), files));

    assertThat(json).doesNotContain(folder.toString());
    assertThat(files).isEqualTo(Map.of(Digest.ofFile(file), file));
    Task received =
        Json.MAPPER
            .readValue(json, Parcel.class)
            .open(content -> Path.of(content.digests().toString()));
    assertThat(received)
        .isEqualTo(
            new Named("sent", Optional.of(Path.of("{samples.bin=" + Digest.ofFile(file) + "}"))));
  }
}
