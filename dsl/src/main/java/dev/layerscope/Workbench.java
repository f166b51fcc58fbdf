package dev.layerscope;

import dev.layerscope.api.Device;
import dev.layerscope.api.Progress;
import dev.layerscope.api.Soc;
import dev.layerscope.cache.Cache;
import dev.layerscope.device.Preflight;
import dev.layerscope.executorch.Engine;
import dev.layerscope.io.Job;
import dev.layerscope.io.Pace;
import dev.layerscope.toolchain.Contexts;
import dev.layerscope.toolchain.Installation;
import dev.layerscope.toolchain.Scripts;
import dev.layerscope.toolchain.Sdk;
import dev.layerscope.toolchain.Toolchain;
import dev.layerscope.toolchain.Torch;
import dev.layerscope.toolchain.Worker;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;

/** The tools and the cache that stages work with. */
record Workbench(Installation installation, Worker worker, Cache cache) {
  private static final Map<Installation, Worker> OTHER_WORKERS = new ConcurrentHashMap<>();
  private static volatile Progress.Listener listener = new ProgressLines();

  Workbench(Installation installation) {
    this(installation, installation.cache());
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
        new Installation(
            installation.home(),
            installation.python(),
            sdk,
            installation.bridge(),
            installation.variables());
    return new Workbench(
        other, OTHER_WORKERS.computeIfAbsent(other, _ -> new Worker(other, cache)), cache);
  }

  Toolchain toolchain() {
    return new Toolchain(worker, installation.sdk(), cache);
  }

  Scripts scripts() {
    return new Scripts(worker, cache);
  }

  Contexts contexts() {
    return new Contexts(worker, installation, cache);
  }

  Torch torch() {
    return new Torch(worker, cache);
  }

  Preflight preflight(Device device, Engine engine, Soc soc) {
    Sdk sdk = installation.sdk();
    return new Preflight(
        device,
        engine,
        soc,
        Optional.of(sdk.root()).filter(_ -> !sdk.bundled()),
        installation.variables());
  }

  Pace pace(String model, double megabytes) {
    return new Pace(installation.home().resolve("pace"), model, megabytes);
  }

  Profiles profiles() {
    return new Profiles(installation.home().resolve("profiles"));
  }
}
