package dev.layerscope.run;

import dev.layerscope.cache.Scratch;
import dev.layerscope.executorch.Dump;
import dev.layerscope.graph.Sample;
import dev.layerscope.io.progress.Job;
import java.util.List;
import java.util.Optional;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Caches only the first and the worst of the dumps that {@link #get} gives. The others are deleted
 * once they are measured, so a run of any length needs the disk space of a few.
 */
final class EmulatorDumps extends CachedDumps {
  /** A dump that is not in the cache. */
  private record Draft(int sample, Scratch.Folder folder) {}

  private final CheckedEmulator emulator;
  private @Nullable EmulatorPool pool;
  private @Nullable Draft current;
  private @Nullable Draft worst;

  EmulatorDumps(CheckedEmulator emulator, Executable program, List<Sample> samples) {
    super(
        emulator.session().cache(),
        emulator.key(),
        program,
        samples,
        () -> emulator.start(program));
    this.emulator = emulator;
  }

  @Override
  public void expect(int first, LongConsumer requireRoom) {
    List<Integer> missing = missing(first);
    int emulators = missing.isEmpty() ? 0 : EmulatorPool.emulators(program, missing.size());
    // The dumps that are being made or wait, and the current, the first and the worst.
    requireRoom.accept(Math.min(missing.size(), emulators + 4) * program.dumpedBytes());
    pool =
        missing.isEmpty()
            ? null
            : new EmulatorPool(cache, emulator, program, samples, missing, emulators);
  }

  @Override
  public Dump get(int sample, Job job, Runnable meanwhile) {
    Optional<Dump> stored = pool != null && pool.has(sample) ? Optional.empty() : stored(sample);
    return stored.orElseGet(
        () -> job.stage("run", sample, samples.size(), () -> runUncached(sample, meanwhile)));
  }

  private Dump runUncached(int sample, Runnable meanwhile) {
    if (pool != null && pool.has(sample)) {
      current = new Draft(sample, pool.take(sample, meanwhile));
    } else {
      Scratch.Folder folder = cache.newFolder();
      current = new Draft(sample, folder);
      runner().run(samples, sample, sample + 1, (_, fill) -> fill.accept(folder.path()));
    }
    return Dump.read(current.folder().path());
  }

  @Override
  public void release(boolean first, boolean worstSoFar) {
    if (first) {
      publish(current);
    }
    if (worstSoFar && !first) {
      discard(worst);
      worst = current;
    } else {
      discard(current);
    }
    current = null;
  }

  @Override
  public void keepWorst() {
    publish(worst);
  }

  private void publish(@Nullable Draft draft) {
    if (draft != null) {
      publish(draft.sample(), draft.folder());
    }
  }

  private static void discard(@Nullable Draft draft) {
    if (draft != null) {
      draft.folder().close();
    }
  }

  @Override
  public void close() {
    if (pool != null) {
      pool.close();
    }
    discard(current);
    discard(worst);
    super.close();
  }
}
