package dev.layerscope.cache;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.layerscope.io.Io;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CacheTest {
  @TempDir Path root;
  private final AtomicInteger fills = new AtomicInteger();

  private Cache.Entry get(Cache cache) {
    return cache.get(
        "kind",
        "key",
        folder -> {
          fills.incrementAndGet();
          Io.writeText(folder.resolve("data"), "content");
        });
  }

  @Test
  void anEntryIsFilledOnce() {
    get(new Cache(root));

    assertThat(get(new Cache(root)).file("data")).hasContent("content");
    assertThat(fills).hasValue(1);
    assertThat(new Cache(root).throwaway().find("kind", "key")).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({"data, contenT", "data,", "manifest.json, {", "manifest.json,", "stranger, x"})
  void aDamagedEntryIsFilledAgain(String file, String content) throws IOException {
    Path damaged = get(new Cache(root)).file(file);
    if (content == null) {
      Files.delete(damaged);
    } else {
      Files.writeString(damaged, content);
    }

    assertThat(get(new Cache(root)).file("data")).hasContent("content");
    assertThat(fills).hasValue(2);
  }

  @Test
  void aFailedFillLeavesNothing() {
    var cache = new Cache(root);
    var draft = new AtomicReference<Path>();

    assertThatThrownBy(
            () ->
                cache.get(
                    "kind",
                    "key",
                    folder -> {
                      draft.set(folder);
                      Io.writeText(folder.resolve("data"), "half");
                      throw new IllegalStateException("disk full");
                    }))
        .hasMessage("disk full");
    assertThat(cache.find("kind", "key")).isEmpty();
    assertThat(draft.get()).doesNotExist();
  }

  @Test
  void theLoserOfARaceTakesTheWinnersEntry() {
    var cache = new Cache(root);

    Cache.Entry entry =
        cache.get(
            "kind",
            "key",
            folder -> {
              Io.writeText(folder.resolve("data"), "loser");
              get(cache);
            });

    assertThat(entry.file("data")).hasContent("content");
  }

  @Test
  void scratchOfADeadProcessIsSweptButNotThatOfOneJustStarted() throws IOException {
    Path dead = Files.createDirectories(root.resolve("scratch/process-1"));
    Path young = Files.createDirectories(root.resolve("scratch/process-2"));
    Files.createFile(dead.resolve("lock"));
    Files.setLastModifiedTime(dead, FileTime.from(Instant.now().minus(Duration.ofHours(1))));

    get(new Cache(root));

    assertThat(dead).doesNotExist();
    assertThat(young).exists();
  }
}
