package dev.layerscope;

import dev.layerscope.api.Backend;
import dev.layerscope.api.CompareOption;
import dev.layerscope.api.Device;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Side;
import dev.layerscope.api.Soc;
import dev.layerscope.api.Target;
import dev.layerscope.compare.Profile;
import dev.layerscope.device.Check;
import dev.layerscope.device.Deployment;
import dev.layerscope.io.Numbers;
import dev.layerscope.toolchain.Source;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;

/**
 * ExecuTorch's own dump tests on a device and, if they pass, the measuring of the device's own
 * error.
 */
record Acceptance(Workbench workbench, Device device) {

  static Exported example(Workbench workbench, String name) {
    return new Model(() -> workbench, new Source(Source.Kind.EXAMPLE, "", name)).export();
  }

  List<Check> onHtp(Soc soc) {
    Target htp = Target.of(Backend.HTP, soc);
    return withProfile(
        List.of(dumpTest("simple", htp, "HTP", 14), dumpTest("topk", htp, "HTP", 3)),
        htp,
        List.of(Recipe.A8W8, Recipe.A16W8, Recipe.FP16));
  }

  /** A rehearsal runs on HTP, whose profile it has. */
  List<Check> onLpai(Target lpai) {
    List<Check> tests =
        List.of(dumpTest("simple", lpai, lpai.isRehearsal() ? "LPAI rehearsal" : "LPAI", 17));
    return lpai.isRehearsal()
        ? tests
        : withProfile(tests, lpai, List.of(Recipe.A8W8, Recipe.A16W8.unsignedCodes()));
  }

  private Deployment deployment(Target target) {
    return workbench.preflight(device, Venue.engine(target), target.soc()).require();
  }

  private boolean isDirect() {
    return device.options().direct().isPresent();
  }

  private Report compare(Exported model, Recipe recipe, Target target) {
    Program program = model.quantize(recipe).lower(target);
    return (isDirect() ? program.taps("*") : program)
        .run(device)
        .compare(new CompareOption.Reference(Side.WEIGHTS));
  }

  /** Taps show other rows than a dump does. */
  private Check dumpTest(String model, Target target, String engine, int expected) {
    return Check.of(
        model + " on " + engine,
        () -> {
          workbench.profiles().discardIfDamaged(deployment(target));
          Report report = compare(example(workbench, model), Recipe.A8W8, target);
          Check rows =
              Workbench.withJob(
                  job ->
                      Verifying.compared(
                          "rows",
                          report,
                          isDirect() ? OptionalLong.empty() : OptionalLong.of(expected),
                          job));
          if (rows.hasFailed()) {
            throw new LayerscopeException(
                rows.found() + " The model is example(\"" + model + "\").");
          }
          return rows.found();
        });
  }

  /** Some chips lack a precision, so one that fails is only left out. */
  private List<Check> withProfile(List<Check> tests, Target target, List<Recipe> recipes) {
    if (tests.stream().anyMatch(Check::hasFailed)) {
      return tests;
    }
    var checks = new ArrayList<>(tests);
    var layers = new ArrayList<Layer>();
    Exported operators = example(workbench, "healthy-operators");
    for (Recipe recipe : recipes) {
      checks.add(
          Check.of(
                  "%s operators, %s".formatted(target.backend(), recipe.precision()),
                  () -> {
                    List<Layer> measured =
                        compare(operators, recipe, target).results().layers().stream()
                            .filter(
                                layer ->
                                    layer.deviceError().isPresent()
                                        && layer.info().partition().isPresent())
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
                  })
              .asWarning());
    }
    checks.add(
        Check.of(
            target.backend() + " profile",
            () -> {
              if (layers.isEmpty()) {
                throw new LayerscopeException(
                    "No operator could be measured. Mend what is said above.");
              }
              Profile profile = Profile.of(layers);
              workbench.profiles().store(deployment(target), profile);
              return "stored, for %s operators and precisions"
                  .formatted(profile.operators().size());
            }));
    return checks;
  }
}
