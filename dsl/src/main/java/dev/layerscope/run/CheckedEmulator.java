package dev.layerscope.run;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.RanOn;
import dev.layerscope.api.Soc;
import dev.layerscope.cache.Checksums;
import dev.layerscope.device.Emulator;
import dev.layerscope.device.Runner;
import dev.layerscope.executorch.Engine;
import dev.layerscope.graph.Sample;
import dev.layerscope.io.Digest;
import dev.layerscope.io.Io;
import dev.layerscope.session.Session;
import dev.layerscope.worker.Installation;
import java.util.List;

/** HTP's emulator or LPAI's simulator, reached through the bridge. */
public record CheckedEmulator(Session session, Soc soc, RanOn ranOn) implements CheckedPlace {
  static CheckedEmulator of(Session session, Engine engine, Soc soc, boolean rehearsal) {
    RanOn ranOn =
        switch (engine) {
          case HTP -> rehearsal ? RanOn.LPAI_REHEARSAL : RanOn.HTP_EMULATOR;
          case LPAI -> RanOn.LPAI_SIMULATOR;
          case GPU ->
              throw new LayerscopeException(
                  "The program is for the GPU, which has no emulator. Run it on a device().");
        };
    session.sdkCheck().requireChip(soc);
    if (engine == Engine.HTP) {
      session.sdkCheck().requireHtp();
    }
    return new CheckedEmulator(session, soc, ranOn);
  }

  @Override
  public String key() {
    Installation tools = session.installation();
    return Digest.of(
        Io.get("read the bridge", () -> Checksums.of(tools.bridge())),
        tools.sdk().root().toString(),
        session.toolchain().versions());
  }

  @Override
  public CachedDumps open(Executable program, List<Sample> samples) {
    return new EmulatorDumps(this, program, samples);
  }

  @Override
  public Runner start(Executable program) {
    Installation tools = session.installation();
    return new Emulator(
        tools.bridge(),
        tools.qnnVariables(),
        tools.newLog("bridge"),
        program.binary(),
        soc,
        program.steps(),
        program::isShortened,
        program.outputsOnly());
  }
}
