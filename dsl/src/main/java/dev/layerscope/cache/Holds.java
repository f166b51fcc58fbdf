package dev.layerscope.cache;

import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;

/**
 * The cache entries and temporary folders that a piece of work has used. They stay while it runs,
 * and then for as long as one of its owners is reachable. So results need no {@code close()}.
 */
public final class Holds {
  private static final ScopedValue<Holds> CURRENT = ScopedValue.newInstance();
  private static final Cleaner CLEANER = Cleaner.create();
  private static final Set<Ownership> OWNERSHIPS = ConcurrentHashMap.newKeySet();

  private final Map<Object, Runnable> releases = new HashMap<>();
  private final AtomicInteger holders = new AtomicInteger(1);

  private record Ownership(WeakReference<Object> owner, Holds holds) {
    synchronized void end() {
      if (OWNERSHIPS.contains(this)) {
        holds.release();
        OWNERSHIPS.remove(this);
      }
    }
  }

  private Holds() {}

  /**
   * Does {@code work} with holds of its own, which any work around it shares. All that {@code work}
   * refers to stays reachable until it ends.
   */
  public static <T> T during(Supplier<T> work) {
    var own = new Holds();
    try {
      own.share();
      return ScopedValue.where(CURRENT, own).call(work::get);
    } finally {
      own.release();
      Reference.reachabilityFence(work);
    }
  }

  /** Keeps all that the current work holds, for as long as {@code owner} is reachable. */
  public static void keepFor(Object owner) {
    if (CURRENT.isBound()) {
      CURRENT.get().addOwner(owner);
    }
  }

  /**
   * Holds that do nothing but run {@code release}, once neither {@code owner} nor work has them.
   */
  static Holds ownedBy(Object owner, Runnable release) {
    var holds = new Holds();
    holds.releases.put(release, release);
    holds.addOwner(owner);
    holds.release();
    return holds;
  }

  private void addOwner(Object owner) {
    holders.incrementAndGet();
    var ownership = new Ownership(new WeakReference<>(owner), this);
    OWNERSHIPS.add(ownership);
    CLEANER.register(owner, ownership::end);
  }

  /** Has the current work, if there is any, keep these holds too. */
  void share() {
    if (CURRENT.isBound()) {
      take(this, holders::incrementAndGet, this::release);
    }
  }

  /**
   * Has the current work hold what {@code key} stands for, unless it does already. Outside any
   * work, it is held until the process ends.
   */
  static void take(Object key, Runnable acquire, Runnable release) {
    if (!CURRENT.isBound()) {
      acquire.run();
    } else if (!CURRENT.get().releases.containsKey(key)) {
      acquire.run();
      CURRENT.get().releases.put(key, release);
    }
  }

  private void release() {
    if (holders.decrementAndGet() == 0) {
      releases.values().forEach(Runnable::run);
    }
  }

  /**
   * Releases now what unreachable owners held. Their files are far larger than they are, so Java
   * would see no reason to collect them.
   */
  static void releaseUnreachable() {
    if (!OWNERSHIPS.isEmpty()) {
      System.gc();
      OWNERSHIPS.stream().filter(one -> one.owner().refersTo(null)).forEach(Ownership::end);
    }
  }
}
