package dev.layerscope.task;

import dev.layerscope.cache.Scratch;
import dev.layerscope.compare.Settings;
import dev.layerscope.device.Runner;
import dev.layerscope.executorch.Binary;
import dev.layerscope.executorch.Dump;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Sample;
import dev.layerscope.pipeline.Lowered;
import dev.layerscope.run.Executable;
import dev.layerscope.samples.CodedSamples;
import dev.layerscope.session.Session;
import dev.layerscope.whatif.WhatIfRunner;
import dev.layerscope.worker.Torch;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiConsumer;

/** A program in an emulator or on a device, with its graph on the host. */
public final class LoadedProgram implements AutoCloseable {
  private final Session session;
  private final TaskProgram program;
  private final Network network;
  private final Torch torch;
  private final Map<Boolean, Runner> runners = new HashMap<>();
  private final Map<Settings, WhatIfRunner> hosts = new HashMap<>();

  LoadedProgram(Session session, TaskProgram program) {
    this.session = session;
    this.program = program;
    network = program.network();
    torch = session.torch();
  }

  boolean isOf(TaskProgram other) {
    return program.key().equals(other.key());
  }

  public Network network() {
    return network;
  }

  public Torch torch() {
    return torch;
  }

  /** It keeps the weights of F and of Q from one task to the next. */
  public WhatIfRunner host(Settings settings) {
    return hosts.computeIfAbsent(settings, _ -> new WhatIfRunner(torch, network, settings));
  }

  /**
   * Runs the samples in order. {@code each} gets a sample's position and its dump, which is then
   * deleted.
   */
  public void run(Chunk chunk, boolean outputsOnly, BiConsumer<Integer, Dump> each) {
    Runner runner = runners.computeIfAbsent(outputsOnly, this::start);
    var next = new AtomicInteger(chunk.first());
    Runner.Sink sink =
        (index, fill) -> {
          try (Scratch.Folder folder = session.cache().newFolder()) {
            fill.accept(folder.path());
            each.accept(index, Dump.read(folder.path()));
            next.incrementAndGet();
          }
        };
    try (Scratch.Folder codes = session.cache().newFolder()) {
      List<Sample> samples = CodedSamples.of(chunk.atTheirPositions(), network, codes.path());
      while (next.get() < chunk.end()) {
        runner.run(samples, next.get(), chunk.end(), sink);
      }
    }
  }

  private Runner start(boolean outputsOnly) {
    Binary binary = program.description().binary();
    Executable executable =
        outputsOnly
            ? Executable.plain(binary, network)
            : Executable.of(new Lowered(network, binary));
    return program.place(session).start(executable);
  }

  @Override
  public void close() {
    runners.values().forEach(Runner::close);
    torch.close();
  }
}
