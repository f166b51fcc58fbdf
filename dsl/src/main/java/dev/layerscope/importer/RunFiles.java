package dev.layerscope.importer;

import com.google.common.collect.Lists;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.RanOn;
import dev.layerscope.compare.DeviceErrorTable;
import dev.layerscope.executorch.Dump;
import dev.layerscope.executorch.DumpFiles;
import dev.layerscope.executorch.EtRecord;
import dev.layerscope.executorch.Pte;
import dev.layerscope.executorch.WrittenBy;
import dev.layerscope.run.RecordedDumps;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * The files of a run that Layerscope did not make.
 *
 * @param name the name of its folder or its program
 * @param dumpSource its dumps, and where they were made
 * @param hasTensors whether the debug buffer is there
 * @param writtenBy the release of ExecuTorch that made them
 */
public record RunFiles(
    String name,
    RecordedDumps dumpSource,
    boolean hasTensors,
    Optional<Pte> program,
    Optional<EtRecord> etRecord,
    Optional<WrittenBy> writtenBy) {
  public static RunFiles in(Path folder) {
    if (!Files.isDirectory(folder)) {
      throw new LayerscopeException(
          "Cannot open %s: it %s. Name the folder that holds the ETDump, the debug buffer, the .pte and the ETRecord."
              .formatted(folder, Files.exists(folder) ? "is not a folder" : "does not exist"));
    }
    DumpFiles files = DumpFiles.find(folder);
    Optional<WrittenBy> writtenBy = requireComparable(folder, files.program(), files.etRecord());
    FolderInputs.protectDump(folder, files);
    List<Dump> dumps = files.buffer().map(files.dump()::in).orElse(files.dump().executions());
    if (dumps.stream().map(RunFiles::outline).distinct().count() > 1) {
      throw new LayerscopeException(
          "Cannot open %s: its executions log different tensors, so it is damaged or has several methods or shapes. Dump one method, with fixed shapes."
              .formatted(files.dump().file()));
    }
    String name = String.valueOf(folder.getFileName());
    var source = new RecordedDumps(dumps, RanOn.ELSEWHERE, DeviceErrorTable.NONE);
    return new RunFiles(
        name, source, files.buffer().isPresent(), files.program(), files.etRecord(), writtenBy);
  }

  /** The release that wrote the files at {@code path}, which must be 1.3 or later. */
  public static Optional<WrittenBy> requireComparable(
      Path path, Optional<Pte> program, Optional<EtRecord> etRecord) {
    Optional<WrittenBy> writtenBy = WrittenBy.of(program, etRecord);
    if (writtenBy.isPresent() && !writtenBy.get().mapsTensors()) {
      throw new LayerscopeException(
          "Cannot compare the layers of %s: ExecuTorch %s wrote it. Before 1.3, ExecuTorch did not record which node each of QNN's tensors belongs to. Lower and run the model again with ExecuTorch 1.3 or later. To list the tensors without a comparison, open a folder that has only the ETDump and the debug buffer."
              .formatted(path, writtenBy.get().release()));
    }
    return writtenBy;
  }

  /** A sentence on the tools that made the files, if they tell. */
  List<String> notes() {
    String sdk =
        program.flatMap(Pte::sdkVersion).map(version -> ", with QNN " + version).orElse("");
    return writtenBy.stream()
        .map(by -> "ExecuTorch %s wrote these files%s.".formatted(by.release(), sdk))
        .toList();
  }

  private static List<String> outline(Dump dump) {
    return Lists.transform(
        dump.entries(), entry -> entry.instruction() + entry.name() + entry.tensor().type());
  }

  List<Dump> dumps() {
    return dumpSource.all();
  }

  /** The ETRecord, if it has the graph that the dump's names refer to. */
  public Optional<EtRecord> graph() {
    return etRecord.filter(EtRecord::hasQnnGraph);
  }

  /** What the files lack for a comparison. */
  public List<String> missing() {
    var missing = new ArrayList<String>();
    if (!hasTensors) {
      missing.add(
          "There is no debug buffer, which holds the tensors, or none that is whole and of this run. Copy the runner's debug_output.bin too.");
    }
    if (program.isEmpty()) {
      missing.add("There is no .pte, which holds the encodings. Add the program that was run.");
    } else if (program.get().spec().isEmpty()
        || dumps().getFirst().all(Dump.Kind.DELEGATE).isEmpty()) {
      missing.add(
          "The dump has no tensor of QNN's. Lower for QNN with dump_intermediate_outputs=True.");
    } else if (program.get().spec().get().knownSoc().isEmpty()) {
      missing.add(
          "The program is for QNN's %s, which Layerscope does not know, so its encodings cannot be read."
              .formatted(program.get().spec().get().chipNames()));
    }
    if (graph().isEmpty()) {
      missing.add(
          (etRecord.isEmpty()
                  ? "There is no ETRecord, which holds the graph and the weights."
                  : "The ETRecord lacks the graph after QNN's passes.")
              + " Lower with to_edge_transform_and_lower_to_qnn(..., generate_etrecord=True), and save program.get_etrecord().");
    }
    return missing;
  }
}
