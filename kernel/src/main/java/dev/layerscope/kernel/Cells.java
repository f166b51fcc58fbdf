package dev.layerscope.kernel;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.io.Resources;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.layerscope.Layerscope;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.io.Admission;
import dev.layerscope.io.Cancellation;
import dev.layerscope.report.Stamp;
import io.github.spencerpark.jupyter.kernel.display.DisplayData;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.ForkJoinWorkerThread;
import java.util.concurrent.FutureTask;
import jdk.jshell.EvalException;
import org.jspecify.annotations.Nullable;

/** Evaluates cells and renders their values, either of which an interrupt stops. */
final class Cells {
  private static final Set<String> IJAVA_HAS = Set.of("import java.io.*;", "import java.util.*;");
  private static final Duration POLL_INTERVAL = Duration.ofMillis(50);

  private final IJava ijava;
  private final CellProgress progress;
  private final Reruns reruns;
  private final ModelCells models;
  private final UnassignedVariables unassigned;
  private final StaleVariables stale;
  private final Object starting = new Object();
  private boolean started;
  private volatile @Nullable Running running;

  /** A cell in progress. Once it is interrupted, so is each statement that it goes on to. */
  private static final class Running {
    final Set<Thread> earlierCalls = Admission.OF_THIS_MACHINE.threads();
    volatile boolean interrupted;
  }

  Cells(IJava ijava) {
    this.ijava = ijava;
    progress = new CellProgress(ijava.kernel());
    models = new ModelCells(ijava);
    unassigned = new UnassignedVariables(ijava.shell());
    stale = new StaleVariables(ijava);
    reruns = Reruns.of(System.getenv("JPY_SESSION_NAME"), ijava.kernel());
  }

  /** Loads the imports ahead of the first cell. Nothing else may use the shell meanwhile. */
  void start() {
    synchronized (starting) {
      if (!started) {
        started = true;
        Renderers.register(ijava.kernel());
        Layerscope.onProgress(progress);
        Stamp.listen(reruns::check);
        try {
          // Before IJava's own start-up, whose printf() would be compiled again after each import.
          Resources.readLines(Resources.getResource("imports.jsh"), UTF_8).stream()
              .filter(line -> !IJAVA_HAS.contains(line))
              .forEach(ijava.shell()::eval);
          ijava.evaluate("");
        } catch (Exception e) {
          throw new IllegalStateException("Cannot load the kernel's imports", e);
        }
      }
    }
  }

  Optional<DisplayData> run(String code) throws Exception {
    var cell = new Running();
    running = cell;
    reruns.begin(code);
    try {
      start();
      stale.clear();
      models.forgetWarnings();
      Optional<ModelCell> model = ModelCell.parse(code);
      Object shown =
          model.isPresent() ? new DisplayData(models.define(model.get())) : evaluate(code);
      return shown == null
          ? Optional.empty()
          : Optional.of(shown instanceof DisplayData ready ? ready : render(shown, cell));
    } finally {
      running = null;
      // IJava gives up on a statement at once, and its thread may still be ending a child.
      progress.awaitEnd();
    }
  }

  /** Evaluates Java. Where the reason why it does not compile is known, that is the error. */
  private @Nullable Object evaluate(String code) throws Exception {
    try {
      return ijava.evaluate(Plot.inPlaceOfTablesaws(code));
    } catch (EvalException thrownByTheCell) {
      throw thrownByTheCell;
    } catch (Exception e) {
      String errors = String.join("\n", Failure.of(e, ijava.kernel()).lines());
      Optional<String> reason = PythonHint.of(code).or(() -> unassigned.explain(errors));
      throw reason.isPresent() ? new LayerscopeException(reason.get(), e) : e;
    } finally {
      unassigned.drop();
    }
  }

  /** Renders on a thread of its own, since a view may have to run the model again. */
  private DisplayData render(Object value, Running cell) throws Exception {
    var rendering = new FutureTask<>(() -> ijava.kernel().getRenderer().render(value));
    Thread thread = Thread.ofPlatform().daemon().start(rendering);
    while (!thread.join(POLL_INTERVAL)) {
      if (cell.interrupted) {
        thread.interrupt();
        throw Cancellation.exception();
      }
    }
    try {
      return rendering.get();
    } catch (ExecutionException wrapped) {
      throw wrapped.getCause() instanceof Exception failure ? failure : wrapped;
    }
  }

  /** Interrupts repeatedly, since IJava loses an interrupt while it compiles a statement. */
  void interrupt() {
    Running cell = running;
    if (cell != null) {
      cell.interrupted = true;
      Thread.ofPlatform().daemon().start(() -> interruptUntilEnd(cell));
    }
  }

  private void interruptUntilEnd(Running cell) {
    while (cell.equals(running)) {
      ijava.kernel().interrupt();
      interruptParallelCalls(cell);
    }
    // A parallel stream goes on with its other elements after one has failed.
    while (running == null && !ForkJoinPool.commonPool().isQuiescent()) {
      interruptParallelCalls(cell);
    }
  }

  private static void interruptParallelCalls(Running cell) {
    Admission.OF_THIS_MACHINE.interrupt(
        thread -> thread instanceof ForkJoinWorkerThread && !cell.earlierCalls.contains(thread));
    Uninterruptibles.sleepUninterruptibly(POLL_INTERVAL);
  }
}
