package dev.layerscope;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Place;
import dev.layerscope.graph.Sample;
import dev.layerscope.io.Job;
import java.util.List;

/** What stands behind a {@link Program}: a model, a saved program, or a .pte of the user's own. */
interface Blueprint {
  /** A program that does not dump, ready to run. */
  record Plain(Venue venue, Executable program, List<Sample> samples) {}

  Workbench workbench();

  /** The same program, with nothing read from the cache or written to it. */
  Blueprint uncached();

  /** The samples of a run that names none. */
  Samples samples();

  /** All that a look at the intermediates needs. */
  Basis resolve(Place place, Samples samples, Job job);

  /** All that the outputs alone need. */
  Plain plain(Place place, Samples samples, Job job);

  /** The reason why a program that has no taps shows nothing in direct mode. */
  static LayerscopeException noDumpInDirectMode() {
    return new LayerscopeException(
        "Cannot dump in direct mode: ExecuTorch's runtime on the DSP has no dump. Choose tensors with program.taps(...) (--tap), which returns them as outputs and gives the same report; or use RPC mode, without direct(...), which dumps every tensor.");
  }
}
