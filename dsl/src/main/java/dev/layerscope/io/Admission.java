package dev.layerscope.io;

import com.google.common.collect.Sets;
import com.sun.management.OperatingSystemMXBean;
import java.lang.management.ManagementFactory;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Optional;
import java.util.SequencedSet;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;
import java.util.function.Predicate;

/**
 * Lets slow calls run side by side as far as the cores and the memory go. The others wait, in the
 * order of their arrival. A call alone is always admitted, and a call within another is part of it.
 */
public final class Admission {
  /** The admission of this process's calls. */
  public static final Admission OF_THIS_MACHINE =
      new Admission(Runtime.getRuntime().availableProcessors(), Admission::memoryOfMachine);

  private final int cores;
  private final LongSupplier memory;
  private final Map<Thread, Call> running = new HashMap<>();
  private final SequencedSet<Thread> waiting = new LinkedHashSet<>();

  private static final class Call {
    int depth;
    int count = 1;
    long bytes;
    boolean interrupted;
  }

  /** {@code memory} is in bytes, and is only asked for when two calls meet. */
  public Admission(int cores, LongSupplier memory) {
    this.cores = cores;
    this.memory = memory;
  }

  /** All of it, or the limit of the container. */
  public static long memoryOfMachine() {
    return ((OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean())
        .getTotalMemorySize();
  }

  /** How many calls have been admitted, and have not ended. */
  public synchronized int running() {
    return running.values().stream().mapToInt(call -> call.count).sum();
  }

  /**
   * Has this thread's call count as several in {@link #running}, while it does as many tasks at
   * once.
   */
  public synchronized void countAs(int calls) {
    Optional.ofNullable(running.get(Thread.currentThread())).ifPresent(call -> call.count = calls);
  }

  /** The threads whose calls run or wait. */
  public synchronized Set<Thread> threads() {
    return Sets.union(running.keySet(), waiting).immutableCopy();
  }

  /** Interrupts the calls of these threads, but none twice, since it may be saving its work. */
  public synchronized void interrupt(Predicate<Thread> which) {
    for (Thread thread : threads()) {
      Call call = running.getOrDefault(thread, new Call());
      if (which.test(thread) && !call.interrupted) {
        call.interrupted = true;
        thread.interrupt();
      }
    }
  }

  /** Starts a call on this thread, once it has a core. {@code onWait} runs if that takes time. */
  public void enter(Runnable onWait) {
    Thread thread = Thread.currentThread();
    synchronized (this) {
      waiting.add(thread);
    }
    try {
      await(
          () ->
              running.containsKey(thread)
                  || (running.size() < cores && waiting.getFirst().equals(thread)),
          onWait,
          () -> running.computeIfAbsent(thread, _ -> new Call()).depth++);
    } finally {
      synchronized (this) {
        waiting.remove(thread);
        notifyAll();
      }
    }
  }

  /**
   * Waits until this thread's call can have {@code bytes} in all. Meanwhile it gives up what it
   * had, so that two calls never wait for each other.
   */
  public void reserve(long bytes, Runnable onWait) {
    Call call;
    synchronized (this) {
      call = running.get(Thread.currentThread());
      if (call == null || bytes <= call.bytes) {
        return;
      }
      call.bytes = 0;
      notifyAll();
    }
    await(
        () -> reserved() == 0 || reserved() + bytes <= memory.getAsLong(),
        onWait,
        () -> call.bytes = bytes);
  }

  private long reserved() {
    return running.values().stream().mapToLong(call -> call.bytes).sum();
  }

  /** Runs {@code take} as soon as there is room. {@code onWait} runs outside the lock. */
  private void await(BooleanSupplier hasRoom, Runnable onWait, Runnable take) {
    synchronized (this) {
      if (hasRoom.getAsBoolean()) {
        take.run();
        return;
      }
    }
    onWait.run();
    synchronized (this) {
      try {
        while (!hasRoom.getAsBoolean()) {
          wait();
        }
      } catch (InterruptedException e) {
        throw Cancellation.exception();
      }
      take.run();
    }
  }

  /** Ends the call that {@link #enter} started on this thread. */
  public synchronized void leave() {
    running.computeIfPresent(Thread.currentThread(), (_, call) -> --call.depth > 0 ? call : null);
    notifyAll();
  }
}
