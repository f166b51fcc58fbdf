package dev.layerscope.verify;

import dev.layerscope.api.Device;
import dev.layerscope.check.Check;
import dev.layerscope.device.Hardware;
import dev.layerscope.io.Io;
import dev.layerscope.io.OwnCode;
import dev.layerscope.view.CheckViews;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * One text file with all that the doctor saw of a device, for its owner to attach to a bug report.
 * It leaves out the device's serial and the name of the user's home folder.
 */
record BugReport(Device device, Optional<Hardware> hardware, List<Check> checks) {
  private static final Pattern LOG = Pattern.compile("(?m)^Log: (.+)$");
  private static final int LOG_LINES = 400;

  Path write(Path folder) {
    var parts = new ArrayList<String>();
    parts.add(
        "Layerscope %s, on %s %s, Java %s\ndoctor(%s)"
            .formatted(
                OwnCode.version(),
                System.getProperty("os.name"),
                System.getProperty("os.version"),
                Runtime.version(),
                device));
    parts.add(section("Device", hardware.map(BugReport::describe).orElse("It does not answer.")));
    parts.add(section("Checks", CheckViews.text(checks)));
    // Only the logs of these checks: other logs may hold what the user's own models print.
    checks.stream()
        .flatMap(check -> LOG.matcher(check.found()).results())
        .map(found -> Path.of(found.group(1)))
        .distinct()
        .filter(Files::isRegularFile)
        .forEach(log -> parts.add(section(log.toString(), end(log))));
    String text = String.join("\n\n", parts) + "\n";
    for (String serial :
        hardware.map(Hardware::serial).or(device.options()::serial).stream().toList()) {
      text = text.replace(serial, "SERIAL");
    }
    Path file = folder.resolve("doctor-report.txt");
    Io.writeText(file, text.replace(System.getProperty("user.home") + "/", "~/"));
    return file;
  }

  private static String describe(Hardware hardware) {
    return "model: %s\nchip: %s\nsystem: %s\nAndroid's API level: %s\nroot: %s"
        .formatted(
            hardware.model(),
            hardware.chip(),
            hardware.system(),
            hardware.android() ? hardware.apiLevel() : "none",
            hardware.root());
  }

  private static String section(String title, String text) {
    return "== " + title + "\n" + text;
  }

  private static String end(Path log) {
    List<String> lines = Io.readText(log).lines().toList();
    return String.join("\n", lines.subList(Math.max(0, lines.size() - LOG_LINES), lines.size()));
  }
}
