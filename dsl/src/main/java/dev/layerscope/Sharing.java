package dev.layerscope;

import com.google.common.collect.ImmutableSet;
import dev.layerscope.api.Include;
import dev.layerscope.bundle.Bundle;
import dev.layerscope.bundle.BundleWriter;
import dev.layerscope.compare.Portrait;
import dev.layerscope.io.Io;
import dev.layerscope.view.Page;
import dev.layerscope.view.RepairDocument;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Writes a report, with any repair of it, for people who have none of the tools. */
final class Sharing {
  private Sharing() {}

  static Path page(String name, Report report, Optional<RepairDocument> repair) {
    Path file = Io.path(name);
    Io.requireWritable(file);
    Io.writeText(file, Page.of(report.document(), portraits(report), repair));
    return file;
  }

  static Path bundle(String name, Report report, Optional<Repair> repair, Include... included) {
    Path file = Bundle.requireWritable(name);
    Set<Include> wanted = ImmutableSet.copyOf(included);
    BundleWriter.write(
        file,
        wanted,
        writer -> {
          add(writer, Bundle.REPORT, report, wanted);
          repair.ifPresent(
              done -> {
                add(writer, Bundle.REPAIRED, done.after(), wanted);
                writer.add(done.stored());
              });
        });
    return file;
  }

  private static void add(BundleWriter writer, String part, Report report, Set<Include> wanted) {
    writer.add(part, new Bundle.Part(report.document(), report.seconds(), portraits(report)));
    if (!wanted.isEmpty()) {
      report
          .tensors()
          .export(
              ImmutableSet.of(0, report.results().worstSample()),
              wanted,
              (name, tensor) -> writer.add(part, name, tensor));
    }
  }

  private static List<Portrait> portraits(Report report) {
    return report.tensors().portraits(report.results().worstSample());
  }
}
