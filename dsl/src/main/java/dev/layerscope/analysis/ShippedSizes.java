package dev.layerscope.analysis;

import com.google.common.base.Throwables;
import dev.layerscope.api.Recipe;
import dev.layerscope.cache.Holds;
import dev.layerscope.io.Cancellation;
import dev.layerscope.io.progress.Job;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** Builds programs as they would ship, one after another and beside the caller's own work. */
final class ShippedSizes implements AutoCloseable {
  private final BuiltProgram program;
  private final ExecutorService thread =
      Executors.newSingleThreadExecutor(Thread.ofPlatform().daemon().factory());
  private final Map<Recipe, Future<Long>> sizes = new HashMap<>();

  ShippedSizes(BuiltProgram program) {
    this.program = program;
  }

  /** Begins to build a recipe's program, unless that has begun. */
  void begin(Recipe recipe) {
    sizes.computeIfAbsent(recipe, _ -> thread.submit(() -> Holds.during(() -> build(recipe))));
  }

  private long build(Recipe recipe) {
    try (var silent = new Job(_ -> {})) {
      return program.with(recipe).plain(silent).orElseThrow().file().toFile().length();
    }
  }

  /** The bytes of a recipe's program. */
  long of(Recipe recipe) {
    begin(recipe);
    try {
      return Objects.requireNonNull(sizes.get(recipe)).get();
    } catch (InterruptedException _) {
      throw Cancellation.exception();
    } catch (ExecutionException e) {
      Throwables.throwIfUnchecked(Objects.requireNonNull(e.getCause()));
      throw new IllegalStateException(e);
    }
  }

  @Override
  public void close() {
    thread.shutdownNow();
    thread.close();
  }
}
