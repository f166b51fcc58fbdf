package dev.layerscope.run;

import dev.layerscope.executorch.Dump;
import dev.layerscope.io.progress.Job;
import java.util.function.LongConsumer;

/** The dumps of one program's samples. */
public interface Dumps extends AutoCloseable {
  /** A sample's dump, which {@link #release} does not delete. */
  Dump keep(int sample, Job job);

  /**
   * Announces that the samples from {@code first} on will be asked for in order. Before anything
   * runs, {@code requireRoom} gets the bytes that their dumps will take.
   */
  default void expect(int first, LongConsumer requireRoom) {
    requireRoom.accept(0);
  }

  /**
   * A sample's dump, which may be deleted by {@link #release}. {@code meanwhile} may be run if the
   * dump is not ready and a core is free.
   */
  default Dump get(int sample, Job job, Runnable meanwhile) {
    return keep(sample, job);
  }

  /** Ends the use of the dump that {@link #get} gave last, and says whether it is worth keeping. */
  default void release(boolean first, boolean worstSoFar) {}

  /** Keeps the dump that was last released as the worst. */
  default void keepWorst() {}

  @Override
  default void close() {}
}
