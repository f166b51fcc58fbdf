package dev.layerscope.run;

import dev.layerscope.device.Timed;
import dev.layerscope.executorch.Dump;
import dev.layerscope.graph.Sample;
import dev.layerscope.io.progress.Job;
import dev.layerscope.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;

/** A program with samples and a place to run them, of which only outputs and times are wanted. */
public record PlainRun(CheckedPlace place, Executable program, List<Sample> samples) {
  public List<List<Tensor>> outputs(Job job) {
    var outputs = new ArrayList<List<Tensor>>();
    try (Dumps dumps = place.open(program, samples)) {
      while (outputs.size() < samples.size()) {
        Dump dump = dumps.get(outputs.size(), job, () -> {});
        outputs.add(dump.all(Dump.Kind.OUTPUT).stream().map(Dump.Entry::read).toList());
        dumps.release(false, false);
      }
    }
    return List.copyOf(outputs);
  }

  public Timed time(Timed.Rounds rounds, Job job) {
    try (CachedDumps dumps = place.open(program, samples)) {
      return dumps.time(rounds, job);
    }
  }
}
