package dev.layerscope.toolchain;

import com.google.common.collect.Lists;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.RecipeOptions;
import dev.layerscope.api.Target;
import dev.layerscope.executorch.Environment;
import dev.layerscope.graph.Sample;
import dev.layerscope.io.Digest;
import dev.layerscope.io.Json;
import java.util.List;
import java.util.Locale;
import tools.jackson.databind.node.ObjectNode;

/** All that decides a program: model, recipe, calibration samples, target and form. */
public record Plan(
    ExportedModel model, Recipe recipe, List<Sample> calibration, Target target, Form form) {
  public Plan(ExportedModel model, Recipe recipe, List<Sample> calibration, Target target) {
    this(model, recipe, calibration, target, Form.EMULATED);
  }

  /** What a lowering is for. */
  public enum Purpose {
    /** The converted model as it is, before any pass of lowering. */
    INSPECTION,
    /** The graph and its partitions, without compiling them. */
    HOST,
    /** A program that dumps every tensor, or else has the form's taps. */
    DUMP,
    /** The program as it ships. */
    PLAIN
  }

  ObjectNode quantizerOptions() {
    ObjectNode options = Json.MAPPER.valueToTree(recipe.options());
    // Another partitioning needs no other calibration.
    options.remove(List.of("cpuNodes", "cpuOps", "stateOnCpu"));
    RecipeOptions own = recipe.options();
    options.set("annotations", Json.tree(Lists.transform(own.annotations(), Demands::located)));
    own.quantizer().ifPresent(function -> options.put("quantizer", Demands.located(function)));
    own.training()
        .flatMap(RecipeOptions.Training::function)
        .ifPresent(
            function ->
                options.withObjectProperty("training").put("function", Demands.located(function)));
    return Json.object("recipe", options, "backend", backend(target), "soc", target.soc());
  }

  public ObjectNode loweringOptions(Purpose purpose) {
    return loweringOptions(recipe, target, form, purpose);
  }

  static ObjectNode loweringOptions(Recipe recipe, Target target, Form form, Purpose purpose) {
    boolean compiling = purpose == Purpose.DUMP || purpose == Purpose.PLAIN;
    return Json.object(
        "passes",
        backend(target),
        "lpai",
        Sdk.needsLpai(target)
            ? Json.MAPPER
                .<ObjectNode>valueToTree(target.lpaiOptions())
                .put("environment", form.environment().name())
            : null,
        "soc",
        target.soc(),
        "fp16",
        Demands.isHalf(recipe),
        "choices",
        Demands.of(target, form.environment()),
        "cpu_ops",
        recipe.options().cpuOps(),
        "state_on_cpu",
        recipe.options().stateOnCpu(),
        "cpu_nodes",
        recipe.options().cpuNodes(),
        "rewriting",
        Json.object(
            "foldConstants",
            recipe.options().foldConstants(),
            "rewrittenOps",
            recipe.options().rewrittenOps()),
        "compiling",
        compiling,
        "direct",
        compiling && form.environment() == Environment.ADSP,
        "dump",
        purpose == Purpose.DUMP && form.taps().isEmpty(),
        "taps",
        form.taps().filter(_ -> purpose == Purpose.DUMP));
  }

  String quantizationKey() {
    List<String> samples =
        recipe.isQuantized() ? Lists.transform(calibration, Sample::digest) : List.of();
    return Digest.of(model.key(), quantizerOptions(), samples);
  }

  /** The digest of everything that goes into the lowering. */
  public String key(Purpose purpose) {
    return Digest.of(quantizationKey(), purpose, loweringOptions(purpose));
  }

  /** This plan with another recipe. */
  public Plan with(Recipe other) {
    return new Plan(model, other, calibration, target, form);
  }

  /** This plan in another form. */
  public Plan with(Form other) {
    return new Plan(model, recipe, calibration, target, other);
  }

  private static String backend(Target target) {
    return target.backend().name().toLowerCase(Locale.ROOT);
  }
}
