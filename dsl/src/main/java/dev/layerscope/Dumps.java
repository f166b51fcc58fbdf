package dev.layerscope;

import dev.layerscope.cache.Cache;
import dev.layerscope.cache.Scratch;
import dev.layerscope.device.Runner;
import dev.layerscope.device.Timed;
import dev.layerscope.executorch.Dump;
import dev.layerscope.graph.Sample;
import dev.layerscope.io.Digest;
import dev.layerscope.io.Job;
import dev.layerscope.io.Numbers;
import dev.layerscope.toolchain.CodedSamples;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The dumps of a program's samples. Of the emulator's, the first and the worst go to the cache, and
 * the others are deleted as soon as they are measured, so a run of any length needs the disk of a
 * few. A device's all go to the cache, so that a run which breaks off loses none.
 */
final class Dumps implements AutoCloseable {
  private static final String KIND = "dump";

  private record Draft(String key, Scratch.Folder folder) {}

  private final Cache cache;
  private final Venue venue;
  private final Executable program;
  private final List<Sample> samples;
  private final String programKey;
  private final Scratch.Folder codes;
  private @Nullable Runner runner;
  private @Nullable RunAhead ahead;
  private @Nullable Draft current;
  private @Nullable Draft worst;

  Dumps(Cache cache, Venue venue, Executable program, List<Sample> samples) {
    this.cache = cache;
    this.venue = venue;
    this.program = program;
    codes = cache.newFolder();
    this.samples =
        program
            .network()
            .map(network -> CodedSamples.of(samples, network, codes.path()))
            .orElse(samples);
    programKey = Digest.of(program.binary().sha256(), program.steps(), venue.key());
  }

  /**
   * Says that the samples from {@code first} on will be got in order. It checks that the disk has
   * room for them and for {@code more} bytes, and starts the emulators.
   */
  void expect(int first, long more) {
    List<Integer> missing =
        venue instanceof Venue.Given
            ? List.of()
            : IntStream.range(first, samples.size())
                .filter(sample -> stored(sample).isEmpty())
                .boxed()
                .toList();
    int emulators = missing.isEmpty() ? 0 : RunAhead.emulators(program, missing.size());
    // Those that run or wait, and the current, the first and the worst.
    long kept =
        venue instanceof Venue.OnDevice ? missing.size() : Math.min(missing.size(), emulators + 4);
    cache.requireRoom(
        more + (kept == 0 ? 0 : kept * program.dumpedBytes()),
        "compare " + Numbers.count(samples.size() - first, "sample"));
    if (venue instanceof Venue.Emulated emulated && !missing.isEmpty()) {
      ahead = new RunAhead(cache, emulated, program, samples, missing, emulators);
    }
  }

  /**
   * A sample's dump, which is good until {@link #settle}. A device runs those after it too. {@code
   * meanwhile} runs if an emulator is still at work on it, and a core is free.
   */
  Dump get(int sample, Job job, Runnable meanwhile) {
    RunAhead running = ahead;
    if (running == null || !running.has(sample)) {
      return fetch(sample, samples.size(), job);
    }
    current =
        new Draft(
            key(sample),
            job.stage("run", sample, samples.size(), () -> running.take(sample, meanwhile)));
    return Dump.read(current.folder().path());
  }

  /** A sample's dump, which stays. */
  Dump keep(int sample, Job job) {
    return kept(sample, fetch(sample, sample + 1, job));
  }

  /** Every sample's dump. They all stay. */
  List<Dump> keepAll(Job job) {
    return IntStream.range(0, samples.size())
        .mapToObj(sample -> kept(sample, get(sample, job, () -> {})))
        .toList();
  }

  private Dump kept(int sample, Dump dump) {
    if (current == null) {
      return dump;
    }
    settle(true, false);
    return stored(sample).orElseThrow();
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

  private Dump fetch(int sample, int end, Job job) {
    if (venue instanceof Venue.Given given) {
      return given.dumps().get(sample);
    }

    return stored(sample)
        .orElseGet(() -> job.stage("run", sample, samples.size(), () -> run(sample, end)));
  }

  /** Times the first sample. */
  Timed time(Timed.Rounds rounds, Job job) {
    return job.stage("profile", () -> runner().time(samples.getFirst(), rounds));
  }

  private Runner runner() {
    if (runner == null) {
      runner = ((Venue.Live) venue).start(program);
    }
    return runner;
  }

  private Dump run(int sample, int end) {
    runner()
        .run(
            samples,
            sample,
            end,
            (index, fill) -> {
              Scratch.Folder folder = cache.newFolder();
              current = new Draft(key(index), folder);
              fill.accept(folder.path());
              if (venue instanceof Venue.OnDevice) {
                settle(true, false);
              }
            });
    return current == null ? stored(sample).orElseThrow() : Dump.read(current.folder().path());
  }

  private Optional<Dump> stored(int sample) {
    return cache.find(KIND, key(sample)).map(entry -> Dump.read(entry.folder()));
  }

  private String key(int sample) {
    return Digest.of(programKey, samples.get(sample).digest());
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
    if (ahead != null) {
      ahead.close();
    }
    discard(current);
    discard(worst);
    codes.close();
  }
}
