package dev.layerscope.verify;

import dev.layerscope.analysis.ReportData;
import dev.layerscope.api.Backend;
import dev.layerscope.api.CompareOption;
import dev.layerscope.api.Device;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Side;
import dev.layerscope.api.Soc;
import dev.layerscope.api.Target;
import dev.layerscope.check.Check;
import dev.layerscope.compare.DeviceErrorTable;
import dev.layerscope.device.Deployment;
import dev.layerscope.model.ModelExport;
import dev.layerscope.pipeline.ModelSource;
import dev.layerscope.program.ModelProgram;
import dev.layerscope.run.CheckedPlace;
import dev.layerscope.session.Session;
import dev.layerscope.text.Numbers;
import dev.layerscope.worker.Sdk;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** Runs ExecuTorch's dump tests on a device and, if they pass, measures its error table. */
public record DeviceAcceptance(Session session, Device device) {

  static ModelExport example(Session session, String name) {
    return new ModelExport(
        () -> session, new ModelSource(ModelSource.Kind.EXAMPLE, "", name), List.of());
  }

  public List<Check> onHtp(Soc soc) {
    Target htp = Target.of(Backend.HTP, soc);
    return withErrorTable(
        List.of(dumpTest("simple", htp, "HTP", 14), dumpTest("topk", htp, "HTP", 3)),
        htp,
        List.of(Recipe.A8W8, Recipe.A16W8, Recipe.FP16));
  }

  /** Tests LPAI. A rehearsal runs on HTP and uses HTP's error table, so none is measured for it. */
  List<Check> onLpai(Target lpai) {
    List<Check> tests =
        List.of(dumpTest("simple", lpai, lpai.isRehearsal() ? "LPAI rehearsal" : "LPAI", 17));
    return lpai.isRehearsal()
        ? tests
        : withErrorTable(tests, lpai, List.of(Recipe.A8W8, Recipe.A16W8.unsignedCodes()));
  }

  private Deployment deployment(Target target) {
    return session.preflight(device, CheckedPlace.engine(target), target.soc()).require();
  }

  private boolean isDirect() {
    return device.options().direct().isPresent();
  }

  private ReportData compare(ModelExport model, Recipe recipe, Target target) {
    ModelProgram program = ModelProgram.of(model.quantize(recipe, Optional.empty()), target);
    return (isDirect() ? program.withTaps("*") : program)
        .compare(device, program.samples(), new CompareOption.Reference(Side.WEIGHTS));
  }

  /** Runs one dump test. Direct mode uses taps, so its number of rows is not checked. */
  private Check dumpTest(String model, Target target, String engine, int expected) {
    String subject = model + " on " + engine;
    return Check.orFailed(
        subject,
        () -> {
          session.errorTables().discardIfDamaged(deployment(target));
          ReportData report = compare(example(session, model), Recipe.A8W8, target);
          OptionalLong count = isDirect() ? OptionalLong.empty() : OptionalLong.of(expected);
          Check rows = judge(subject, report, count, Sdk.needsLpai(target));
          return rows.hasFailed()
              ? Check.failed(subject, rows.found() + " The model is example(\"" + model + "\").")
              : rows;
        });
  }

  /**
   * ExecuTorch marks its count for LPAI as one that no run has confirmed. If the count is {@code
   * provisional}, another one is only a warning, as long as the rows that are there are right.
   */
  public static Check judge(
      String subject, ReportData report, OptionalLong count, boolean provisional) {
    Check exact = Session.withJob(job -> Verifier.compared(subject, report, count, job));
    if (!exact.hasFailed() || !provisional) {
      return exact;
    }
    Check any = judge(subject, report, OptionalLong.empty(), false);
    return any.hasFailed()
        ? any
        : new Check(
            subject,
            Check.Status.WARNING,
            "%s. ExecuTorch's test expects %s rows, but marks that count as unconfirmed."
                .formatted(any.found(), count.orElseThrow()));
  }

  /** Measures and stores the error table. Some chips lack a precision, so a failure only warns. */
  private List<Check> withErrorTable(List<Check> tests, Target target, List<Recipe> recipes) {
    if (tests.stream().anyMatch(Check::hasFailed)) {
      return tests;
    }
    var checks = new ArrayList<>(tests);
    var layers = new ArrayList<Layer>();
    ModelExport operators = example(session, "healthy-operators");
    for (Recipe recipe : recipes) {
      String subject = "%s operators, %s".formatted(target.backend(), recipe.precision());
      checks.add(
          Check.of(subject, () -> collect(compare(operators, recipe, target), layers)).asWarning());
    }
    checks.add(Check.of(target.backend() + " profile", () -> storeErrorTable(target, layers)));
    return checks;
  }

  /** Adds the delegated layers that a report measured to {@code layers}, and describes them. */
  private static String collect(ReportData report, List<Layer> layers) {
    List<Layer> measured =
        report.results().layers().stream()
            .filter(one -> one.deviceError().isPresent() && one.info().partition().isPresent())
            .toList();
    layers.addAll(measured);
    List<String> beyond =
        measured.stream()
            .filter(layer -> layer.alarm().isPresent())
            .map(layer -> layer.info().op())
            .distinct()
            .toList();
    return Numbers.count(measured.size(), "layer")
        + (beyond.isEmpty()
            ? ", all within the limits"
            : "; beyond the limits so far: " + Numbers.some(beyond));
  }

  private String storeErrorTable(Target target, List<Layer> layers) {
    if (layers.isEmpty()) {
      throw new LayerscopeException("No operator could be measured. Fix the errors above.");
    }
    DeviceErrorTable table = DeviceErrorTable.of(layers);
    session.errorTables().store(deployment(target), table);
    return "stored, for %s operators and precisions".formatted(table.operators().size());
  }
}
