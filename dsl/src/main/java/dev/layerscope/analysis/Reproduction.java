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
import dev.layerscope.pipeline.Lowered;
import dev.layerscope.report.LayerFinder;
import dev.layerscope.script.Isolation;
import dev.layerscope.session.Session;
import dev.layerscope.worker.Torch;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Writes the script that shows a fault of the backend in one operator. */
public final class Reproduction {
  private Reproduction() {}

  /** Returns the script. */
  public static Path write(FindingData fault, ReportData report, String folder) {
    if (!Causes.isReproducible(fault.cause(), fault.blame())
        || report.source().analysis().run().dumpSource().isEmpty()) {
      throw new LayerscopeException(
          "Cannot reproduce %s at %s: only a fault of the backend in one operator, from a run on a device, has a reproduction. %s"
              .formatted(fault.cause(), fault.at().name(), fault.advice()));
    }
    ProgramRun run = report.source().analysis().run();
    int sample = report.results().worstSample();
    Layer layer = alarmed(fault, report.results().layers());
    Path script = Io.path(folder).toAbsolutePath().resolve("reproduce.py");
    Io.requireWritable(script);
    return Session.withJob(
        job -> {
          Lowered lowered = run.lower(job);
          MatchedDump dump = run.dump(lowered, sample, job).orElseThrow();
          try (Torch torch = run.session().torch()) {
            OneOp op =
                Isolation.of(
                    torch, lowered.network(), layer.info().node(), run.samples().get(sample), dump);
            return job.stage(
                "reproduce",
                () ->
                    run.session()
                        .scripts()
                        .reproduction(
                            run.program().spec(),
                            op,
                            limit(layer, lowered.network()),
                            fault.cause() + ": " + fault.evidence(),
                            script));
          }
        });
  }

  /**
   * The layer to reproduce. A finding at a reshape is named for its neighbour, which has no alarm.
   */
  private static Layer alarmed(FindingData fault, List<Layer> layers) {
    return Stream.concat(Stream.of(fault.at().name()), fault.layers().stream())
        .map(name -> LayerFinder.find(layers, name))
        .filter(found -> found.alarm().isPresent())
        .findFirst()
        .orElseGet(() -> LayerFinder.find(layers, fault.at().name()));
  }

  /** The script always tests the RMS and the maximum. This is any other limit that was passed. */
  private static Optional<OneOp.Limit> limit(Layer layer, Network network) {
    Node node = network.graph().node(layer.info().node()).orElseThrow();
    int channels = new Structure(network).channelAxis(node.result());
    return layer.alarm().flatMap(alarm -> Limits.onGainOrMean(alarm, channels));
  }
}
