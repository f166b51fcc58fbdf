package dev.layerscope.run;

import dev.layerscope.api.Backend;
import dev.layerscope.api.Device;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Place;
import dev.layerscope.api.Soc;
import dev.layerscope.api.Target;
import dev.layerscope.device.Runner;
import dev.layerscope.executorch.Engine;
import dev.layerscope.executorch.Environment;
import dev.layerscope.graph.Sample;
import dev.layerscope.io.progress.Job;
import dev.layerscope.options.LoweringKind;
import dev.layerscope.pipeline.LoweringOptions;
import dev.layerscope.session.Session;
import dev.layerscope.worker.Sdk;
import java.util.List;
import java.util.stream.Stream;

/** An emulator or a device that has been found able to run programs for one engine and chip. */
public interface CheckedPlace extends DumpSource {
  @Override
  CachedDumps open(Executable program, List<Sample> samples);

  /** Loads a program. */
  Runner start(Executable program);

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

  /** Fails, before any slow work, if the place cannot run the target's programs. */
  static CheckedPlace of(Session session, Place place, Target target, Job job) {
    var options = new LoweringOptions(target);
    Stream.of(
            LoweringKind.ONLINE_PREPARE,
            LoweringKind.SHARED_BUFFERS,
            LoweringKind.SHARED_WEIGHTS,
            LoweringKind.PERFORMANCE)
        .filter(kind -> target.backend() != Backend.GPU && options.has(kind))
        .forEach(kind -> requireDevice(place, kind));
    return place instanceof Device device
        ? CheckedDevice.of(session, device, engine(target), target.soc(), target.isRehearsal(), job)
            .with(options.deviceLibraries())
        : CheckedEmulator.of(session, engine(target), target.soc(), target.isRehearsal());
  }

  /** As {@link #of(Session, Place, Target, Job)}, for a program whose target is not known. */
  static CheckedPlace of(Session session, Place place, Engine engine, Soc soc, Job job) {
    return place instanceof Device device
        ? CheckedDevice.of(session, device, engine, soc, false, job)
        : CheckedEmulator.of(session, engine, soc, false);
  }

  /** Refuses the emulator, which crashes on online prepare and ignores the other device options. */
  static void requireDevice(Place place, LoweringKind option) {
    if (!(place instanceof Device)) {
      throw new LayerscopeException(
          "The emulator cannot run a program with %s(). Run it on a device(), or leave the option out."
              .formatted(option.method()));
    }
  }
}
