package dev.layerscope.sweep;

import dev.layerscope.analysis.Analysis;
import dev.layerscope.analysis.BuiltProgram;
import dev.layerscope.analysis.CompareRequest;
import dev.layerscope.analysis.ProgramRun;
import dev.layerscope.analysis.ReportData;
import dev.layerscope.api.Goal;
import dev.layerscope.api.Place;
import dev.layerscope.api.Side;
import dev.layerscope.cache.Cache;
import dev.layerscope.graph.Sample;
import dev.layerscope.io.Digest;
import dev.layerscope.io.Json;
import dev.layerscope.io.progress.Job;
import dev.layerscope.pipeline.Plan;
import dev.layerscope.report.Document;
import dev.layerscope.run.CheckedPlace;
import dev.layerscope.session.Session;
import dev.layerscope.task.Slot;
import dev.layerscope.task.Task;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Lowers a row with dumps, and compares and diagnoses it on the emulator. */
record ReportTask(
    RowPlan plan,
    Map<String, Path> quantization,
    List<Sample> samples,
    Optional<Side> reference,
    Optional<Goal> goal,
    String placeKey)
    implements Task {
  private static final String FILE = "report.json";

  /** {@code seconds} has the time of each stage. */
  record Result(Document document, Map<String, Double> seconds) {}

  @Override
  public String key() {
    return Digest.of(
        plan.key(Plan.Purpose.DUMP), Sample.digest(samples), reference, goal, placeKey);
  }

  @Override
  public void run(Session session, Slot slot, Path result) {
    slot.close();
    try (var silent = new Job(_ -> {})) {
      ReportData report =
          analysis(plan.in(session, Plan.Purpose.DUMP), silent)
              .reportWithoutStamp(goal, Optional.empty(), silent);
      Json.write(result.resolve(FILE), new Result(report.document(), report.seconds()));
    }
  }

  Analysis analysis(BuiltProgram built, Job job) {
    built.session().toolchain().adoptQuantization(built.plan(), quantization);
    CheckedPlace place =
        CheckedPlace.of(built.session(), Place.EMULATOR, built.plan().target(), job);
    var request =
        new CompareRequest(reference, List.of(), goal, Optional.empty(), Optional.empty());
    return new ProgramRun(built, place, samples).analysis(request);
  }

  static Result read(Cache.Entry result) {
    return Json.MAPPER.readValue(result.file(FILE), Result.class);
  }
}
