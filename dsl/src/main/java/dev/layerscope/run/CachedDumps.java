package dev.layerscope.run;

import dev.layerscope.cache.Cache;
import dev.layerscope.cache.Scratch;
import dev.layerscope.device.Runner;
import dev.layerscope.device.Timed;
import dev.layerscope.executorch.Dump;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.SampleSteps;
import dev.layerscope.io.Digest;
import dev.layerscope.io.progress.Job;
import dev.layerscope.samples.CodedSamples;
import dev.layerscope.tensor.Tensor;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Runs samples and puts every dump into the cache, so that a run which breaks off loses none. */
public class CachedDumps implements Dumps {
  private static final String KIND = "dump";

  final Cache cache;
  final Executable program;
  final List<Sample> samples;
  private final String programKey;
  private final Scratch.Folder codes;
  private final Supplier<Runner> start;
  private @Nullable Runner runner;

  CachedDumps(
      Cache cache,
      String placeKey,
      Executable program,
      List<Sample> samples,
      Supplier<Runner> start) {
    this.cache = cache;
    this.program = program;
    this.start = start;
    codes = cache.newFolder();
    this.samples =
        program
            .network()
            .map(network -> CodedSamples.of(samples, network, codes.path()))
            .orElse(samples);
    programKey =
        Digest.of(program.binary().sha256(), program.steps(), program.outputsOnly(), placeKey);
  }

  @Override
  public void expect(int first, LongConsumer requireRoom) {
    requireRoom.accept(missing(first).size() * program.dumpedBytes());
  }

  /** The samples after this one may run in the same batch. */
  @Override
  public Dump get(int sample, Job job, Runnable meanwhile) {
    return storedOrRun(sample, samples.size(), job);
  }

  @Override
  public Dump keep(int sample, Job job) {
    return storedOrRun(sample, sample + 1, job);
  }

  /** Every sample's dump, all of which stay in the cache. */
  public List<Dump> keepAll(Job job) {
    return IntStream.range(0, samples.size())
        .mapToObj(sample -> storedOrRun(sample, samples.size(), job))
        .toList();
  }

  /** Runs one step by itself, and returns its outputs. */
  public List<Tensor> outputs(SampleSteps.Call call) {
    try (Scratch.Folder folder = cache.newFolder()) {
      runner().run(call, folder.path());
      return Dump.read(folder.path()).all(Dump.Kind.OUTPUT).stream().map(Dump.Entry::read).toList();
    }
  }

  /** Times the first sample. */
  Timed time(Timed.Rounds rounds, Job job) {
    return job.stage("profile", () -> runner().time(samples.getFirst(), rounds, codes.path()));
  }

  private Dump storedOrRun(int sample, int end, Job job) {
    return stored(sample)
        .orElseGet(() -> job.stage("run", sample, samples.size(), () -> run(sample, end)));
  }

  private Dump run(int sample, int end) {
    runner().run(samples, sample, end, this::store);
    return stored(sample).orElseThrow();
  }

  private void store(int sample, Consumer<Path> fill) {
    try (Scratch.Folder folder = cache.newFolder()) {
      fill.accept(folder.path());
      publish(sample, folder);
    }
  }

  Runner runner() {
    if (runner == null) {
      runner = start.get();
    }
    return runner;
  }

  /** The samples from {@code first} on whose dumps are not in the cache. */
  List<Integer> missing(int first) {
    return IntStream.range(first, samples.size())
        .filter(sample -> stored(sample).isEmpty())
        .boxed()
        .toList();
  }

  Optional<Dump> stored(int sample) {
    return cache.find(KIND, key(sample)).map(entry -> Dump.read(entry.folder()));
  }

  void publish(int sample, Scratch.Folder folder) {
    cache.publish(KIND, key(sample), folder);
  }

  private String key(int sample) {
    return Digest.of(programKey, samples.get(sample).digest());
  }

  @Override
  public void close() {
    if (runner != null) {
      runner.close();
    }
    codes.close();
  }
}
