package dev.layerscope.pipeline;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.layerscope.api.LpaiOptions;
import dev.layerscope.api.Performance;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Soc;
import dev.layerscope.api.Target;
import dev.layerscope.executorch.Environment;
import dev.layerscope.graph.LpaiOperators;
import dev.layerscope.options.RecipeValues;
import dev.layerscope.worker.Sdk;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * What the worker is told about a lowering. Its {@code requests.py} has the same types.
 *
 * @param backend the backend whose passes run
 * @param lpai the options of LPAI's own compiler; absent if HTP's compiles
 * @param lpaiOps in a rehearsal, the operators that HTP may take in LPAI's place
 * @param recipe the recipe's options that do not concern the quantizer
 */
public record LoweringRequest(
    String backend,
    Optional<Lpai> lpai,
    Optional<List<String>> lpaiOps,
    Soc soc,
    boolean fp16,
    Choices choices,
    RecipeValues recipe,
    boolean compiling,
    boolean direct,
    boolean dump,
    Optional<List<String>> taps) {
  record Lpai(LpaiOptions options, Environment environment) {}

  /** Options that are not set are left out, since scripts show this. */
  @JsonInclude(JsonInclude.Include.NON_DEFAULT)
  record Choices(
      boolean linearAsConv,
      boolean integerIo,
      boolean onlinePrepare,
      boolean sharedBuffers,
      boolean sharedWeights,
      Optional<Integer> split,
      Optional<Performance> performance,
      List<Pass> passes,
      List<OpPackage> opPackages) {}

  record Pass(String name, boolean active, Map<String, Object> settings) {}

  record OpPackage(
      String name, String operator, String type, String library, String target, String platform) {}

  public static LoweringRequest of(
      Recipe recipe, Target target, BuildMode mode, Plan.Purpose purpose) {
    boolean compiling = purpose == Plan.Purpose.DUMP || purpose == Plan.Purpose.PLAIN;
    RecipeValues values = RecipeValues.of(recipe.options());
    return new LoweringRequest(
        Plan.backend(target),
        Optional.of(new Lpai(target.lpaiOptions(), mode.environment()))
            .filter(_ -> Sdk.needsLpai(target)),
        Optional.of(LpaiOperators.TAKEN).filter(_ -> target.isRehearsal()),
        target.soc(),
        values.precision().isHalf(),
        new LoweringOptions(target).choices(mode.environment()),
        values.only(option -> !option.scope().needsQuantization()),
        compiling,
        compiling && mode.environment() == Environment.ADSP,
        purpose == Plan.Purpose.DUMP && mode.taps().isEmpty(),
        mode.taps().filter(_ -> purpose == Plan.Purpose.DUMP));
  }
}
