package dev.layerscope.cli;

import dev.layerscope.Checkup;
import dev.layerscope.Layerscope;
import dev.layerscope.api.Soc;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code layerscope doctor}. */
@Command(
    name = "doctor",
    sortOptions = false,
    description = "Checks the tools. With --device, it tests a device and measures its own error.",
    footer = "%nExit status: 0 no check failed, 1 one did, 2 could not do the job.")
final class DoctorCommand implements Callable<Integer> {
  @Mixin DeviceOptions devices = new DeviceOptions();

  @Option(
      names = "--soc",
      paramLabel = "SOC",
      description = "The chip to test the device as, if ExecuTorch does not know its name.")
  @Nullable Soc soc;

  @Override
  public Integer call() {
    Checkup checkup =
        soc != null
            ? Layerscope.doctor(devices.device().orElseGet(Layerscope::device), soc)
            : devices.device().map(Layerscope::doctor).orElseGet(Layerscope::doctor);
    System.out.println(checkup);
    return checkup.passed() ? Main.NOTHING_WRONG : Main.FINDINGS;
  }
}
