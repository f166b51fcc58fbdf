package dev.layerscope;

import static org.assertj.core.api.Assertions.assertThat;

import dev.layerscope.api.Recipe;
import dev.layerscope.api.Side;
import dev.layerscope.api.Stage;
import dev.layerscope.cache.Cache;
import dev.layerscope.io.Digest;
import dev.layerscope.io.Io;
import dev.layerscope.pipeline.ModelSource;
import dev.layerscope.session.Session;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** In a cache that is over its limit, files stay exactly as long as their results do. */
@Tag("slow")
class ReleaseTest {
  @TempDir Path root;
  private Session session;
  private final List<Object> results = new ArrayList<>();

  @BeforeEach
  void useACacheWithNoRoom() {
    session = new Session(Tools.SHARED.installation(), Tools.SHARED.worker(), new Cache(root, 0));
  }

  private Model model() {
    return new Model(() -> session, ModelSource.parse(Tools.PYTHON_SOURCES + "/models.py:small"));
  }

  /** The files of results that are left once another call has had the cache evict. */
  private List<String> filesAfterEviction() throws IOException {
    var _ =
        Session.withJob(
            _ ->
                session
                    .cache()
                    .get(
                        "other",
                        Digest.of(UUID.randomUUID()),
                        folder -> Io.writeText(folder.resolve("other.txt"), "other")));
    try (Stream<Path> files = Files.walk(root)) {
      return files
          .map(file -> file.getFileName().toString())
          .filter(name -> name.matches(".*\\.(bin|pt2|pte)"))
          .toList();
    }
  }

  private <T> T result(int position, Class<T> type) {
    return type.cast(results.get(position));
  }

  @Test
  void aLayerKeepsItsReportsEntriesAndTheyGoWithIt() throws IOException {
    results.add(Tools.compare(model().export(), Recipe.A8W8).layer("image"));

    assertThat(filesAfterEviction()).contains("forward.pt2", "program.pte", "tensors.bin");
    assertThat(Tools.stagesOf(() -> result(0, LayerView.class).values(Side.DEVICE))).isEmpty();

    results.clear();
    assertThat(filesAfterEviction()).isEmpty();
  }

  @Test
  void aModelKeepsItsExportButNotTheEntriesOfItsReports() throws IOException {
    results.add(model().export());
    results.add(result(0, Exported.class).quantize(Recipe.A8W8).compare(Tools.HTP));
    assertThat(filesAfterEviction()).contains("constants.bin");

    results.removeLast();

    assertThat(filesAfterEviction())
        .contains("forward.pt2", "samples.bin")
        .doesNotContain("constants.bin");
  }

  @Test
  void temporaryFilesGoWithTheirResults() throws IOException {
    results.add(model().uncached().export().quantize(Recipe.A8W8).lower(Tools.HTP));
    results.add(result(0, Program.class).capture(Stage.EXPORTED));
    results.add(result(0, Program.class).capture(Stage.LOWERED));
    results.add(result(0, Program.class).contexts().getFirst().program());
    results.set(0, "dropped");

    assertThat(filesAfterEviction()).isNotEmpty();
    assertThat(result(1, Capture.class).diff(result(2, Capture.class)).rowCount()).isPositive();
    assertThat(result(3, Program.class).writePte(root.resolve("copy").toString())).isNotEmptyFile();

    results.clear();
    assertThat(filesAfterEviction()).isEmpty();
  }
}
