package dev.layerscope.sweep;

import dev.layerscope.analysis.BuiltProgram;
import dev.layerscope.api.Recipe;
import dev.layerscope.graph.Sample;
import dev.layerscope.io.Digest;
import dev.layerscope.model.ModelExport;
import dev.layerscope.model.QuantizedModel;
import dev.layerscope.pipeline.ExportedModel;
import dev.layerscope.pipeline.ModelSource;
import dev.layerscope.pipeline.Plan;
import dev.layerscope.pipeline.TargetValues;
import dev.layerscope.session.Session;
import java.util.List;
import java.util.Optional;

/** The plan of one row, as plain data. */
record RowPlan(
    ModelSource source,
    ExportedModel model,
    Recipe recipe,
    List<Sample> calibration,
    TargetValues target) {
  static RowPlan of(BuiltProgram built) {
    Plan plan = built.plan();
    return new RowPlan(
        built.quantized().export().source(),
        plan.model().forTasks(plan.model().tools()),
        plan.recipe(),
        plan.calibration(),
        TargetValues.of(plan.target()));
  }

  String key(Plan.Purpose purpose) {
    return Digest.of(
        new Plan(model, recipe, calibration, target.target()).key(purpose),
        source.toString(),
        model.notes());
  }

  /**
   * An executor has checked its tools against the driver's, from which they may differ in the
   * processor.
   */
  BuiltProgram in(Session session, Plan.Purpose purpose) {
    ExportedModel own = model.forTasks(Digest.of(session.worker().versions()));
    var quantized =
        new QuantizedModel(
            new ModelExport(() -> session, source, List.of()), recipe, Optional.empty());
    return new BuiltProgram(
        quantized, new Plan(own, recipe, calibration, target.target()), purpose);
  }
}
