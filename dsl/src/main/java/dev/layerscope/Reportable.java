package dev.layerscope;

import dev.layerscope.io.Job;
import java.nio.file.Path;
import tech.tablesaw.api.Table;

/** A basis from which a report is still to be made. */
interface Reportable {
  Report report(Request request, Job job);

  /** Saves a sample's tensors into a folder, and lists them. */
  Table dump(Path folder, long sample, Job job);
}
