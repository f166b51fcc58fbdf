package dev.layerscope.view;

import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.api.Checks;
import dev.layerscope.api.Deviations;
import dev.layerscope.api.DeviceError;
import dev.layerscope.api.Goal;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.api.RecipeError;
import dev.layerscope.api.Results;
import dev.layerscope.api.Side;
import dev.layerscope.finding.Budget;
import dev.layerscope.io.Json;
import dev.layerscope.repair.AppliedFix;
import dev.layerscope.report.Coverage;
import dev.layerscope.report.Document;
import dev.layerscope.report.RepairDocument;
import dev.layerscope.report.Verdict;
import dev.layerscope.text.Numbers;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import tools.jackson.databind.node.ObjectNode;

/** A report as strict JSON. Scripts rely on these names: add to them, but change none. */
public final class JsonReport {
  private static final int FORMAT = 1;

  private JsonReport() {}

  public static String of(Document document, Map<String, Double> seconds) {
    return tree(document, seconds).toPrettyString() + "\n";
  }

  /** The report before a repair, with what the repair did. */
  public static String of(RepairDocument repair, Map<String, Double> seconds) {
    Document after = repair.after();
    ObjectNode repaired =
        object(
            "recipe",
            after.recipe(),
            "goal",
            goal(after),
            "reached",
            repair.reached(),
            "fixes",
            Lists.transform(repair.outcome().steps(), AppliedFix::fix),
            "steps",
            Lists.transform(
                repair.outcome().steps(),
                step ->
                    object(
                        "fix",
                        step.fix(),
                        "before",
                        step.before(),
                        "after",
                        step.after(),
                        "onDevice",
                        step.onDevice())),
            "curve",
            Lists.transform(
                repair.outcome().curve(),
                point ->
                    object(
                        "promotions",
                        point.promotions(),
                        "cost",
                        point.cost(),
                        "accuracy",
                        point.accuracy())),
            "sizeBefore",
            repair.sizeBefore(),
            "sizeAfter",
            repair.sizeAfter(),
            "outputs",
            outputs(after),
            "task",
            after.results().task(),
            "findings",
            findings(after),
            "notes",
            repair.outcome().notes());
    return tree(repair.before(), seconds).set("repaired", repaired).toPrettyString() + "\n";
  }

  private static ObjectNode goal(Document document) {
    Goal goal = document.diagnosis().goal();
    return object(
        "least",
        goal.least(),
        "metric",
        goal.metric().map(name -> name.substring(name.lastIndexOf('/') + 1)));
  }

  private static List<ObjectNode> outputs(Document document) {
    return Lists.transform(
        document.results().outputs(),
        output -> object("layer", output.layer()).setAll(deviations(output.deviations())));
  }

  private static List<ObjectNode> findings(Document document) {
    return Lists.transform(
        document.diagnosis().faults(),
        fault ->
            object(
                "cause",
                fault.cause(),
                "blame",
                fault.blame().name().toLowerCase(Locale.ROOT),
                "layer",
                fault.at().name(),
                "module",
                fault.at().module(),
                "source",
                fault.at().source(),
                "layers",
                fault.layers(),
                "sqnrAlone",
                fault.alone(),
                "evidence",
                fault.evidence(),
                "fix",
                fault.advice(),
                "recipe",
                fault.remedies().stream().findFirst().map(remedy -> remedy.recipe().toString()),
                "followers",
                fault.followers()));
  }

  private static ObjectNode tree(Document document, Map<String, Double> seconds) {
    Results results = document.results();
    Checks checks = results.checks();
    return object(
        "format",
        FORMAT,
        "model",
        document.model(),
        "recipe",
        document.recipe(),
        "target",
        document.target(),
        "ranOn",
        results.ranOn().id(),
        "reference",
        name(results.reference()),
        "samples",
        results.samples(),
        "goal",
        goal(document),
        "task",
        results.task(),
        "outputs",
        outputs(document),
        "layers",
        Lists.transform(results.layers(), JsonReport::layer),
        "findings",
        findings(document),
        "verdict",
        document.verdict(),
        "caveats",
        new Verdict(document).caveats(),
        "answers",
        document.coverage().map(Coverage::answers),
        "calibrationSamples",
        document.coverage().map(Coverage::onCalibration),
        "budget",
        document.diagnosis().budget().map(JsonReport::budget),
        "partitioning",
        document.partitioning(),
        "notes",
        document.diagnosis().notes(),
        "checks",
        object(
            "floatSqnr",
            checks.floatSqnr(),
            "quantizedSqnr",
            checks.quantizedSqnr(),
            "dumped",
            checks.dumped(),
            "unmatched",
            checks.unmatched(),
            "undumpedSqnr",
            checks.undumpedSqnr(),
            "inferredAxes",
            Optional.of(checks.inferredAxes()).filter(axes -> !axes.isEmpty())),
        "seconds",
        Maps.transformValues(seconds, time -> Math.round(time * 1000) / 1000.0));
  }

  private static ObjectNode budget(Budget budget) {
    return object(
        "layer",
        budget.layer(),
        "sqnr",
        budget.sqnr(),
        "causes",
        Lists.transform(budget.causes(), one -> object("cause", one.name(), "share", one.share())),
        "modules",
        Lists.transform(
            budget.modules(), one -> object("module", one.name(), "share", one.share())),
        "remainder",
        budget.remainder());
  }

  private static ObjectNode layer(Layer layer) {
    LayerInfo info = layer.info();
    RecipeError recipe = layer.recipeError();
    Optional<DeviceError> device = layer.deviceError();
    Optional<DeviceError.Steps> steps = device.flatMap(DeviceError::steps);
    ObjectNode json =
        object(
            "name",
            info.name(),
            "module",
            info.module(),
            "op",
            info.op(),
            "source",
            info.source(),
            "method",
            info.method(),
            "step",
            info.step(),
            "partition",
            info.partition(),
            "where",
            info.where(),
            "node",
            info.node(),
            "atenNode",
            info.atenNode(),
            "output",
            info.output(),
            "dtype",
            info.dtype().toString(),
            "shape",
            info.shape(),
            "encoding",
            info.encoding());
    json.setAll(deviations(layer.deviations()));
    var nonFinite = new LinkedHashMap<String, Layer.NonFinite>();
    layer.nonFinite().forEach((side, counts) -> nonFinite.put(name(side), counts));
    return json.setAll(
        object(
            "own",
            object(
                "rmsSteps",
                steps.map(DeviceError.Steps::rms),
                "maxSteps",
                steps.map(DeviceError.Steps::max),
                "sqnr",
                device.map(DeviceError::sqnr),
                "withinLimits",
                device.map(DeviceError::withinLimits),
                "alarm",
                layer.alarm(),
                "oneHopDb",
                recipe.oneHop(),
                "weightsDb",
                recipe.weights(),
                "roundingDb",
                recipe.rounding(),
                "clippingDb",
                recipe.clipping()),
            "worstChannel",
            layer.worstChannel(),
            "codesUsed",
            layer.codesUsed(),
            "range",
            layer.range(),
            "medianSteps",
            layer.medianSteps(),
            "nonFinite",
            nonFinite,
            "metrics",
            Optional.of(layer.metrics()).filter(metrics -> !metrics.isEmpty()),
            "unmeasured",
            layer.unmeasured()));
  }

  private static ObjectNode deviations(Deviations deviations) {
    return object(
        "device",
        deviations.device(),
        "quantized",
        deviations.quantized(),
        "quantizedToDevice",
        deviations.quantizedToDevice(),
        "worstSample",
        deviations.worstSample());
  }

  private static String name(Side side) {
    return side.name().toLowerCase(Locale.ROOT);
  }

  /** An object without its absent members, and with NaN and the infinities spelled as strings. */
  private static ObjectNode object(Object... keysAndValues) {
    return strict(Json.object(keysAndValues));
  }

  @CanIgnoreReturnValue
  private static ObjectNode strict(ObjectNode object) {
    object.removeNulls();
    for (var member : List.copyOf(object.properties())) {
      if (member.getValue() instanceof ObjectNode inner) {
        strict(inner);
      } else if (member.getValue().isDouble()
          && !Double.isFinite(member.getValue().doubleValue())) {
        object.put(member.getKey(), Numbers.exact(member.getValue().doubleValue()));
      }
    }
    return object;
  }
}
