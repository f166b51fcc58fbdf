package dev.layerscope.executorch;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Lists;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.io.Cancellation;
import dev.layerscope.io.Io;
import dev.layerscope.text.Numbers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * The files that a run of ExecuTorch left in a folder, recognized by their content.
 *
 * @param buffer the ETDump's debug buffer
 */
public record DumpFiles(
    EtDump dump, Optional<Path> buffer, Optional<Pte> program, Optional<EtRecord> etRecord) {
  private static final List<String> OTHER_FORMATS = List.of("PK\3\4", "\177ELF");

  public static DumpFiles find(Path folder) {
    List<Path> files = filesIn(folder);
    Optional<Path> dumpFile = only(files.stream().filter(EtDump::isOne).toList(), "ETDumps");
    if (dumpFile.isEmpty()) {
      throw new LayerscopeException(
          "Cannot open %s: none of its %s is an ETDump. Give the folder that holds the runner's etdump.etdp and debug_output.bin, with the .pte and the ETRecord."
              .formatted(folder, Numbers.count(files.size(), "file")));
    }
    EtDump dump = EtDump.read(dumpFile.get());
    if (dump.executions().isEmpty()) {
      throw new LayerscopeException(
          "Cannot open %s: it logs no tensor. Compile with dump_intermediate_outputs=True, and run with --dump_intermediate_outputs."
              .formatted(dump.file()));
    }
    Optional<Path> buffer = buffer(dump, files);
    Predicate<Path> fitsDump =
        file -> Pte.read(file).foreignIn(dump.executions().getFirst()).isEmpty();
    List<Path> programs = narrow(ofKind(files, Pte::isOne, ".*\\.pte", "a .pte"), fitsDump);
    Optional<Pte> program = only(programs, "programs that fit the ETDump").map(Pte::read);
    List<Path> records =
        ofKind(files, EtRecord::isOne, "etrecord\\.bin|.*\\.etrecord", "an ETRecord");
    return new DumpFiles(dump, buffer, program, only(records, "ETRecords").map(EtRecord::read));
  }

  /** The files of a format. If there are none, a file with the usual name counts as damaged. */
  private static List<Path> ofKind(
      List<Path> files, Predicate<Path> isOne, String usualName, String format) {
    List<Path> found = files.stream().filter(isOne).toList();
    for (Path file : files) {
      if (found.isEmpty() && String.valueOf(file.getFileName()).matches(usualName)) {
        throw Region.of(file, format).damaged("it does not start as one does");
      }
    }
    return found;
  }

  /**
   * Of several files, those that fit. Users keep the program that they ship, and older ones, beside
   * the one that ran.
   */
  private static List<Path> narrow(List<Path> files, Predicate<Path> fits) {
    if (files.size() < 2) {
      return files;
    }
    var fitting = new ArrayList<Path>();
    for (Path file : files) {
      try {
        if (fits.test(file)) {
          fitting.add(file);
        }
      } catch (LayerscopeException e) {
        Cancellation.rethrow(e); // Otherwise the file is unreadable, so it does not fit.
      }
    }
    return fitting.isEmpty() ? files : fitting;
  }

  /** The ETRecord in a program's folder; or, of several, the one that has its instructions. */
  public static Optional<EtRecord> recordBeside(Pte program) {
    return only(
            narrow(recordsBeside(program), file -> EtRecord.read(file).describes(program)),
            "ETRecords")
        .map(EtRecord::read);
  }

  public static List<Path> recordsBeside(Pte program) {
    Path folder = requireNonNull(program.file().getParent());
    return filesIn(folder).stream().filter(EtRecord::isOne).toList();
  }

  private static List<Path> filesIn(Path folder) {
    return Io.get("list " + folder, () -> Io.list(folder)).stream()
        .filter(file -> Files.isRegularFile(file) && Files.isReadable(file))
        .toList();
  }

  private static Optional<Path> buffer(EtDump dump, List<Path> files) {
    List<Path> unknown = files.stream().filter(file -> !hasHeader(file)).toList();
    List<Path> fitting = unknown.stream().filter(dump::fits).toList();
    // The name decides, since a file of zeros fits any dump, and a sample's file fits a tiny one.
    List<Path> named = fitting.stream().filter(DumpFiles::isNamedAsBuffer).toList();
    List<Path> best = named.isEmpty() ? fitting : named;
    Path misfit = unknown.stream().filter(DumpFiles::isNamedAsBuffer).findFirst().orElse(null);
    if (best.isEmpty() && misfit != null) {
      long size = misfit.toFile().length();
      String reason =
          size < dump.usedBytes()
              ? "the buffer has %s bytes, and the tensors need %s, so it is cut short or from a different build"
                  .formatted(size, dump.usedBytes())
              : "the buffer holds other tensors, or only zeros for the last ones, so it is damaged or from a different build";
      throw new LayerscopeException(
          "Cannot open %s with %s: %s. Copy both again, from one run."
              .formatted(dump.file(), misfit.getFileName(), reason));
    }
    return only(best, "debug buffers that fit the ETDump");
  }

  private static boolean isNamedAsBuffer(Path file) {
    return String.valueOf(file.getFileName())
        .toLowerCase(Locale.ROOT)
        .matches("debug.?(output|buffer).*");
  }

  private static boolean hasHeader(Path file) {
    Region region = Region.of(file, "a file");
    return EtDump.isOne(file)
        || Pte.isOne(file)
        || region.hasAt(1, "NUMPY")
        || OTHER_FORMATS.stream().anyMatch(magic -> region.hasAt(0, magic));
  }

  private static Optional<Path> only(List<Path> files, String what) {
    if (files.size() > 1
        && files.stream().map(file -> Binary.of(file).sha256()).distinct().count() > 1) {
      List<String> names = Lists.transform(files, file -> String.valueOf(file.getFileName()));
      throw new LayerscopeException(
          "Cannot open %s: it has %s %s (%s). Put the files of one run into a folder of their own."
              .formatted(files.getFirst().getParent(), files.size(), what, Numbers.some(names)));
    }
    return files.stream().findFirst();
  }
}
