package dev.layerscope.analysis;

import dev.layerscope.api.Backend;
import dev.layerscope.api.Cluster;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.RanOn;
import dev.layerscope.api.Recipe;
import dev.layerscope.compare.DeviceErrorTable;
import dev.layerscope.compare.walk.MatchedDump;
import dev.layerscope.executorch.Binary;
import dev.layerscope.graph.Sample;
import dev.layerscope.io.progress.Job;
import dev.layerscope.options.Precision;
import dev.layerscope.pipeline.BuildSpec;
import dev.layerscope.pipeline.Lowered;
import dev.layerscope.pipeline.Obstacle;
import dev.layerscope.repair.Workaround;
import dev.layerscope.report.Provenance;
import dev.layerscope.run.CheckedPlace;
import dev.layerscope.run.DumpSource;
import dev.layerscope.run.Dumps;
import dev.layerscope.run.Executable;
import dev.layerscope.samples.SampleStore;
import dev.layerscope.session.Session;
import dev.layerscope.task.TaskProgram;
import dev.layerscope.view.DumpFrame;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;
import tech.tablesaw.api.Table;

/** A program with its samples, and the source of their dumps unless it runs on the host alone. */
public record ProgramRun(
    ResolvedProgram program, Optional<DumpSource> dumpSource, List<Sample> samples)
    implements ResolvedRun {
  public ProgramRun(ResolvedProgram program, DumpSource dumpSource, List<Sample> samples) {
    this(program, Optional.of(dumpSource), samples);
  }

  /** If the recipe does not lower, the report is of the nearest one that does. */
  @Override
  public ReportData report(CompareRequest request, Job job) {
    return orNearest(request, job, (analysis, way) -> analysis.report(request.given(), way, job));
  }

  /** As {@link #report}, for what shows without compiling or running the program. */
  public ReportData inspect(CompareRequest request, Job job) {
    return program.spec().target().backend() == Backend.LPAI
        ? orNearest(request, job, (analysis, way) -> analysis.inspect(request.goal(), way, job))
        : analysis(request).inspect(request.goal(), Optional.empty(), job);
  }

  private ReportData orNearest(
      CompareRequest request,
      Job job,
      BiFunction<Analysis, Optional<Workaround>, ReportData> work) {
    try {
      return work.apply(analysis(request), Optional.empty());
    } catch (LayerscopeException failure) {
      Obstacle obstacle = Obstacle.behind(failure).orElseThrow(() -> failure);
      Workaround workaround =
          requireBuilt("lower").around(obstacle, job).orElseThrow(() -> failure);
      Analysis nearest = with(workaround.recipe(), samples).analysis(request);
      return work.apply(nearest, Optional.of(workaround));
    }
  }

  public Analysis analysis(CompareRequest request) {
    return new Analysis(this, request.settings(program), request.cluster());
  }

  /**
   * The program, for work that builds others from its model. Errors say "Cannot {@code action}".
   */
  public BuiltProgram requireBuilt(String action) {
    Optional<BuiltProgram> built = program.built();
    if (built.isEmpty()) {
      throw new LayerscopeException(
          "Cannot %s: that takes the model and its calibration, and this report has only a finished program. Start from model(...).export().quantize(...)."
              .formatted(action));
    }
    return built.get();
  }

  ProgramRun with(Recipe recipe, List<Sample> others) {
    return new ProgramRun(requireBuilt("repair").with(recipe), dumpSource, others);
  }

  Session session() {
    return program.session();
  }

  RanOn ranOn() {
    return dumpSource.map(DumpSource::ranOn).orElse(RanOn.HOST);
  }

  DeviceErrorTable errorTable() {
    return dumpSource.map(DumpSource::errorTable).orElse(DeviceErrorTable.NONE);
  }

  public Lowered lower(Job job) {
    SampleStore.requireWhole(SampleStore.isWhole(samples));
    job.about(program.pace());
    return program.lower(job);
  }

  /** The program for the tasks of a cluster. */
  TaskProgram forTasks(Lowered lowered, Cluster cluster) {
    return program.forTasks(lowered, (CheckedPlace) dumpSource.orElseThrow(), Optional.of(cluster));
  }

  /** The program for a run that wants only the outputs. An emulator needs no second lowering. */
  Executable outputsOnly(Lowered lowered, Job job) {
    Optional<Binary> plain =
        dumpSource.filter(DumpSource::mayFuseOtherwise).flatMap(_ -> program.plain(job));
    return Executable.plain(plain.or(lowered::binary).orElseThrow(), lowered.network());
  }

  /** A sample's dump, which stays in the cache. */
  public Optional<MatchedDump> dump(Lowered lowered, int sample, Job job) {
    return dumpSource.map(
        source -> {
          try (Dumps dumps = source.open(Executable.of(lowered), samples)) {
            return new MatchedDump(lowered.network(), dumps.keep(sample, job));
          }
        });
  }

  @Override
  public Table saveDump(Path folder, long sample, Job job) {
    Lowered lowered = lower(job);
    return DumpFrame.save(
        DumpFrame.title(program.model(), sample, ranOn()),
        lowered.network(),
        dump(lowered, Sample.checkIndex(sample, samples.size()), job).orElseThrow(),
        folder);
  }

  Provenance provenance(Job job) {
    var versions = new HashMap<>(session().toolchain().versions());
    dumpSource.map(DumpSource::versions).ifPresent(versions::putAll);
    var hashes = new HashMap<>(program.hashes(job));
    hashes.put("samples", Sample.digest(samples));
    return Provenance.of(versions, program.seeds(), hashes);
  }

  /** How many of the samples helped to set the ranges. */
  long samplesSeenInCalibration() {
    BuildSpec spec = program.spec();
    return Precision.of(spec.recipe().precision()).isHalf()
        ? 0
        : Sample.countAmong(samples.stream().map(Sample::digest), spec.calibration());
  }
}
