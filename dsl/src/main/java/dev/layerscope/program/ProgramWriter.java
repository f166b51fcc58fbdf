package dev.layerscope.program;

import dev.layerscope.align.NetworkReader;
import dev.layerscope.align.OperatorAllowlist;
import dev.layerscope.analysis.BuiltProgram;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Target;
import dev.layerscope.compare.SelfCheck;
import dev.layerscope.executorch.Binary;
import dev.layerscope.executorch.InputList;
import dev.layerscope.graph.Sample;
import dev.layerscope.io.Digest;
import dev.layerscope.io.Io;
import dev.layerscope.io.Json;
import dev.layerscope.io.progress.Job;
import dev.layerscope.pipeline.Lowered;
import dev.layerscope.worker.Torch;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.TreeMap;
import java.util.UUID;

/** Writes a program's folder, which appears whole or not at all. */
public final class ProgramWriter {
  private final Path folder;

  /** Fails now, and not after a long compilation, if the folder is no good. */
  public ProgramWriter(Path folder) {
    this.folder = folder.toAbsolutePath().normalize();
    Io.requireNewFolder(this.folder);
  }

  public Path save(BuiltProgram built, List<Sample> samples, Job job) {
    if (built.plan().model().isDynamic()) {
      throw new LayerscopeException(
          "Cannot save a program with dynamic axes: the folder's samples have one shape. program.writePte(file) writes the program alone.");
    }
    if (built.plan().model().quantized()) {
      throw new LayerscopeException(
          "Cannot save a program whose model was quantized already: the folder holds float weights. program.writePte(file) writes the program alone.");
    }
    Lowered lowered = built.lowerExactly(job);
    OperatorAllowlist.requireArithmetic(lowered.network(), folder);
    Binary plain = built.plain(job).orElseThrow();
    SelfCheck check;
    try (Torch torch = built.session().torch()) {
      check = job.stage("check", () -> built.check(torch, lowered, job));
    }
    Path draft = folder.resolveSibling("." + UUID.randomUUID() + ".partial");
    try {
      Io.run(
          "save the program to " + folder,
          () -> {
            Files.createDirectories(draft);
            Path compiled = lowered.binary().orElseThrow().file();
            for (String name :
                List.of(Lowered.PROGRAM, NetworkReader.GRAPH, NetworkReader.CONSTANTS)) {
              Files.copy(compiled.resolveSibling(name), draft.resolve(name));
            }
            Files.copy(plain.file(), draft.resolve(Manifest.PLAIN));
            InputList.write(draft.resolve(InputList.FILE), "", samples);
            InputList.write(
                draft.resolve(Manifest.CALIBRATION),
                "calibration",
                built.plan().recipe().isQuantized() ? built.plan().calibration() : List.of());
            Files.writeString(
                draft.resolve(Manifest.FILE),
                Json.tree(manifest(built, check, draft)).toPrettyString() + "\n");
            Path destination = Files.exists(folder) ? folder.toRealPath() : folder;
            Files.move(draft, destination, StandardCopyOption.ATOMIC_MOVE);
          });
      return folder;
    } finally {
      Io.deleteQuietly(draft);
    }
  }

  private static Manifest manifest(BuiltProgram built, SelfCheck check, Path draft)
      throws IOException {
    var files = new TreeMap<String, String>();
    for (Path file : Io.list(draft)) {
      // Lists may be edited, and a checkout may change their line ends.
      if (!file.toString().endsWith(".txt")) {
        files.put(String.valueOf(file.getFileName()), Digest.ofFile(file));
      }
    }
    Target target = built.plan().target();
    return new Manifest(
        Manifest.FORMAT,
        built.model(),
        built.plan().recipe(),
        target.backend(),
        target.soc(),
        target.isRehearsal(),
        target.lpaiOptions(),
        built.plan().mode().environment(),
        check.floatSqnr(),
        check.quantizedSqnr(),
        built.notes(),
        files,
        target.options());
  }
}
