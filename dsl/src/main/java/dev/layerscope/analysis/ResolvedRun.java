package dev.layerscope.analysis;

import dev.layerscope.io.progress.Job;
import java.nio.file.Path;
import tech.tablesaw.api.Table;

/** A run whose program and samples are at hand, or the dump of one that cannot be compared. */
public interface ResolvedRun {
  ReportData report(CompareRequest request, Job job);

  /** Saves a sample's tensors into a folder, and lists them. */
  Table saveDump(Path folder, long sample, Job job);
}
