package dev.layerscope.worker;

import dev.layerscope.io.Admission;
import dev.layerscope.io.process.Child;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** Workers that wait for another stage, which they serve faster than a new one would. */
final class IdleWorkers {
  /** How many are kept, beside one for each running call. */
  private static final int SPARE = 2;

  private static final long BLOATED_BYTES = 1_800_000_000;

  private record Idle(Child process, List<UsersCode> code, long thread) {}

  private final List<Idle> latestFirst = new ArrayList<>();

  /**
   * One that has run {@code code} and no other. The one that this thread used last comes first,
   * since it may still have the model that the thread quantized.
   */
  synchronized Optional<Child> take(List<UsersCode> code) {
    endIf(idle -> !idle.process().isAlive());
    Optional<Idle> found =
        latestFirst.stream()
            .filter(idle -> idle.code().equals(code))
            .min(Comparator.comparing(idle -> idle.thread() != Thread.currentThread().threadId()));
    found.ifPresent(latestFirst::remove);
    return found.map(Idle::process);
  }

  synchronized void add(Child process, List<UsersCode> code) {
    latestFirst.addFirst(new Idle(process, code, Thread.currentThread().threadId()));
    while (latestFirst.size() > SPARE + Admission.OF_THIS_MACHINE.running()) {
      latestFirst.removeLast().process().close();
    }
  }

  /** A bloated heap is fragmented, so the memory of later tensors would never be returned. */
  synchronized void endBloated() {
    endIf(idle -> idle.process().peakBytes() > BLOATED_BYTES);
  }

  synchronized void endAll() {
    endIf(_ -> true);
  }

  private void endIf(Predicate<Idle> test) {
    for (Idle idle : latestFirst.stream().filter(test).toList()) {
      latestFirst.remove(idle);
      idle.process().close();
    }
  }
}
