package dev.layerscope;

import com.google.common.collect.ImmutableMap;
import dev.layerscope.api.Backend;
import dev.layerscope.api.Device;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Place;
import dev.layerscope.api.RanOn;
import dev.layerscope.api.Side;
import dev.layerscope.api.Soc;
import dev.layerscope.api.Target;
import dev.layerscope.cache.Checksums;
import dev.layerscope.compare.HostRun;
import dev.layerscope.compare.Profile;
import dev.layerscope.device.AdbProgram;
import dev.layerscope.device.Deployment;
import dev.layerscope.device.Emulator;
import dev.layerscope.device.Runner;
import dev.layerscope.executorch.Dump;
import dev.layerscope.executorch.Engine;
import dev.layerscope.executorch.Environment;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.TensorType;
import dev.layerscope.io.Digest;
import dev.layerscope.io.Io;
import dev.layerscope.io.Job;
import dev.layerscope.toolchain.Demands;
import dev.layerscope.toolchain.Installation;
import dev.layerscope.toolchain.Sdk;
import dev.layerscope.toolchain.Torch;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.stream.Stream;

/** A place that has been checked for a target, and so where D comes from. */
sealed interface Venue {

  RanOn ranOn();

  /** The digest of what decides the dumps here, beside the program and the sample. */
  default String key() {
    return "";
  }

  default Profile profile() {
    return Profile.NONE;
  }

  /** Why an alarm at a layer is only suspected here, or an empty string. */
  default String doubt(LayerInfo layer) {
    String unknown = "the limits are those of HTP's emulator";
    return switch (ranOn()) {
      case HOST, HTP_EMULATOR, LPAI_REHEARSAL -> "";
      case LPAI_SIMULATOR, ELSEWHERE -> unknown;
      case HTP_DEVICE, LPAI_DEVICE, LPAI_REHEARSAL_DEVICE, GPU_DEVICE ->
          profile().has(layer)
              ? ""
              : unknown
                  + (profile().equals(Profile.NONE)
                      ? " until `layerscope doctor --device` has measured this device"
                      : ", and the device's profile lacks this operator");
    };
  }

  static Engine engine(Target target) {
    return target.backend() == Backend.GPU
        ? Engine.GPU
        : Sdk.needsLpai(target) ? Engine.LPAI : Engine.HTP;
  }

  /** What a program for {@code place} must be compiled for. */
  static Environment environment(Place place) {
    return !(place instanceof Device device)
        ? Environment.X86
        : device.options().direct().isPresent() ? Environment.ADSP : Environment.ARM;
  }

  static Live of(Workbench workbench, Place place, Target target, Job job) {
    if (target.backend() != Backend.GPU) {
      Stream.of("onlinePrepare", "sharedBuffers", "performance")
          .filter(kind -> Demands.has(target, kind))
          .forEach(kind -> requireDevice(place, kind + "()"));
    }
    Live venue = of(workbench, place, engine(target), target.soc(), target.isRehearsal(), job);
    return venue instanceof OnDevice device
        ? new OnDevice(
            workbench,
            device.deployment(),
            device.ranOn(),
            device.profile(),
            Demands.deviceLibraries(target))
        : venue;
  }

  /** The emulator crashes on online prepare, and silently does without shared buffers and modes. */
  static void requireDevice(Place place, String option) {
    if (!(place instanceof Device)) {
      throw new LayerscopeException(
          "The emulator cannot run a program with "
              + option
              + ". Run it on a device(), or leave the option out.");
    }
  }

  /** Fails, before any slow work, if a device is not ready. */
  static Live of(
      Workbench workbench, Place place, Engine engine, Soc soc, boolean rehearsal, Job job) {
    if (!(place instanceof Device device)) {
      if (engine == Engine.GPU) {
        throw new LayerscopeException(
            "The program is for the GPU, which has no emulator. Run it on a device().");
      }
      return new Emulated(
          workbench,
          soc,
          engine == Engine.LPAI
              ? RanOn.LPAI_SIMULATOR
              : rehearsal ? RanOn.LPAI_REHEARSAL : RanOn.HTP_EMULATOR);
    }
    Deployment deployment =
        job.stage("check device", () -> workbench.preflight(device, engine, soc).require());
    RanOn ranOn =
        switch (engine) {
          case HTP -> rehearsal ? RanOn.LPAI_REHEARSAL_DEVICE : RanOn.HTP_DEVICE;
          case LPAI -> RanOn.LPAI_DEVICE;
          case GPU -> RanOn.GPU_DEVICE;
        };
    return new OnDevice(
        workbench,
        deployment,
        ranOn,
        workbench.profiles().find(deployment),
        Collections.emptySortedMap());
  }

  /** No D. */
  record Host() implements Venue {
    @Override
    public RanOn ranOn() {
      return RanOn.HOST;
    }
  }

  /** Dumps that exist already, one for each sample. */
  record Given(List<Dump> dumps, RanOn ranOn, Profile profile) implements Venue {}

  /** A place that runs programs. */
  sealed interface Live extends Venue {
    Runner start(Executable program);
  }

  /** The emulator or the simulator, through the bridge. */
  record Emulated(Workbench workbench, Soc soc, RanOn ranOn) implements Live {
    @Override
    public String key() {
      Installation tools = workbench.installation();
      return Digest.of(
          Io.get("read the bridge", () -> Checksums.of(tools.bridge())),
          tools.sdk().root().toString(),
          workbench.toolchain().versions());
    }

    @Override
    public Runner start(Executable program) {
      return start(program, Map.of());
    }

    /** One of several side by side. Those with consecutive slots keep to different cores. */
    Runner start(Executable program, int slot) {
      return start(program, Map.of("LAYERSCOPE_BRIDGE_SLOT", Integer.toString(slot)));
    }

    private Runner start(Executable program, Map<String, String> more) {
      Installation tools = workbench.installation();
      return new Emulator(
          tools.bridge(),
          ImmutableMap.<String, String>builder()
              .putAll(tools.sdk().variables())
              .putAll(more)
              .buildOrThrow(),
          tools.newLog("bridge"),
          program.binary(),
          soc,
          program.steps(),
          program::isShortened);
    }
  }

  /** A device, through adb, with the libraries that a program's op packages need. */
  record OnDevice(
      Workbench workbench,
      Deployment deployment,
      RanOn ranOn,
      Profile profile,
      SortedMap<String, Path> libraries)
      implements Live {
    @Override
    public String key() {
      return deployment.key();
    }

    @Override
    public Runner start(Executable program) {
      var cargo =
          new AdbProgram.Cargo(
              program.binary(),
              program.steps(),
              program.dumpedBytes(),
              libraries,
              sample ->
                  program
                      .network()
                      .filter(_ -> program.isShortened(sample))
                      .map(network -> outputTypes(network, sample)));
      return new AdbProgram(
          deployment, cargo, workbench.cache(), workbench.installation().newLog("runner"));
    }

    private List<TensorType> outputTypes(Network network, Sample sample) {
      try (Torch torch = workbench.torch()) {
        return new HostRun(torch, network)
            .outputs(sample, Side.FLOAT).stream()
                .map(output -> new TensorType(output.dtype(), output.shape()))
                .toList();
      }
    }
  }
}
