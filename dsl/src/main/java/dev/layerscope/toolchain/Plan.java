package dev.layerscope.toolchain;

import com.google.common.collect.Lists;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Target;
import dev.layerscope.graph.Sample;
import dev.layerscope.io.Digest;
import dev.layerscope.io.Json;
import java.util.List;
import java.util.Locale;
import tools.jackson.databind.node.ObjectNode;

/** All that decides a program: model, recipe, calibration samples and target. */
public record Plan(ExportedModel model, Recipe recipe, List<Sample> calibration, Target target) {
  /** What a lowering is for. */
  public enum Purpose {
    /** The converted model as it is, before any pass of lowering. */
    INSPECTION,
    /** The graph and its partitions, without compiling them. */
    HOST,
    /** A program that dumps every tensor, on the emulator. */
    DUMP
  }

  ObjectNode quantizerOptions() {
    ObjectNode options = Json.MAPPER.valueToTree(recipe.options());
    options.remove("cpuNodes"); // Another partitioning needs no other calibration.
    return Json.object("recipe", options, "backend", backend(), "soc", target.soc());
  }

  ObjectNode loweringOptions(Purpose purpose) {
    return Json.object(
        "passes", backend(),
        "compiler", Sdk.needsLpai(target) ? "lpai" : "htp",
        "soc", target.soc(),
        "fp16", !recipe.isQuantized(),
        "cpu_nodes", recipe.options().cpuNodes(),
        "compiling", purpose == Purpose.DUMP,
        "dump", purpose == Purpose.DUMP);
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
    return new Plan(model, other, calibration, target);
  }

  private String backend() {
    return target.backend().name().toLowerCase(Locale.ROOT);
  }
}
