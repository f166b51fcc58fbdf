package dev.layerscope.run;

import dev.layerscope.api.Device;
import dev.layerscope.api.RanOn;
import dev.layerscope.api.Side;
import dev.layerscope.api.Soc;
import dev.layerscope.compare.DeviceErrorTable;
import dev.layerscope.compare.walk.HostRun;
import dev.layerscope.device.AdbProgram;
import dev.layerscope.device.Deployment;
import dev.layerscope.device.Runner;
import dev.layerscope.executorch.Engine;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.TensorType;
import dev.layerscope.io.progress.Job;
import dev.layerscope.session.Session;
import dev.layerscope.worker.Torch;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.function.Function;

/** A device behind adb. {@code libraries} are those that the program's op packages need there. */
record CheckedDevice(
    Session session,
    Deployment deployment,
    RanOn ranOn,
    DeviceErrorTable errorTable,
    SortedMap<String, Path> libraries)
    implements CheckedPlace {
  static CheckedDevice of(
      Session session, Device device, Engine engine, Soc soc, boolean rehearsal, Job job) {
    Deployment deployment =
        job.stage("check device", () -> session.preflight(device, engine, soc).require());
    RanOn ranOn =
        switch (engine) {
          case HTP -> rehearsal ? RanOn.LPAI_REHEARSAL_DEVICE : RanOn.HTP_DEVICE;
          case LPAI -> RanOn.LPAI_DEVICE;
          case GPU -> RanOn.GPU_DEVICE;
        };
    DeviceErrorTable errorTable = session.errorTables().find(deployment);
    return new CheckedDevice(session, deployment, ranOn, errorTable, Collections.emptySortedMap());
  }

  CheckedDevice with(SortedMap<String, Path> needed) {
    return new CheckedDevice(session, deployment, ranOn, errorTable, needed);
  }

  @Override
  public String key() {
    return deployment.key();
  }

  @Override
  public Map<String, String> versions() {
    return Map.of("device", deployment.hardware().chip() + " " + deployment.hardware().system());
  }

  @Override
  public boolean mayFuseOtherwise() {
    return true;
  }

  @Override
  public CachedDumps open(Executable program, List<Sample> samples) {
    return new CachedDumps(session.cache(), key(), program, samples, () -> start(program));
  }

  @Override
  public Runner start(Executable program) {
    Function<Sample, Optional<List<TensorType>>> shortenedOutputs =
        sample ->
            program.isShortened(sample)
                ? program.network().map(network -> outputTypes(network, sample))
                : Optional.empty();
    var spec =
        new AdbProgram.Spec(
            program.binary(), program.steps(), program.dumpedBytes(), libraries, shortenedOutputs);
    return new AdbProgram(
        deployment, spec, session.cache(), session.installation().newLog("runner"));
  }

  private List<TensorType> outputTypes(Network network, Sample sample) {
    try (Torch torch = session.torch()) {
      return new HostRun(torch, network)
          .outputs(sample, Side.FLOAT).stream()
              .map(output -> new TensorType(output.dtype(), output.shape()))
              .toList();
    }
  }
}
