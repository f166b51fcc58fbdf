package dev.layerscope.bundle;

import com.google.common.collect.ImmutableSet;
import com.google.common.hash.Hashing;
import com.google.common.hash.HashingOutputStream;
import dev.layerscope.analysis.RepairData;
import dev.layerscope.analysis.ReportData;
import dev.layerscope.api.Include;
import dev.layerscope.disk.WholeFile;
import dev.layerscope.io.Io;
import dev.layerscope.io.Json;
import dev.layerscope.io.OutputFile;
import dev.layerscope.report.Document;
import dev.layerscope.report.RepairDocument;
import dev.layerscope.report.TensorName;
import dev.layerscope.tensor.Npy;
import dev.layerscope.tensor.Tensor;
import java.io.BufferedOutputStream;
import java.nio.file.Path;
import java.time.LocalDateTime;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.zip.Deflater;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;

/** Writes a bundle, which replaces a file of its name only once it is whole. */
public final class BundleWriter {
  private static final LocalDateTime NO_TIME = LocalDateTime.of(2000, 1, 1, 0, 0);

  private final ZipOutputStream zip;
  private final Path file;
  private final Map<String, String> checksums = new TreeMap<>();

  private BundleWriter(ZipOutputStream zip, Path file) {
    this.zip = zip;
    this.file = file;
  }

  /** Writes a report, with any repair of it, and returns the file. */
  public static Path write(
      String name, ReportData report, Optional<RepairData> repair, Include... included) {
    OutputFile output = Bundle.output(name);
    Path file = output.destination().path();
    if (report.source() instanceof BundledReport opened) {
      opened.bundle().requireOtherThan(file);
    }
    Set<Include> includes = ImmutableSet.copyOf(included);
    return output.write(
        out -> {
          var zip = new ZipOutputStream(new BufferedOutputStream(out, 1 << 16));
          var writer = new BundleWriter(zip, file);
          writer.add(Bundle.REPORT, report, includes);
          repair.ifPresent(done -> writer.addRepair(done, includes));
          writer.json(
              Bundle.MANIFEST,
              new Bundle.Manifest(
                  Bundle.FORMAT, includes.stream().sorted().toList(), writer.checksums));
          zip.finish();
          zip.flush();
        });
  }

  private void addRepair(RepairData repair, Set<Include> includes) {
    add(Bundle.REPAIRED, repair.after(), includes);
    RepairDocument document = repair.document();
    json(
        Bundle.REPAIR,
        new Bundle.Repaired(
            document.outcome(), document.sizeBefore(), document.sizeAfter(), repair.seconds()));
  }

  private void add(String name, ReportData part, Set<Include> includes) {
    Document document = part.document();
    json(
        name + Bundle.ABOUT,
        new Bundle.About(
            document.model(),
            document.recipe(),
            document.target(),
            document.hasFloats(),
            document.provenance(),
            part.seconds(),
            document.partitioning(),
            document.coverage(),
            document.tokens()));
    json(name + Bundle.RESULTS, document.results());
    json(name + Bundle.DIAGNOSIS, document.diagnosis());
    json(name + Bundle.GRAPH, document.details());
    json(name + Bundle.HISTOGRAMS, part.histograms());
    if (!includes.isEmpty()) {
      Set<Integer> samples = ImmutableSet.of(0, part.results().worstSample());
      part.source().export(samples, includes, (place, tensor) -> npy(name, place, tensor));
    }
  }

  private void npy(String folder, TensorName place, Tensor tensor) {
    entry(folder + "/" + place.path(), Deflater.BEST_SPEED, out -> Npy.write(tensor, out));
  }

  private void json(String name, Object value) {
    byte[] bytes = Json.MAPPER.writeValueAsBytes(value);
    entry(name, Deflater.DEFAULT_COMPRESSION, out -> out.write(bytes));
  }

  private void entry(String name, int compression, WholeFile.Content content) {
    Io.run(
        "write " + file,
        () -> {
          var entry = new ZipEntry(name);
          entry.setTimeLocal(NO_TIME);
          zip.setLevel(compression);
          zip.putNextEntry(entry);
          var hashing = new HashingOutputStream(Hashing.sha256(), zip);
          content.writeTo(hashing);
          zip.closeEntry();
          checksums.put(name, hashing.hash().toString());
        });
  }
}
