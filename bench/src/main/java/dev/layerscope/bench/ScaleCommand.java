package dev.layerscope.bench;

import com.google.common.base.Joiner;
import dev.layerscope.Exported;
import dev.layerscope.Layerscope;
import dev.layerscope.Program;
import dev.layerscope.Samples;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.RanOn;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Results;
import dev.layerscope.api.Side;
import dev.layerscope.api.Soc;
import dev.layerscope.cache.Cache;
import dev.layerscope.cache.Scratch;
import dev.layerscope.compare.Comparison;
import dev.layerscope.compare.DeviceErrorTable;
import dev.layerscope.compare.LayerDetail;
import dev.layerscope.compare.SelfCheck;
import dev.layerscope.compare.Settings;
import dev.layerscope.compare.Statistics;
import dev.layerscope.compare.walk.MatchedDump;
import dev.layerscope.diagnose.Diagnoser;
import dev.layerscope.diagnose.causes.DiagnosisContext;
import dev.layerscope.executorch.Dump;
import dev.layerscope.finding.Diagnosis;
import dev.layerscope.forecast.Forecaster;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Sample;
import dev.layerscope.pipeline.BuildSpec;
import dev.layerscope.report.Document;
import dev.layerscope.report.Provenance;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.view.Csv;
import dev.layerscope.view.DepthPlot;
import dev.layerscope.view.HeatMap;
import dev.layerscope.view.JsonReport;
import dev.layerscope.view.ModuleFrame;
import dev.layerscope.view.Text;
import dev.layerscope.view.chart.Plotly;
import dev.layerscope.view.diagram.FoldedGraph;
import dev.layerscope.view.diagram.GraphSvg;
import dev.layerscope.whatif.WhatIfRunner;
import dev.layerscope.worker.Installation;
import dev.layerscope.worker.Torch;
import dev.layerscope.worker.Worker;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.function.IntToDoubleFunction;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** {@code layerscope bench scale}. docs/speed.md has the method. */
@Command(
    name = "scale",
    description =
        "Compares huge synthetic dumps and graphs in a heap of 1 GB, at a quarter of their size and whole.",
    footer = "%nExit status: 0 if four times the size takes at most five times as long, 1 if not.")
final class ScaleCommand implements Callable<Integer> {
  private static final long HEAP = 1L << 30;

  enum Part {
    NODES,
    SAMPLES,
    DUMP,
    TENSOR
  }

  @Option(
      names = "--only",
      paramLabel = "PART",
      split = ",",
      description = "Some of: nodes, samples, dump, tensor.")
  List<Part> parts = List.of(Part.values());

  @Override
  public Integer call() throws IOException, InterruptedException {
    if (Runtime.getRuntime().maxMemory() > HEAP) {
      String launcher = System.getenv("LAYERSCOPE_LAUNCHER");
      String only = Joiner.on(',').join(parts);
      var again = new ProcessBuilder(launcher, "bench", "scale", "--only", only).inheritIO();
      again.environment().put("_JAVA_OPTIONS", "-Xmx" + HEAP);
      return again.start().waitFor();
    }
    Layerscope.onProgress(_ -> {});
    Installation tools = Installation.from(System.getenv());
    Cache cache = tools.cache().throwaway();
    boolean met = true;
    try (var worker = new Worker(tools, cache)) {
      var _ = compare(worker, cache, 300, 100_000); // The worker starts, and Java compiles.
      System.out.println(Ratio.HEADING);
      for (Part part : parts) {
        Ratio ratio = measure(part, worker, cache);
        System.out.println(ratio);
        met &= ratio.isMet();
      }
    }
    return met ? 0 : 1;
  }

  private static Ratio measure(Part part, Worker worker, Cache cache) {
    return switch (part) {
      case NODES -> ratio("10,000 nodes", share -> compare(worker, cache, 2500 * share, 64));
      case SAMPLES -> samples();
      case DUMP ->
          ratio("A dump of 4.4 GB", share -> compare(worker, cache, 275 * share, 4_000_000));
      case TENSOR ->
          ratio("Tensors of 2.2 GB", share -> compare(worker, cache, 1, 137_500_000L * share));
    };
  }

  private static Ratio ratio(String work, IntToDoubleFunction seconds) {
    double quarter = seconds.applyAsDouble(1);
    return new Ratio(work + ", against a quarter", seconds.applyAsDouble(4), quarter, "s", 5);
  }

  private static double timed(Runnable work) {
    long start = System.nanoTime();
    work.run();
    return (System.nanoTime() - start) / 1e9;
  }

  /** Times whole comparisons on the emulator. */
  private static Ratio samples() {
    Exported model = Layerscope.example("topk").uncached().export();
    Program program = model.quantize(Recipe.A8W8).lower(Layerscope.htp(Soc.SM8850));
    var _ = program.run(Layerscope.emulator()).compare();
    return ratio("1,000 samples", share -> timed(() -> compareRandomSamples(program, share)));
  }

  private static void compareRandomSamples(Program program, int share) {
    long count = 250L * share;
    double[] values = new Random(share).doubles(30 * count).toArray();
    Samples samples = Layerscope.samples(Tensor.of(values, count, 3, 10));
    require(program.run(Layerscope.emulator(), samples).compare().results().samples() == count);
  }

  /** Times the work from the worker's graph and a dump to the findings and the views. */
  private static double compare(Worker worker, Cache cache, int layers, long values) {
    try (Scratch.Folder folder = cache.newFolder()) {
      cache.requireRoom(values * (layers + 60L), "write a synthetic dump");
      var made = new Synthetic(layers, values, folder.path());
      Sample sample = made.sample();
      Dump dump = made.dump();
      return timed(
          () -> {
            Network network = made.network();
            Document document =
                document(worker, cache, network, sample, new MatchedDump(network, dump));
            requireRight(document, made.faulty());
          });
    }
  }

  /** Requires the planted fault to be the only finding, and every view to have content. */
  private static void requireRight(Document document, int faulty) {
    List<String> found = document.findings().stream().map(finding -> finding.at().name()).toList();
    require(document.results().checks().unmatched().isEmpty());
    require(found.equals(faulty == 0 ? List.of() : List.of("neg_" + faulty)));
    require(
        Stream.of(
                Text.report(document),
                Csv.of(document),
                JsonReport.of(document, Map.of()),
                Plotly.of(DepthPlot.deviations(document)),
                Plotly.of(HeatMap.of(document)),
                GraphSvg.of(FoldedGraph.whole(document)),
                ModuleFrame.of(document, 2))
            .noneMatch(view -> view.toString().isEmpty()));
  }

  private static Document document(
      Worker worker, Cache cache, Network network, Sample sample, MatchedDump dump) {
    var settings = new Settings(Side.FLOAT, true, List.of(), Optional.empty());
    Results results;
    List<LayerDetail> details;
    try (var torch = new Torch(worker, cache)) {
      var comparison = new Comparison(torch, network, settings);
      Statistics sums = comparison.measure(0, sample, dump);
      OptionalDouble none = OptionalDouble.empty();
      var checks = new SelfCheck(none, none, none, Map.of());
      results =
          comparison.results(
              sums, checks, RanOn.HTP_EMULATOR, DeviceErrorTable.NONE, Optional.empty());
      details = comparison.details(sums);
    }
    try (var torch = new Torch(worker, cache)) {
      var spec = new BuildSpec(Recipe.A8W8, Layerscope.htp(Soc.SM8850), List.of(sample));
      var whatIfs = new WhatIfRunner(torch, network, settings);
      var run = new DiagnosisContext.DeviceRun(() -> dump, List::of, _ -> "");
      var context = new DiagnosisContext(spec, whatIfs, results, List.of(sample), Optional.of(run));
      return new Document(
          "synthetic",
          "A8W8",
          "htp(SM8850)",
          results,
          Diagnoser.diagnose(context, Diagnosis.DEFAULT_GOAL, Forecaster.NONE),
          true,
          details,
          Provenance.of(Map.of(), Map.of(), Map.of()));
    }
  }

  private static void require(boolean right) {
    if (!right) {
      throw new LayerscopeException(
          "The report is not that of the synthetic run, so its time means nothing.");
    }
  }
}
