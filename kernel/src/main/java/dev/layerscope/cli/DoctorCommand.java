package dev.layerscope.cli;

import dev.layerscope.Checkup;
import dev.layerscope.Layerscope;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** {@code layerscope doctor}. */
@Command(
    name = "doctor",
    sortOptions = false,
    description = "Checks the tools. With --device, it tests a device and measures its own error.",
    footer = "%nExit status: 0 no check failed, 1 one did, 2 could not do the job.")
final class DoctorCommand implements Callable<Integer> {
  @Mixin DeviceOptions devices = new DeviceOptions();

  @Override
  public Integer call() {
    Checkup checkup = devices.device().map(Layerscope::doctor).orElseGet(Layerscope::doctor);
    System.out.println(checkup);
    return checkup.passed() ? Main.NOTHING_WRONG : Main.FINDINGS;
  }
}
