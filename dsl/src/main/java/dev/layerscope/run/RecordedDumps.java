package dev.layerscope.run;

import dev.layerscope.api.RanOn;
import dev.layerscope.compare.DeviceErrorTable;
import dev.layerscope.executorch.Dump;
import dev.layerscope.graph.Sample;
import dev.layerscope.io.progress.Job;
import java.util.List;

/** Dumps that exist already, one for each sample. */
public record RecordedDumps(List<Dump> all, RanOn ranOn, DeviceErrorTable errorTable)
    implements DumpSource, Dumps {
  @Override
  public Dumps open(Executable program, List<Sample> samples) {
    return this;
  }

  @Override
  public Dump keep(int sample, Job job) {
    return all.get(sample);
  }
}
