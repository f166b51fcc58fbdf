package dev.layerscope;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.layerscope.api.CancelledException;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Results;
import dev.layerscope.io.Io;
import dev.layerscope.session.Session;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.FutureTask;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Calls from several threads. */
@Tag("slow")
@Timeout(value = 600, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class ParallelCallsTest {
  private static final List<Recipe> RECIPES =
      List.of(Recipe.A8W8, Recipe.A16W8, Recipe.A16W16, Recipe.A16W4);

  @TempDir Path folder;

  private static List<Results> results(Stream<Recipe> recipes, Exported model) {
    return recipes.map(recipe -> Tools.compare(model, recipe).results()).toList();
  }

  @Test
  void aParallelStreamGivesTheSerialNumbersAndExportsOnce() {
    Exported model = Tools.model(Tools.PYTHON_SOURCES + "/models.py:small").uncached().export();
    var stages = new CopyOnWriteArrayList<String>();
    Session.listen(progress -> stages.add(progress.stage()));
    List<Results> parallel;
    try {
      parallel = results(RECIPES.parallelStream(), model);
    } finally {
      Session.listen(_ -> {});
    }

    assertThat(parallel)
        .doesNotHaveDuplicates()
        .isEqualTo(results(RECIPES.stream(), Tools.export("small")));
    assertThat(stages).containsOnlyOnce("export");
  }

  @Test
  void twoCallsRunSideBySideAndCancellingOneLeavesTheOther() throws Exception {
    assumeTrue(Runtime.getRuntime().availableProcessors() > 1);
    Path file = Files.copy(Tools.PYTHON_SOURCES.resolve("intrusive.py"), folder.resolve("net.py"));
    Supplier<FutureTask<Report>> call =
        () ->
            new FutureTask<>(
                () ->
                    Tools.compare(Tools.model(file + ":waits_to_be_let_go").export(), Recipe.A8W8));
    FutureTask<Report> cancelled = call.get();
    FutureTask<Report> other = call.get();
    Thread thread = Thread.ofPlatform().start(cancelled);
    Thread.ofPlatform().start(other);
    while (waiting().size() < 2) {
      Thread.sleep(20);
    }

    thread.interrupt();
    assertThatThrownBy(cancelled::get).hasCauseInstanceOf(CancelledException.class);
    assertThat(waiting()).filteredOn(pid -> ProcessHandle.of(pid).isPresent()).hasSize(1);
    Files.createFile(folder.resolve("go"));

    Tools.assertFullReport(other.get());
  }

  @Test
  void aCallThatIsCancelledWhilePythonStartsLeavesItToTheOthers() throws Exception {
    Session session = Tools.with(Map.of());
    try (var _ = session.worker()) {
      var other = new FutureTask<>(() -> session.toolchain().versions());
      Thread.ofPlatform().start(other);

      Thread.currentThread().interrupt();
      assertThatThrownBy(() -> session.toolchain().versions())
          .isInstanceOf(CancelledException.class);

      assertThat(other.get()).containsKey("qnn");
    }
  }

  private List<Long> waiting() throws IOException {
    return Io.list(folder).stream()
        .map(file -> file.getFileName().toString())
        .filter(name -> name.endsWith(".pid"))
        .map(name -> Long.valueOf(name.replace(".pid", "")))
        .toList();
  }
}
