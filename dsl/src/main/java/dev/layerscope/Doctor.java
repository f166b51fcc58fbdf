package dev.layerscope;

import com.google.common.base.Joiner;
import dev.layerscope.api.Backend;
import dev.layerscope.api.Device;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Place;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Soc;
import dev.layerscope.api.Target;
import dev.layerscope.device.Check;
import dev.layerscope.device.Hardware;
import dev.layerscope.device.Preflight;
import dev.layerscope.executorch.Engine;
import dev.layerscope.io.Job;
import dev.layerscope.io.Numbers;
import dev.layerscope.toolchain.Installation;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Checks the tools, and a device. It works without the cache, which could hide what has broken
 * since.
 */
final class Doctor {
  private static final long LEAST_FREE_BYTES = 2_000_000_000L;
  private static final Soc USUAL = Soc.SM8850;

  private final Workbench workbench;
  private final List<Check> checks = new ArrayList<>();

  Doctor(Workbench workbench) {
    this.workbench = workbench.uncached();
  }

  /** What a device lacks is only a warning here. */
  Checkup checkHost(Device device) {
    checkTools();
    try {
      Target lpai = Target.of(Backend.LPAI, USUAL);
      workbench.installation().sdk().check(lpai);
      checks.add(Check.of("one operator on LPAI", () -> runOneOperator(lpai)).asWarning());
    } catch (LayerscopeException e) {
      Job.rethrowIfCancelled(e);
      checks.add(Check.failed("LPAI", String.valueOf(e.getMessage())).asWarning());
    }
    Soc soc = chipOf(device).orElse(USUAL);
    List<Check> htp = preflight(device, Engine.HTP, soc);
    htp.forEach(check -> checks.add(check.asWarning()));
    if (soc.hasLpai()) {
      lpaiChecks(device, soc, htp).forEach(check -> checks.add(check.asWarning()));
    }
    return new Checkup(checks);
  }

  Checkup checkDevice(Device device, Optional<Soc> named) {
    checkTools();
    Optional<Soc> chip = named.or(() -> chipOf(device));
    Soc soc = chip.orElse(USUAL);
    List<Check> htp = preflight(device, Engine.HTP, soc);
    htp.forEach(
        check ->
            checks.add(
                check.subject().equals("chip") && chip.isEmpty()
                    ? Check.failed(
                        "chip",
                        "ExecuTorch does not know this device's chip, so there is no target for the tests. Name one with --soc, or doctor(device, soc).")
                    : check));
    if (checks.stream().anyMatch(Check::hasFailed)) {
      return new Checkup(checks);
    }
    var acceptance = new Acceptance(workbench, device);
    checks.addAll(acceptance.onHtp(soc));
    if (soc.hasLpai()) {
      Target lpai = Target.of(Backend.LPAI, soc);
      var needs = new ArrayList<>(lpaiChecks(device, soc, htp));
      needs.add(
          Check.of(
              "LPAI compiler",
              () -> {
                workbench.installation().sdk().check(lpai);
                return "in the SDK";
              }));
      needs.forEach(check -> checks.add(check.asWarning()));
      checks.addAll(
          acceptance.onLpai(needs.stream().anyMatch(Check::hasFailed) ? lpai.rehearsal() : lpai));
    }
    return new Checkup(checks);
  }

  private void checkTools() {
    Installation installation = workbench.installation();
    long free = installation.home().toFile().getUsableSpace();
    checks.add(
        free >= LEAST_FREE_BYTES
            ? Check.ok("disk", Numbers.megabytes(free) + " free for the cache")
            : Check.failed(
                    "disk",
                    "Only %s is free in %s. Delete its folder `cache`, or set LAYERSCOPE_HOME to a larger disk."
                        .formatted(Numbers.megabytes(free), installation.home()))
                .asWarning());
    Check versions =
        Check.of(
            "versions",
            () ->
                Joiner.on(", ").withKeyValueSeparator(" ").join(workbench.toolchain().versions())
                    + (installation.sdk().bundled()
                        ? " (bundled)"
                        : " (from " + installation.sdk().root() + ")"));
    checks.add(versions);
    if (!versions.hasFailed()) {
      Check run =
          Check.of("one operator on HTP", () -> runOneOperator(Target.of(Backend.HTP, USUAL)));
      checks.add(
          run.hasFailed()
              ? Check.failed(
                  run.subject(),
                  run.found()
                      + "\nMany builds of the SDK do not work with this ExecuTorch. Try another one in QNN_SDK_ROOT, or unset that for the bundled one.")
              : run);
    }
  }

  private String runOneOperator(Target target) {
    Report report =
        Acceptance.example(workbench, "one-operator")
            .quantize(Recipe.A8W8)
            .lower(target)
            .run(Place.EMULATOR)
            .compare();
    if (!report.findings().isEmpty()
        || report.results().layers().stream()
            .noneMatch(layer -> layer.info().partition().isPresent())) {
      throw new LayerscopeException(
          report.findings().isEmpty()
              ? "QNN did not take a convolution."
              : report.findings().getFirst().toString());
    }
    return "lowered, and right on " + report.results().ranOn().description();
  }

  private Optional<Soc> chipOf(Device device) {
    try {
      return Hardware.of(Preflight.connect(device, workbench.installation().variables())).soc();
    } catch (LayerscopeException e) {
      Job.rethrowIfCancelled(e);
      return Optional.empty(); // The preflight says why.
    }
  }

  /** Those that HTP's checks have not shown already. */
  private List<Check> lpaiChecks(Device device, Soc soc, List<Check> htp) {
    return preflight(device, Engine.LPAI, soc).stream()
        .filter(check -> !htp.contains(check))
        .map(check -> new Check("LPAI " + check.subject(), check.status(), check.found()))
        .toList();
  }

  private List<Check> preflight(Device device, Engine engine, Soc soc) {
    return Workbench.withJob(
        job -> job.stage("check device", () -> workbench.preflight(device, engine, soc).checks()));
  }
}
