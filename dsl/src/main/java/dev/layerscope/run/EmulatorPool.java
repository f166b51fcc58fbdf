package dev.layerscope.run;

import static java.util.Objects.requireNonNull;

import com.google.common.base.Throwables;
import com.google.common.util.concurrent.Uninterruptibles;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.cache.Cache;
import dev.layerscope.cache.Scratch;
import dev.layerscope.device.Runner;
import dev.layerscope.graph.Sample;
import dev.layerscope.io.Admission;
import dev.layerscope.io.Cancellation;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * Emulators that run the next samples while the last one is compared, each on a core of its own.
 */
final class EmulatorPool implements AutoCloseable {
  private static final int MOST_EMULATORS = 8;

  private final Cache cache;
  private final List<Sample> samples;
  private final Queue<Integer> waiting;
  private final Map<Integer, CompletableFuture<Scratch.Folder>> dumps = new ConcurrentHashMap<>();
  private final Semaphore room;
  private final List<Thread> threads = new ArrayList<>();

  /** Starts on the samples at {@code positions}, which must then be taken in that order. */
  EmulatorPool(
      Cache cache,
      CheckedEmulator emulator,
      Executable program,
      List<Sample> samples,
      List<Integer> positions,
      int emulators) {
    this.cache = cache;
    this.samples = samples;
    waiting = new ConcurrentLinkedQueue<>(positions);
    positions.forEach(position -> dumps.put(position, new CompletableFuture<>()));
    room = new Semaphore(emulators + 1);
    for (int i = 0; i < emulators; i++) {
      Runnable work = () -> serve(() -> emulator.start(program));
      threads.add(Thread.ofPlatform().daemon().name("layerscope-emulator").start(work));
    }
  }

  /**
   * How many emulators there are cores, samples and memory for, in this call's share of the
   * machine. Each takes a few times the size of its program and its dump.
   */
  static int emulators(Executable program, int samples) {
    long each =
        (256L << 20) + 4 * (program.binary().file().toFile().length() + program.dumpedBytes());
    int calls = Math.max(1, Admission.OF_THIS_MACHINE.running());
    return Math.clamp(
        Math.min(Admission.memoryOfMachine() / 2 / calls / each, samples),
        1,
        Math.clamp(Runtime.getRuntime().availableProcessors() / calls, 1, MOST_EMULATORS));
  }

  private void serve(Supplier<Runner> start) {
    Runner runner = null;
    Integer position = null;
    try {
      for (room.acquire(); (position = waiting.poll()) != null; room.acquire()) {
        runner = runner == null ? start.get() : runner;
        runner.run(samples, position, position + 1, this::keep);
      }
      room.release();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt(); // From close().
    } catch (RuntimeException | Error failure) {
      waiting.clear(); // The samples before the failed one still finish, and are kept.
      Optional.ofNullable(position)
          .map(dumps::get)
          .ifPresent(dump -> dump.completeExceptionally(failure));
    } finally {
      Optional.ofNullable(runner).ifPresent(Runner::close);
    }
  }

  private void keep(int position, Consumer<Path> fill) {
    Scratch.Folder folder = cache.newFolder();
    try {
      fill.accept(folder.path());
    } catch (RuntimeException failure) {
      folder.close();
      throw failure;
    }
    requireNonNull(dumps.get(position)).complete(folder);
  }

  boolean has(int position) {
    return dumps.containsKey(position);
  }

  /**
   * Waits for a sample's dump, which is then the caller's to delete. If a core is free, {@code
   * meanwhile} uses the wait. A sample on which both fail gives the emulator's reason, so that the
   * error does not depend on who was first.
   */
  Scratch.Folder take(int position, Runnable meanwhile) {
    CompletableFuture<Scratch.Folder> dump = requireNonNull(dumps.get(position));
    if (!dump.isDone() && threads.size() < Runtime.getRuntime().availableProcessors()) {
      try {
        meanwhile.run();
      } catch (LayerscopeException failure) {
        Cancellation.rethrow(failure);
        await(dump);
        throw failure;
      }
    }
    Scratch.Folder folder = await(dump);
    dumps.remove(position);
    room.release();
    return folder;
  }

  @CanIgnoreReturnValue
  private static Scratch.Folder await(Future<Scratch.Folder> dump) {
    try {
      return dump.get();
    } catch (InterruptedException e) {
      throw Cancellation.exception();
    } catch (ExecutionException e) {
      Throwable failure = requireNonNull(e.getCause());
      Throwables.throwIfUnchecked(failure);
      throw new IllegalStateException(failure);
    }
  }

  @Override
  public void close() {
    waiting.clear();
    threads.forEach(Thread::interrupt);
    threads.forEach(Uninterruptibles::joinUninterruptibly);
    dumps.values().stream()
        .filter(dump -> dump.state() == Future.State.SUCCESS)
        .forEach(dump -> dump.resultNow().close());
  }
}
