package dev.layerscope.task;

import static java.util.Objects.requireNonNull;

import com.google.common.base.Throwables;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.io.Admission;
import dev.layerscope.io.Cancellation;
import dev.layerscope.session.Session;
import java.nio.file.Path;
import java.util.Deque;
import java.util.Optional;
import java.util.concurrent.CompletionService;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorCompletionService;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.Stream;

/** Runs tasks on this machine, each on a thread of its own. */
final class LocalRunner implements TaskRunner {
  private final int width;
  private final ExecutorService threads;
  private final CompletionService<Finished> tasks;
  private final Deque<Slot> idle = new ConcurrentLinkedDeque<>();

  /**
   * Takes this call's share of the cores, as far as there is memory for tasks of {@code bytesEach}.
   */
  LocalRunner(long bytesEach, int most) {
    int calls = Math.max(1, Admission.OF_THIS_MACHINE.running());
    long cores = Math.min(most, Runtime.getRuntime().availableProcessors() / calls);
    width =
        (int) Math.max(1, Math.min(cores, Admission.memoryOfMachine() * 3 / 4 / calls / bytesEach));
    Admission.OF_THIS_MACHINE.countAs(width);
    threads =
        Executors.newFixedThreadPool(
            width, Thread.ofPlatform().daemon().name("layerscope-task").factory());
    tasks = new ExecutorCompletionService<>(threads);
    Stream.generate(Slot::new).limit(width).forEach(idle::add);
  }

  /** One more than run, so that a core need not wait while the next samples are read. */
  @Override
  public int room() {
    return width + 1;
  }

  @Override
  public void start(long id, Session session, Task task, Path result) {
    var _ = tasks.submit(() -> new Finished(id, run(session, task, result)));
  }

  private Optional<LayerscopeException> run(Session session, Task task, Path result) {
    Slot slot = idle.pop();
    try {
      slot.run(task, session, result);
      return Optional.empty();
    } catch (LayerscopeException failure) {
      Cancellation.rethrow(failure);
      return Optional.of(failure);
    } finally {
      idle.push(slot);
    }
  }

  @Override
  public Finished next() {
    try {
      return requireNonNull(tasks.take().get());
    } catch (InterruptedException e) {
      throw Cancellation.exception();
    } catch (ExecutionException e) {
      Throwables.throwIfUnchecked(requireNonNull(e.getCause()));
      throw new IllegalStateException(e);
    }
  }

  @Override
  public void close() {
    threads.shutdownNow();
    threads.close();
    idle.forEach(Slot::close);
    Admission.OF_THIS_MACHINE.countAs(1);
  }
}
