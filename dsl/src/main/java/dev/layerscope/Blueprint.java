package dev.layerscope;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Place;
import dev.layerscope.device.Timed;
import dev.layerscope.executorch.Binary;
import dev.layerscope.executorch.Dump;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Sample;
import dev.layerscope.io.Job;
import dev.layerscope.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;

/** What stands behind a {@link Program}: a model, a saved program, or a .pte of the user's own. */
interface Blueprint {
  /** A program that does not dump, ready to run. */
  record Plain(Venue venue, Executable program, List<Sample> samples) {
    List<List<Tensor>> outputs(Workbench workbench, Job job) {
      var outputs = new ArrayList<List<Tensor>>();
      try (var dumps = new Dumps(workbench.cache(), venue, program, samples)) {
        while (outputs.size() < samples.size()) {
          outputs.add(
              dumps.get(outputs.size(), job, () -> {}).all(Dump.Kind.OUTPUT).stream()
                  .map(Dump.Entry::read)
                  .toList());
          dumps.settle(false, false);
        }
      }
      return List.copyOf(outputs);
    }

    Timed time(Timed.Rounds rounds, Workbench workbench, Job job) {
      try (var dumps = new Dumps(workbench.cache(), venue, program, samples)) {
        return dumps.time(rounds, job);
      }
    }
  }

  Workbench workbench();

  /** The same program, with nothing read from the cache or written to it. */
  Blueprint uncached();

  /** The samples of a run that names none. */
  Samples samples();

  /** All that a look at the intermediates needs. */
  Reportable resolve(Place place, Samples samples, Job job);

  /** All that the outputs alone need. */
  Plain plain(Place place, Samples samples, Job job);

  /** The program as it ships to a place, which need not be at hand. */
  Binary binary(Place place, Job job);

  /** The graph with its partitions, which takes no compiling. */
  Network network(Job job);

  /** A name for headings. */
  String title();

  /** The reason why a program that has no taps shows nothing in direct mode. */
  static LayerscopeException noDumpInDirectMode() {
    return new LayerscopeException(
        "Cannot dump in direct mode: ExecuTorch's runtime on the DSP has no dump. Choose tensors with program.taps(...) (--tap), which returns them as outputs and gives the same report; or use RPC mode, without direct(...), which dumps every tensor.");
  }
}
