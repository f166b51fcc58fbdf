package dev.layerscope.view;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyOrder;
import com.fasterxml.jackson.annotation.JsonUnwrapped;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import dev.layerscope.api.Blame;
import dev.layerscope.api.Checks;
import dev.layerscope.api.Deviations;
import dev.layerscope.api.DeviceError;
import dev.layerscope.api.Goal;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.api.Range;
import dev.layerscope.api.RecipeError;
import dev.layerscope.api.Results;
import dev.layerscope.api.Side;
import dev.layerscope.api.TaskScore;
import dev.layerscope.compare.Tokens;
import dev.layerscope.compare.stats.Answers;
import dev.layerscope.finding.Budget;
import dev.layerscope.finding.FindingData;
import dev.layerscope.graph.Partitioning;
import dev.layerscope.repair.AppliedFix;
import dev.layerscope.repair.CurvePoint;
import dev.layerscope.repair.SearchResult;
import dev.layerscope.report.Coverage;
import dev.layerscope.report.Document;
import dev.layerscope.report.RepairDocument;
import dev.layerscope.report.Verdict;
import dev.layerscope.text.Numbers;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import tools.jackson.core.JsonGenerator;
import tools.jackson.core.json.JsonFactory;
import tools.jackson.core.util.JsonGeneratorDelegate;
import tools.jackson.databind.cfg.EnumFeature;
import tools.jackson.databind.json.JsonMapper;

/** A report as strict JSON. Users' scripts read the components of these records: change none. */
public final class JsonReport {
  private static final int FORMAT = 1;
  private static final JsonMapper MAPPER =
      JsonMapper.builder(JsonFactory.builder().addDecorator((_, json) -> new Strict(json)).build())
          .changeDefaultPropertyInclusion(
              usual -> usual.withValueInclusion(JsonInclude.Include.NON_ABSENT))
          .enable(EnumFeature.WRITE_ENUMS_TO_LOWERCASE)
          .disable(EnumFeature.WRITE_ENUMS_USING_TO_STRING)
          .addMixIn(LayerInfo.class, InfoOrder.class)
          .addMixIn(Checks.class, ChecksJson.class)
          .addMixIn(Deviations.class, DeviceFirst.class)
          .build();

  private record Whole(
      int format,
      String model,
      String recipe,
      String target,
      String ranOn,
      Side reference,
      long samples,
      Goal goal,
      Optional<TaskScore> task,
      Optional<TokensJson> tokens,
      List<OutputJson> outputs,
      List<LayerJson> layers,
      List<FindingJson> findings,
      String verdict,
      List<String> caveats,
      Optional<List<Answers>> answers,
      Optional<Long> calibrationSamples,
      Optional<BudgetJson> budget,
      Optional<Partitioning> partitioning,
      List<String> notes,
      Checks checks,
      Map<String, Double> seconds,
      Optional<Repaired> repaired) {}

  private record Repaired(
      String recipe,
      Goal goal,
      boolean reached,
      List<String> fixes,
      List<AppliedFix> steps,
      @JsonIgnoreProperties("chosen") List<CurvePoint> curve,
      RepairDocument.Size sizeBefore,
      RepairDocument.Size sizeAfter,
      List<OutputJson> outputs,
      Optional<TaskScore> task,
      Optional<TokensJson> tokens,
      List<FindingJson> findings,
      List<String> notes) {}

  private record TokensJson(
      int count,
      double agreement,
      double kl,
      Map<String, Double> perplexity,
      Optional<Tokens.Excerpt> excerpt) {}

  private record OutputJson(String layer, @JsonUnwrapped Deviations deviations) {}

  private record FindingJson(
      String cause,
      Blame blame,
      String layer,
      String module,
      String source,
      List<String> layers,
      OptionalDouble sqnrAlone,
      String evidence,
      String fix,
      Optional<String> recipe,
      Optional<List<String>> followers) {}

  private record BudgetJson(
      String layer, double sqnr, List<Cause> causes, List<Module> modules, double remainder) {
    record Cause(String cause, double share) {}

    record Module(String module, double share) {}
  }

  private record LayerJson(
      @JsonUnwrapped @JsonIgnoreProperties("code") LayerInfo info,
      @JsonUnwrapped Deviations deviations,
      Own own,
      Optional<Layer.Channel> worstChannel,
      OptionalInt codesUsed,
      Optional<Range> range,
      OptionalDouble medianSteps,
      Map<Side, Layer.NonFinite> nonFinite,
      @JsonInclude(JsonInclude.Include.NON_EMPTY) Map<String, Double> metrics,
      Optional<String> unmeasured) {}

  private record Own(
      Optional<Double> rmsSteps,
      Optional<Double> maxSteps,
      Optional<Double> sqnr,
      Optional<Boolean> withinLimits,
      Optional<String> alarm,
      OptionalDouble oneHopDb,
      OptionalDouble weightsDb,
      OptionalDouble roundingDb,
      OptionalDouble clippingDb) {}

  @JsonPropertyOrder({
    "name",
    "module",
    "op",
    "source",
    "method",
    "step",
    "partition",
    "where",
    "node",
    "atenNode"
  })
  private interface InfoOrder {}

  @JsonPropertyOrder({"device", "quantized"})
  private interface DeviceFirst {}

  interface ChecksJson {
    @JsonInclude(JsonInclude.Include.NON_EMPTY)
    Object inferredAxes();
  }

  /** JSON has no NaN and no infinity, so they are written as strings. */
  private static final class Strict extends JsonGeneratorDelegate {
    Strict(JsonGenerator json) {
      super(json);
    }

    @Override
    public JsonGenerator writeNumber(double value) {
      return Double.isFinite(value) ? super.writeNumber(value) : writeString(Numbers.exact(value));
    }
  }

  private JsonReport() {}

  public static String of(Document document, Map<String, Double> seconds) {
    return text(document, seconds, Optional.empty());
  }

  /** The report before a repair, with what the repair did. */
  public static String of(RepairDocument repair, Map<String, Double> seconds) {
    Document after = repair.after();
    SearchResult found = repair.outcome();
    var repaired =
        new Repaired(
            after.recipe(),
            goal(after),
            repair.reached(),
            Lists.transform(found.steps(), AppliedFix::fix),
            found.steps(),
            found.curve(),
            repair.sizeBefore(),
            repair.sizeAfter(),
            outputs(after),
            after.results().task(),
            after.tokens().map(JsonReport::tokens),
            findings(after),
            found.notes());
    return text(repair.before(), seconds, Optional.of(repaired));
  }

  private static String text(
      Document document, Map<String, Double> seconds, Optional<Repaired> repaired) {
    Results results = document.results();
    var whole =
        new Whole(
            FORMAT,
            document.model(),
            document.recipe(),
            document.target(),
            results.ranOn().id(),
            results.reference(),
            results.samples(),
            goal(document),
            results.task(),
            document.tokens().map(JsonReport::tokens),
            outputs(document),
            Lists.transform(results.layers(), JsonReport::layer),
            findings(document),
            document.verdict(),
            new Verdict(document).caveats(),
            document.coverage().map(Coverage::answers),
            document.coverage().map(Coverage::onCalibration),
            document.diagnosis().budget().map(JsonReport::budget),
            document.partitioning(),
            document.diagnosis().notes(),
            results.checks(),
            Maps.transformValues(seconds, time -> Math.round(time * 1000) / 1000.0),
            repaired);
    return MAPPER.writerWithDefaultPrettyPrinter().writeValueAsString(whole) + "\n";
  }

  /** The folders of a metric's file are left out, since reports are shared. */
  private static Goal goal(Document document) {
    Goal goal = document.goal();
    return new Goal(
        goal.least(), goal.metric().map(name -> name.substring(name.lastIndexOf('/') + 1)));
  }

  private static TokensJson tokens(Tokens tokens) {
    var perplexity = new LinkedHashMap<String, Double>();
    perplexity.put("float", tokens.perplexity(Tokens.Position::reference));
    perplexity.put("quantized", tokens.perplexity(Tokens.Position::quantized));
    if (tokens.hasDevice()) {
      perplexity.put("device", tokens.perplexity(Tokens.Position::overall));
    }
    return new TokensJson(
        tokens.positions().size(),
        tokens.agreement(Tokens.Position::overall),
        tokens.kl(Tokens.Position::overall),
        perplexity,
        tokens.excerpt());
  }

  private static List<OutputJson> outputs(Document document) {
    return Lists.transform(
        document.results().outputs(), one -> new OutputJson(one.layer(), one.deviations()));
  }

  private static List<FindingJson> findings(Document document) {
    return Lists.transform(document.findings(), JsonReport::finding);
  }

  private static FindingJson finding(FindingData found) {
    return new FindingJson(
        found.cause(),
        found.blame(),
        found.at().name(),
        found.at().module(),
        found.at().source(),
        found.layers(),
        found.alone(),
        found.evidence(),
        found.advice(),
        found.remedies().stream().findFirst().map(remedy -> remedy.recipe().toString()),
        found.followers());
  }

  private static BudgetJson budget(Budget budget) {
    return new BudgetJson(
        budget.layer(),
        budget.sqnr(),
        Lists.transform(budget.causes(), one -> new BudgetJson.Cause(one.name(), one.share())),
        Lists.transform(budget.modules(), one -> new BudgetJson.Module(one.name(), one.share())),
        budget.remainder());
  }

  private static LayerJson layer(Layer layer) {
    RecipeError recipe = layer.recipeError();
    Optional<DeviceError> device = layer.deviceError();
    Optional<DeviceError.Steps> steps = device.flatMap(DeviceError::steps);
    var own =
        new Own(
            steps.map(DeviceError.Steps::rms),
            steps.map(DeviceError.Steps::max),
            device.map(DeviceError::sqnr),
            device.map(DeviceError::withinLimits),
            layer.alarm(),
            recipe.oneHop(),
            recipe.weights(),
            recipe.rounding(),
            recipe.clipping());
    return new LayerJson(
        layer.info(),
        layer.deviations(),
        own,
        layer.worstChannel(),
        layer.codesUsed(),
        layer.range(),
        layer.medianSteps(),
        layer.nonFinite(),
        layer.metrics(),
        layer.unmeasured());
  }
}
