package dev.layerscope.analysis;

import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.compare.Limits;
import dev.layerscope.compare.walk.MatchedDump;
import dev.layerscope.diagnose.causes.Causes;
import dev.layerscope.finding.FindingData;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.OneOp;
import dev.layerscope.graph.Structure;
import dev.layerscope.io.Io;
import dev.layerscope.pipeline.BuildSpec;
import dev.layerscope.pipeline.Lowered;
import dev.layerscope.report.LayerFinder;
import dev.layerscope.script.Isolation;
import dev.layerscope.script.Scripts;
import dev.layerscope.session.Session;
import dev.layerscope.worker.Torch;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Writes the script that shows a fault of the backend in one operator. */
public final class Reproduction {
  private Reproduction() {}

  /** Writes the script into {@code folder}, and returns its path. */
  public static Path write(FindingData finding, ReportData report, String folder) {
    if (!Causes.isReproducible(finding.cause(), finding.blame())
        || report.source().analysis().run().dumpSource().isEmpty()) {
      throw new LayerscopeException(
          "Cannot reproduce %s at %s: only a fault of the backend in one operator, from a run on a device, has a reproduction. %s"
              .formatted(finding.cause(), finding.at().name(), finding.advice()));
    }
    ProgramRun run = report.source().analysis().run();
    int sample = report.results().worstSample();
    Layer layer = alarmed(finding, report.results().layers());
    Path script = Io.path(folder).toAbsolutePath().resolve("reproduce.py");
    Io.requireWritable(script);
    return Session.withJob(
        job -> {
          Lowered lowered = run.lower(job);
          MatchedDump dump = run.dump(lowered, sample, job).orElseThrow();
          try (Torch torch = run.session().torch()) {
            Network network = lowered.network();
            OneOp op =
                Isolation.of(torch, network, layer.info().node(), run.samples().get(sample), dump);
            Scripts scripts = run.session().scripts();
            BuildSpec spec = run.program().spec();
            String about = finding.cause() + ": " + finding.evidence();
            return job.stage(
                "reproduce",
                () -> scripts.reproduction(spec, op, limit(layer, network), about, script));
          }
        });
  }

  /** The layer to reproduce. A reshape's finding is named for a neighbour, which has no alarm. */
  private static Layer alarmed(FindingData finding, List<Layer> layers) {
    return Stream.concat(Stream.of(finding.at().name()), finding.layers().stream())
        .map(name -> LayerFinder.find(layers, name))
        .filter(found -> found.alarm().isPresent())
        .findFirst()
        .orElseGet(() -> LayerFinder.find(layers, finding.at().name()));
  }

  /** The script always tests the RMS and the maximum. This is any other limit that was exceeded. */
  private static Optional<OneOp.Limit> limit(Layer layer, Network network) {
    Node node = network.graph().node(layer.info().node()).orElseThrow();
    int channels = new Structure(network).channelAxis(node.result());
    return layer.alarm().flatMap(alarm -> Limits.onGainOrMean(alarm, channels));
  }
}
