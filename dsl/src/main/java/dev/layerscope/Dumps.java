package dev.layerscope;

import dev.layerscope.cache.Cache;
import dev.layerscope.cache.Scratch;
import dev.layerscope.compare.MatchedDump;
import dev.layerscope.device.Dump;
import dev.layerscope.device.Runner;
import dev.layerscope.io.Digest;
import dev.layerscope.io.Job;
import dev.layerscope.toolchain.Lowered;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * The dumps of a trial's samples. Those of the first and the worst go to the cache; the others are
 * deleted as soon as they are measured, so a run of any length needs the disk of three.
 */
final class Dumps implements AutoCloseable {
  private static final String KIND = "dump";

  private record Draft(String key, Scratch.Folder folder) {}

  private final Trial trial;
  private final Lowered lowered;
  private final Cache cache;
  private final String programKey;
  private @Nullable Runner runner;
  private @Nullable Draft current;
  private @Nullable Draft worst;

  Dumps(Trial trial, Lowered lowered) {
    this.trial = trial;
    this.lowered = lowered;
    cache = trial.workbench().cache();
    programKey = trial.programKey();
  }

  /** A sample's dump, which is good until {@link #settle}. */
  MatchedDump get(int sample, Job job) {
    return match(
        cache
            .find(KIND, key(sample))
            .map(Cache.Entry::folder)
            .orElseGet(
                () -> {
                  Scratch.Folder folder = cache.newFolder();
                  current = new Draft(key(sample), folder);
                  run(sample, folder.path(), job);
                  return folder.path();
                }));
  }

  /** A sample's dump, in the cache. */
  MatchedDump keep(int sample, Job job) {
    return match(cache.get(KIND, key(sample), folder -> run(sample, folder, job)).folder());
  }

  /** Decides what becomes of the dump that {@link #get} gave last. */
  void settle(boolean first, boolean worstSoFar) {
    if (first) {
      publish(current);
      discard(current);
    } else if (worstSoFar) {
      discard(worst);
      worst = current;
    } else {
      discard(current);
    }
    current = null;
  }

  void keepWorst() {
    publish(worst);
  }

  private void run(int sample, Path folder, Job job) {
    job.stage(
        "run",
        sample,
        trial.samples().size(),
        () -> {
          if (runner == null) {
            runner = trial.workbench().emulator(lowered, trial.plan().target());
          }
          runner.run(sample, trial.samples().get(sample), folder);
          return folder;
        });
  }

  private MatchedDump match(Path folder) {
    return new MatchedDump(lowered.network(), Dump.read(folder));
  }

  private String key(int sample) {
    return Digest.of(programKey, trial.samples().get(sample).digest());
  }

  private void publish(@Nullable Draft draft) {
    if (draft != null) {
      cache.publish(KIND, draft.key(), draft.folder());
    }
  }

  private static void discard(@Nullable Draft draft) {
    if (draft != null) {
      draft.folder().close();
    }
  }

  @Override
  public void close() {
    if (runner != null) {
      runner.close();
    }
    discard(current);
    discard(worst);
  }
}
