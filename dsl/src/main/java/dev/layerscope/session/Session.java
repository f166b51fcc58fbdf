package dev.layerscope.session;

import dev.layerscope.api.Device;
import dev.layerscope.api.Progress;
import dev.layerscope.api.Soc;
import dev.layerscope.cache.Cache;
import dev.layerscope.cache.Holds;
import dev.layerscope.device.Preflight;
import dev.layerscope.device.RunnerBuilds;
import dev.layerscope.executorch.Engine;
import dev.layerscope.io.Cancellation;
import dev.layerscope.io.process.Child;
import dev.layerscope.io.progress.Job;
import dev.layerscope.io.progress.Pace;
import dev.layerscope.io.progress.ProgressLines;
import dev.layerscope.pipeline.Contexts;
import dev.layerscope.pipeline.SdkCheck;
import dev.layerscope.pipeline.Toolchain;
import dev.layerscope.script.Scripts;
import dev.layerscope.worker.Installation;
import dev.layerscope.worker.Sdk;
import dev.layerscope.worker.TaskMetric;
import dev.layerscope.worker.Torch;
import dev.layerscope.worker.UsersCode;
import dev.layerscope.worker.Worker;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Supplier;

/** The tools and the cache that stages work with. */
public record Session(Installation installation, Worker worker, Cache cache) {
  private static final Map<Installation, Worker> OTHER_WORKERS = new ConcurrentHashMap<>();
  private static volatile Progress.Listener listener = new ProgressLines();

  public Session(Installation installation) {
    this(installation, installation.cache());
  }

  private Session(Installation installation, Cache cache) {
    this(installation, new Worker(installation, cache), cache);
  }

  public static void listen(Progress.Listener replacement) {
    listener = replacement;
  }

  /** Does one slow call, with progress. What it uses of the cache stays there meanwhile. */
  public static <T> T withJob(Function<Job, T> work) {
    try (var job = new Job(listener)) {
      job.begin();
      return Holds.during(() -> work.apply(job));
    } catch (RuntimeException failure) {
      throw Child.isEnding() ? Cancellation.exception() : failure;
    }
  }

  public Session uncached() {
    return new Session(installation, worker, cache.throwaway());
  }

  /** A session whose workers first run what {@code code} gives when one is needed. */
  public Session after(Supplier<Optional<UsersCode>> code) {
    return new Session(installation, worker.after(code), cache);
  }

  public Session withSdk(Sdk sdk) {
    return with(installation.withSdk(sdk));
  }

  public Session withPython(String interpreter) {
    return with(installation.withPython(interpreter));
  }

  /** A process has one ExecuTorch and one SDK, so each installation has a worker of its own. */
  private Session with(Installation other) {
    return new Session(
        other, OTHER_WORKERS.computeIfAbsent(other, _ -> new Worker(other, cache)), cache);
  }

  public Toolchain toolchain() {
    return new Toolchain(worker, installation.sdk(), cache);
  }

  public SdkCheck sdkCheck() {
    return new SdkCheck(worker, installation.sdk(), cache);
  }

  public Scripts scripts() {
    return new Scripts(worker, cache);
  }

  public Contexts contexts() {
    return new Contexts(worker, installation, cache);
  }

  public Torch torch() {
    return new Torch(worker, cache);
  }

  /** As {@link #torch()}, in a worker that may run this metric. */
  public Torch torch(Optional<TaskMetric> metric) {
    return after(() -> metric.flatMap(TaskMetric::code)).torch();
  }

  public Preflight preflight(Device device, Engine engine, Soc soc) {
    Sdk sdk = installation.sdk();
    Optional<Path> usersSdk = sdk.bundled() ? Optional.empty() : Optional.of(sdk.root());
    return new Preflight(device, engine, soc, usersSdk, runnerBuilds(), installation.variables());
  }

  public RunnerBuilds runnerBuilds() {
    return new RunnerBuilds(installation.deviceSetup());
  }

  public Pace pace(String model, double megabytes) {
    return new Pace(installation.home().resolve("pace"), model, megabytes);
  }

  public DeviceErrorStore errorTables() {
    return new DeviceErrorStore(installation.home().resolve("profiles"));
  }
}
