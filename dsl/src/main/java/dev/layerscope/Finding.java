package dev.layerscope;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.api.Blame;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.RanOn;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Results;
import dev.layerscope.compare.Isolation;
import dev.layerscope.compare.Limits;
import dev.layerscope.compare.MatchedDump;
import dev.layerscope.compare.Structure;
import dev.layerscope.diagnose.Case;
import dev.layerscope.diagnose.Diagnosis;
import dev.layerscope.diagnose.Fault;
import dev.layerscope.diagnose.Remedy;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.io.Io;
import dev.layerscope.toolchain.Lowered;
import dev.layerscope.toolchain.OneOp;
import dev.layerscope.toolchain.Torch;
import dev.layerscope.view.LayerFinder;
import dev.layerscope.view.Text;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.stream.Stream;

/**
 * One thing that is wrong: where, why, at what cost, and what to do. docs/causes.md has them all.
 */
public final class Finding {
  private final Fault fault;
  private final Basis basis;
  private final Results results;

  Finding(Fault fault, Basis basis, Results results) {
    this.fault = fault;
    this.basis = basis;
    this.results = results;
  }

  /** The cause's id, such as {@code mask-constant}. */
  public String cause() {
    return fault.cause();
  }

  public Blame blame() {
    return fault.blame();
  }

  /** The layer that costs the most, or where the loss begins. */
  public String layer() {
    return fault.at().name();
  }

  /** That layer's module. */
  public String module() {
    return fault.at().module();
  }

  /** That layer's file and line. */
  public String source() {
    return fault.at().source();
  }

  /** Every layer with this fault, in graph order. */
  public List<String> layers() {
    return fault.layers();
  }

  /** The worst output's SQNR in dB if this were the only fault. Findings are ranked by it. */
  public OptionalDouble sqnrAlone() {
    return fault.alone();
  }

  /** What was seen, in words and numbers. */
  public String evidence() {
    return fault.evidence();
  }

  /** What to do. */
  public String fix() {
    return fault.advice();
  }

  /** The recipe that was run, with this fix added; if a recipe can fix it. */
  public Optional<Recipe> recipe() {
    return fault.remedies().stream().findFirst().map(Remedy::recipe);
  }

  /**
   * For a fault of the backend, writes the operator alone, with the inputs that it had on the
   * device, and a script that runs it without Layerscope. Returns the script.
   */
  @CanIgnoreReturnValue
  public Path reproduce(String folder) {
    if (!Diagnosis.isOneOperators(fault) || basis.trial().ranOn() == RanOn.HOST) {
      throw new LayerscopeException(
          "Cannot reproduce %s at %s: only a fault of the backend in one operator, from a run on a device, has a reproduction. %s"
              .formatted(cause(), layer(), fix()));
    }
    Trial trial = basis.trial();
    int worstSample = results.worstSample();
    Case.Making made = trial.origin().making();
    Path script = Io.path(folder).toAbsolutePath().resolve("reproduce.py");
    Io.requireWritable(script);
    return Workbench.withJob(
        job -> {
          Lowered lowered = trial.lower(job);
          MatchedDump dump = trial.dump(lowered, worstSample, job);
          try (Torch torch = trial.workbench().torch()) {
            OneOp op =
                Isolation.of(
                    torch,
                    lowered.network(),
                    alarmed().info().node(),
                    trial.samples().get(worstSample),
                    dump);
            return job.stage(
                "reproduce",
                () ->
                    trial
                        .workbench()
                        .scripts()
                        .reproduction(
                            made.recipe(),
                            made.target(),
                            op,
                            limit(lowered.network()),
                            cause() + ": " + evidence(),
                            script));
          }
        });
  }

  /** The layer to reproduce. A reshape's finding bears the name of a layer that has no alarm. */
  private Layer alarmed() {
    return Stream.concat(Stream.of(layer()), layers().stream())
        .map(name -> LayerFinder.find(results.layers(), name))
        .filter(found -> found.alarm().isPresent())
        .findFirst()
        .orElseGet(() -> LayerFinder.find(results.layers(), layer()));
  }

  /** The script always tests the RMS and the maximum. This is any other limit that was passed. */
  private Optional<OneOp.Limit> limit(Network network) {
    Node node = network.graph().node(alarmed().info().node()).orElseThrow();
    int channels = new Structure(network).channelAxis(node.outputs().getFirst().name());
    return alarmed().alarm().flatMap(alarm -> Limits.onGainOrMean(alarm, channels));
  }

  @Override
  public String toString() {
    return Text.finding(fault);
  }
}
