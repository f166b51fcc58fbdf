package dev.layerscope.cache;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.io.Digest;
import dev.layerscope.io.Io;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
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
  void scratchOfADeadProcessIsSweptAndAUsersFoldersStay() throws IOException {
    Path dead = Files.createDirectories(root.resolve("scratch/process-1"));
    Files.createFile(dead.resolve("made-by-layerscope"));
    Files.createFile(dead.resolve("lock"));
    Path logs = Files.createDirectories(root.resolve("scratch/process-logs"));
    Files.writeString(logs.resolve("monday.txt"), "mine");
    Path numbered = Files.createDirectories(root.resolve("scratch/process-2"));
    Files.createFile(numbered.resolve("lock"));

    get(new Cache(root, 0));

    assertThat(dead).doesNotExist();
    assertThat(logs.resolve("monday.txt")).hasContent("mine");
    assertThat(numbered).isNotEmptyDirectory();
  }

  @Test
  void anEntryIsHeldWhileItsWorkRunsAndNoLonger() {
    var cache = new Cache(root, 0);

    Path first =
        Holds.during(
            () -> {
              Path folder = Holds.during(() -> fill(cache, "first")).folder();
              fill(cache, "second");
              assertThat(folder).exists();
              return folder;
            });
    var _ = Holds.during(() -> fill(cache, "third"));

    assertThat(first).doesNotExist();
  }

  /** An entry of 1,000 bytes that a process which has ended left some days ago. */
  private Path leave(String name, int days) throws IOException {
    Path made = fill(new Cache(root).throwaway(), name).folder();
    Path entry =
        Files.move(made, Files.createDirectories(root.resolve("kind")).resolve(Digest.of(name)));
    return Files.setLastModifiedTime(
        entry, FileTime.from(Instant.now().minus(Duration.ofDays(days))));
  }

  @CanIgnoreReturnValue
  private static Cache.Entry fill(Cache cache, String name) {
    return cache.get(
        "kind", Digest.of(name), folder -> Io.writeText(folder.resolve("data"), "x".repeat(1000)));
  }

  @Test
  void theEntriesThatWereUsedLongestAgoGoFirst() throws IOException {
    Path recent = leave("recent", 1);
    Path oldest = leave("oldest", 3);
    Path old = leave("old", 2);
    Path usedAgain = leave("used again", 9);
    var cache = new Cache(root, 3500);

    fill(cache, "used again");
    Path added = fill(cache, "added").folder();

    assertThat(Stream.of(recent, oldest, old, usedAgain, added).filter(Files::exists))
        .containsExactly(recent, usedAgain, added);
    assertThat(Files.getLastModifiedTime(usedAgain))
        .isGreaterThan(Files.getLastModifiedTime(recent));
  }

  @Test
  void whatIsHeldAndWhatIsTheUsersStaysWhateverTheLimit() throws IOException {
    Path unheld = leave("unheld", 1);
    Path users = Files.createDirectories(root.resolve("photos/holiday"));
    Files.writeString(users.resolve("manifest.json"), "{}");
    Path image = Files.createDirectories(root.resolve("images").resolve(Digest.of("image")));
    Files.writeString(image.resolve("manifest.json"), "{\"layers\": []}");
    var cache = new Cache(root, 0);

    List<Path> held = List.of(fill(cache, "one").folder(), fill(cache, "two").folder());

    assertThat(unheld).doesNotExist();
    assertThat(held).allMatch(Cache::isWhole);
    assertThat(users).isNotEmptyDirectory();
    assertThat(image).isNotEmptyDirectory();
  }

  @Test
  void workThatCannotFitIsRefusedAndEvictsNothing() throws IOException {
    Path entry = leave("entry", 1);

    assertThatThrownBy(() -> new Cache(root).requireRoom(1L << 60, "compare 9 samples"))
        .hasMessageContainingAll(
            "Cannot compare 9 samples", "needs about", "free", "LAYERSCOPE_CACHE");
    assertThat(entry).exists();
  }

  @Test
  void damageShowsThoughTheSizeAndTheTimeAreKept() throws Exception {
    Path file = get(new Cache(root)).file("data");
    Thread.sleep(2100); // Only then is its checksum remembered.
    assertThat(Cache.isWhole(file)).isTrue();

    FileTime time = Files.getLastModifiedTime(file);
    Files.setLastModifiedTime(Files.writeString(file, "contenT"), time);

    assertThat(Cache.isWhole(file)).isFalse();
  }
}
