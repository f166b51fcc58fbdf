package dev.layerscope.program;

import dev.layerscope.analysis.CompareRequest;
import dev.layerscope.analysis.ReportData;
import dev.layerscope.analysis.ResolvedRun;
import dev.layerscope.analysis.ShippedProgram;
import dev.layerscope.api.CompareOption;
import dev.layerscope.api.Device;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Place;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Target;
import dev.layerscope.executorch.Binary;
import dev.layerscope.graph.Network;
import dev.layerscope.io.progress.Job;
import dev.layerscope.run.PlainRun;
import dev.layerscope.samples.SampleSource;
import dev.layerscope.session.Session;
import java.nio.file.Path;

/** What a program comes from: a model, a saved program, or a .pte of the user's own. */
public interface ProgramSource {

  Session session();

  /** The same program, with nothing read from the cache or written to it. */
  ProgramSource uncached();

  /** The samples of a run that names none. */
  SampleSource samples();

  /** Runs the samples, and compares every layer. */
  default ReportData compare(Place place, SampleSource samples, CompareOption... options) {
    return compare(place, samples, CompareRequest.of(options));
  }

  default ReportData compare(Place place, SampleSource samples, CompareRequest request) {
    request.cluster().ifPresent(_ -> requirePortable(place));
    return Session.withJob(job -> resolve(place, samples, job).report(request, job));
  }

  /**
   * Fails, before any slow work, if it is plain already that Spark cannot run this in that place.
   */
  default void requirePortable(Place place) {
    if (place instanceof Device) {
      throw new LayerscopeException(
          "Spark's executors run emulators, and cannot reach a device. Run on emulator(), or leave the cluster out.");
    }
  }

  /** The program as it ships to a place, with its graph. */
  ShippedProgram shipped(Place place, Job job);

  /** This program, for work that needs its model. {@code action} completes "Cannot ...". */
  default ModelProgram requireModel(String action) {
    throw new LayerscopeException(
        "Cannot %s a program that is compiled already. Start from model(...).export().quantize(...).lower(...)."
            .formatted(action));
  }

  /** Checks the place, and finds the samples and the program that dumps. */
  ResolvedRun resolve(Place place, SampleSource samples, Job job);

  /** As {@link #resolve}, for the program that does not dump. */
  PlainRun plain(Place place, SampleSource samples, Job job);

  /** The program as it ships to a place, which need not be at hand. */
  Binary binary(Place place, Job job);

  /** A .pte of the program, for any place. */
  default Path anyBinary(Job job) {
    return binary(Device.of(""), job).file();
  }

  /** The graph with its partitions, which takes no compiling. */
  Partitioned partitioned(Job job);

  /** A graph with its partitions, and what it was lowered with. */
  record Partitioned(Network network, Recipe recipe, Target target) {}

  /** A name for headings. */
  String title();

  /** The reason why a program that has no taps shows nothing in direct mode. */
  static LayerscopeException noDumpInDirectMode() {
    return new LayerscopeException(
        "Cannot dump in direct mode: ExecuTorch's runtime on the DSP has no dump. Choose tensors with program.taps(...) (--tap), which returns them as outputs and gives the same report; or use RPC mode, without direct(...), which dumps every tensor.");
  }
}
