package dev.layerscope.pipeline;

import com.google.common.collect.Lists;
import dev.layerscope.api.Lowering;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Soc;
import dev.layerscope.api.Target;
import dev.layerscope.graph.Sample;
import dev.layerscope.io.Digest;
import dev.layerscope.io.Io;
import dev.layerscope.options.RecipeOption;
import dev.layerscope.options.RecipeValues;
import java.util.List;
import java.util.Locale;

/** All that decides a program: model, recipe, calibration samples, target and build mode. */
public record Plan(
    ExportedModel model, Recipe recipe, List<Sample> calibration, Target target, BuildMode mode) {
  public Plan(ExportedModel model, Recipe recipe, List<Sample> calibration, Target target) {
    this(model, recipe, calibration, target, BuildMode.EMULATED);
  }

  /** What a lowering is for. */
  public enum Purpose {
    /** The converted model as it is, before any pass of lowering. */
    INSPECTION,
    /** The graph and its partitions, without compiling them. */
    HOST,
    /** A program that dumps every tensor, or else has the mode's taps. */
    DUMP,
    /** The program as it ships. */
    PLAIN
  }

  /** What the worker is told about a quantization. Its {@code requests.py} has the same type. */
  public record QuantizerRequest(RecipeValues recipe, String backend, Soc soc) {}

  public QuantizerRequest quantizerRequest() {
    return new QuantizerRequest(
        RecipeValues.of(recipe.options())
            .only(option -> option.scope() != RecipeOption.Scope.LOWERING)
            .withFunctions(Io::existingFunction),
        backend(target),
        target.soc());
  }

  public LoweringRequest loweringRequest(Purpose purpose) {
    Target lowered = needsConvolutions() ? target.with(Lowering.linearAsConv()) : target;
    return LoweringRequest.of(recipe, lowered, mode, purpose);
  }

  /**
   * QNN refuses some linears with blocks, and compiles others wrongly. Users' own models are left
   * as they are, since their recipes may name the nodes of those linears.
   */
  private boolean needsConvolutions() {
    return model.stock()
        && RecipeValues.of(recipe.options())
            .withParts()
            .anyMatch(part -> part.has(RecipeOption.BLOCKS))
        && !target.options().contains(Lowering.withoutPass("ConvertLinearToConv2d"));
  }

  public BuildSpec spec() {
    return new BuildSpec(recipe, target, calibration);
  }

  String quantizationKey() {
    List<String> samples =
        recipe.isQuantized() ? Lists.transform(calibration, Sample::digest) : List.of();
    return Digest.of(model.key(), quantizerRequest(), samples);
  }

  /** The digest of everything that goes into the lowering. */
  public String key(Purpose purpose) {
    return Digest.of(quantizationKey(), purpose, loweringRequest(purpose));
  }

  /** This plan with another recipe. */
  public Plan with(Recipe other) {
    return new Plan(model, other, calibration, target, mode);
  }

  /** This plan with another build mode. */
  public Plan with(BuildMode other) {
    return new Plan(model, recipe, calibration, target, other);
  }

  static String backend(Target target) {
    return target.backend().name().toLowerCase(Locale.ROOT);
  }
}
