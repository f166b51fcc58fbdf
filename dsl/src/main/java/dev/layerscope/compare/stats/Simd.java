package dev.layerscope.compare.stats;

import java.util.concurrent.atomic.AtomicLong;

/**
 * Whether the Vector API is there to be used. It is slower than a plain loop until it has been
 * compiled, so it is warmed up in the background, once there has been enough work to pay for that.
 */
final class Simd {
  private static final String MODULE = "jdk.incubator.vector";
  private static final long WORTH_IT = 1 << 23;
  private static final int WARMING_CALLS = 30_000;

  private static final AtomicLong SEEN = new AtomicLong();
  private static volatile boolean ready;

  private Simd() {}

  /** {@code values} is how many are about to be summed. */
  static boolean isReady(int values) {
    if (!ready && SEEN.get() < WORTH_IT) {
      long seen = SEEN.addAndGet(values);
      if (seen >= WORTH_IT && seen - values < WORTH_IT) {
        Thread.ofPlatform().daemon().name("layerscope-simd").start(Simd::warmUp);
      }
    }
    return ready;
  }

  private static void warmUp() {
    if (load() && VectorBlockSums.fit()) {
      var values = new double[8 * BlockSums.WIDTH];
      for (int call = 0; call < WARMING_CALLS; call++) {
        var _ = VectorBlockSums.fill(values, values, values.length, new double[values.length]);
      }
      ready = true;
    }
  }

  /**
   * Adds the module to the running Java, which the launcher permits. With {@code --add-modules},
   * every start would print a warning, and a kernel would miss its target for starting.
   */
  static boolean load() {
    if (ModuleLayer.boot().findModule(MODULE).isPresent()) {
      return true;
    }
    try {
      Class.forName("jdk.internal.module.Modules")
          .getMethod("loadModule", String.class)
          .invoke(null, MODULE);
      return true;
    } catch (ReflectiveOperationException e) {
      return false;
    }
  }
}
