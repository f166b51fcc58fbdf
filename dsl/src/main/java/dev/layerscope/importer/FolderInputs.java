package dev.layerscope.importer;

import dev.layerscope.disk.UsedFiles;
import dev.layerscope.executorch.DumpFiles;
import dev.layerscope.executorch.InputList;
import dev.layerscope.executorch.Pte;
import dev.layerscope.io.Io;
import dev.layerscope.samples.InputListReader;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Set;

/**
 * Keeps outputs from replacing the inputs that the user does not name, but that are found in a
 * folder. A report may still be written into such a folder, and written again.
 */
public final class FolderInputs {
  private FolderInputs() {}

  /** A saved program is its manifest, the files that this names, and its two lists. */
  public static void protectSaved(Path manifest, Set<String> files, String calibration) {
    UsedFiles.addInput(manifest, "saved program's");
    files.forEach(name -> UsedFiles.addInput(manifest.resolveSibling(name), "saved program's"));
    InputListReader.protect(manifest.resolveSibling(InputList.FILE));
    InputListReader.protect(manifest.resolveSibling(calibration));
  }

  public static void protectBeside(Pte program) {
    InputListReader.protect(program.file().resolveSibling(InputList.FILE));
    DumpFiles.recordsBeside(program).forEach(file -> UsedFiles.addInput(file, "ETRecord"));
  }

  static void protectDump(Path folder, DumpFiles files) {
    UsedFiles.addInput(files.dump().file(), "ETDump");
    files.buffer().ifPresent(file -> UsedFiles.addInput(file, "debug buffer"));
    files.program().ifPresent(program -> UsedFiles.addInput(program.file(), "program"));
    files.etRecord().ifPresent(etRecord -> UsedFiles.addInput(etRecord.file(), "ETRecord"));
    for (Path file : Io.get("list " + folder, () -> Io.list(folder))) {
      String name = file.toString().toLowerCase(Locale.ROOT);
      if (name.endsWith(".txt")) {
        InputListReader.protect(file);
      } else if (name.endsWith(".npy") || name.endsWith(".npz")) {
        UsedFiles.addInput(file, "sample");
      }
    }
  }
}
