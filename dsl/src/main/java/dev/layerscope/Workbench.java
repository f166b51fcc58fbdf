package dev.layerscope;

import dev.layerscope.api.Progress;
import dev.layerscope.api.Target;
import dev.layerscope.cache.Cache;
import dev.layerscope.device.Emulator;
import dev.layerscope.device.Runner;
import dev.layerscope.io.Job;
import dev.layerscope.toolchain.Installation;
import dev.layerscope.toolchain.Lowered;
import dev.layerscope.toolchain.Scripts;
import dev.layerscope.toolchain.Sdk;
import dev.layerscope.toolchain.Toolchain;
import dev.layerscope.toolchain.Torch;
import dev.layerscope.toolchain.Worker;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;

/** The tools and the cache that stages work with. */
record Workbench(Installation installation, Worker worker, Cache cache) {
  private static final Map<Installation, Worker> OTHER_WORKERS = new ConcurrentHashMap<>();
  private static volatile Progress.Listener listener = new ProgressLines();

  Workbench(Installation installation) {
    this(installation, new Cache(installation.home().resolve("cache")));
  }

  private Workbench(Installation installation, Cache cache) {
    this(installation, new Worker(installation, cache), cache);
  }

  static void listen(Progress.Listener replacement) {
    listener = replacement;
  }

  /** Does one slow call, with progress. */
  static <T> T withJob(Function<Job, T> work) {
    try (var job = new Job(listener)) {
      return work.apply(job);
    }
  }

  Workbench uncached() {
    return new Workbench(installation, worker, cache.throwaway());
  }

  /** A process loads one SDK, so each has a worker of its own. */
  Workbench withSdk(Sdk sdk) {
    var other =
        new Installation(installation.home(), installation.python(), sdk, installation.bridge());
    return new Workbench(
        other, OTHER_WORKERS.computeIfAbsent(other, _ -> new Worker(other, cache)), cache);
  }

  Toolchain toolchain() {
    return new Toolchain(worker, installation.sdk(), cache);
  }

  Scripts scripts() {
    return new Scripts(worker, cache);
  }

  Torch torch() {
    return new Torch(worker, cache);
  }

  Runner emulator(Lowered lowered, Target target) {
    var program =
        new Emulator.ProgramFile(
            lowered.entry().file(Lowered.PROGRAM),
            lowered.entry().checksum(Lowered.PROGRAM),
            target.soc(),
            lowered.network().graph().method());
    return new Emulator(
        installation.bridge(),
        installation.sdk().variables(),
        installation.newLog("bridge"),
        program);
  }
}
