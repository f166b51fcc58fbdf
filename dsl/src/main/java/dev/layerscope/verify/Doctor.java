package dev.layerscope.verify;

import com.google.common.base.Joiner;
import dev.layerscope.analysis.ReportData;
import dev.layerscope.api.Backend;
import dev.layerscope.api.Device;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Place;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Soc;
import dev.layerscope.api.Target;
import dev.layerscope.check.Check;
import dev.layerscope.device.Hardware;
import dev.layerscope.device.Preflight;
import dev.layerscope.device.RunnerBuilds;
import dev.layerscope.executorch.Engine;
import dev.layerscope.finding.FindingData;
import dev.layerscope.io.Cancellation;
import dev.layerscope.model.ModelExport;
import dev.layerscope.program.ModelProgram;
import dev.layerscope.session.Session;
import dev.layerscope.text.Numbers;
import dev.layerscope.view.Text;
import dev.layerscope.worker.Installation;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Checks the tools and a device. It bypasses the cache, whose results could hide a new fault. */
public final class Doctor {
  private static final long LEAST_FREE_BYTES = 2_000_000_000L;
  private static final Soc USUAL = Soc.SM8850;

  private final Session session;
  private final List<Check> checks = new ArrayList<>();

  public Doctor(Session session) {
    this.session = session.uncached();
  }

  /** Checks this machine. Whatever the device lacks is only a warning. */
  public List<Check> checkHost(Device device) {
    checkTools(true);
    try {
      Target lpai = Target.of(Backend.LPAI, USUAL);
      session.installation().sdk().check(lpai);
      checks.add(Check.of("one operator on LPAI", () -> runOneOperator(lpai)).asWarning());
    } catch (LayerscopeException e) {
      Cancellation.rethrow(e);
      checks.add(Check.failed("LPAI", String.valueOf(e.getMessage())).asWarning());
    }
    Soc soc = hardwareOf(device).flatMap(Hardware::soc).orElse(USUAL);
    List<Check> htp = preflight(device, Engine.HTP, soc);
    htp.forEach(check -> checks.add(check.asWarning()));
    if (soc.hasLpai()) {
      lpaiChecks(device, soc, htp).forEach(check -> checks.add(check.asWarning()));
    }
    return checks;
  }

  /** Tests a device. The last check names the file for a bug report. */
  public List<Check> checkDevice(Device device, Optional<Soc> named) {
    checkTools(false);
    Optional<Hardware> hardware = hardwareOf(device);
    testDevice(device, named.or(() -> hardware.flatMap(Hardware::soc)));
    checks.add(
        Check.of(
                "bug report",
                () ->
                    "If you report a problem, attach "
                        + new BugReport(device, hardware, checks)
                            .write(session.installation().home()))
            .asWarning());
    return checks;
  }

  private void testDevice(Device device, Optional<Soc> chip) {
    Soc soc = chip.orElse(USUAL);
    RunnerBuilds builds = session.runnerBuilds();
    boolean withLpai = soc.hasLpai() && builds.serve(device, Engine.LPAI);
    boolean withHtp = !withLpai || builds.serve(device, Engine.HTP);
    List<Check> first = preflight(device, withHtp ? Engine.HTP : Engine.LPAI, soc);
    first.forEach(
        check ->
            checks.add(
                check.subject().equals("chip") && chip.isEmpty()
                    ? Check.failed(
                        "chip",
                        "ExecuTorch does not know this device's chip, so there is no target for the tests. Name one with --soc, or doctor(device, soc).")
                    : check));
    if (checks.stream().anyMatch(Check::hasFailed)) {
      return;
    }
    var acceptance = new DeviceAcceptance(session, device);
    if (withHtp) {
      checks.addAll(acceptance.onHtp(soc));
    }
    if (withLpai) {
      Target lpai = Target.of(Backend.LPAI, soc);
      var needs = new ArrayList<>(lpaiChecks(device, soc, first));
      needs.add(
          Check.of(
              "LPAI compiler",
              () -> {
                session.installation().sdk().check(lpai);
                return "in the SDK";
              }));
      // Where LPAI is not ready, HTP can still run the rehearsal.
      needs.forEach(check -> checks.add(withHtp ? check.asWarning() : check));
      if (needs.stream().noneMatch(Check::hasFailed)) {
        checks.addAll(acceptance.onLpai(lpai));
      } else if (withHtp) {
        checks.addAll(acceptance.onLpai(lpai.rehearsal()));
      }
    }
  }

  /** A device may work although the emulator of its SDK does not. */
  private void checkTools(boolean needsEmulator) {
    Installation installation = session.installation();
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
                Joiner.on(", ").withKeyValueSeparator(" ").join(session.toolchain().versions())
                    + (installation.sdk().bundled()
                        ? " (bundled)"
                        : " (from " + installation.sdk().root() + ")"));
    checks.add(versions);
    if (!versions.hasFailed()) {
      Check run =
          Check.of("one operator on HTP", () -> runOneOperator(Target.of(Backend.HTP, USUAL)));
      checks.add(needsEmulator ? run : run.asWarning());
    }
  }

  private String runOneOperator(Target target) {
    ModelExport model = DeviceAcceptance.example(session, "one-operator");
    ModelProgram program = ModelProgram.of(model.quantize(Recipe.A8W8, Optional.empty()), target);
    ReportData report = program.compare(Place.EMULATOR, program.samples());
    List<FindingData> findings = report.document().diagnosis().faults();
    if (!findings.isEmpty()) {
      throw new LayerscopeException(Text.finding(findings.getFirst()));
    }
    if (report.results().layers().stream().noneMatch(one -> one.info().partition().isPresent())) {
      throw new LayerscopeException("QNN did not take a convolution.");
    }
    return "lowered, and right on " + report.results().ranOn().description();
  }

  private Optional<Hardware> hardwareOf(Device device) {
    try {
      return Optional.of(
          Hardware.of(Preflight.connect(device, session.installation().variables())));
    } catch (LayerscopeException e) {
      Cancellation.rethrow(e);
      return Optional.empty(); // The preflight says why.
    }
  }

  /** LPAI's preflight checks, without those that are among HTP's already. */
  private List<Check> lpaiChecks(Device device, Soc soc, List<Check> htp) {
    return preflight(device, Engine.LPAI, soc).stream()
        .filter(check -> !htp.contains(check))
        .map(check -> new Check("LPAI " + check.subject(), check.status(), check.found()))
        .toList();
  }

  private List<Check> preflight(Device device, Engine engine, Soc soc) {
    return Session.withJob(
        job -> job.stage("check device", () -> session.preflight(device, engine, soc).checks()));
  }
}
