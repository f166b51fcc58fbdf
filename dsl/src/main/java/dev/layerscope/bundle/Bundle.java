package dev.layerscope.bundle;

import com.google.common.base.Preconditions;
import dev.layerscope.api.Include;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Results;
import dev.layerscope.compare.LayerDetail;
import dev.layerscope.compare.LayerHistograms;
import dev.layerscope.compare.Tokens;
import dev.layerscope.disk.Format;
import dev.layerscope.finding.Diagnosis;
import dev.layerscope.graph.Partitioning;
import dev.layerscope.io.Io;
import dev.layerscope.io.OutputFile;
import dev.layerscope.repair.SearchResult;
import dev.layerscope.report.Coverage;
import dev.layerscope.report.Document;
import dev.layerscope.report.Provenance;
import dev.layerscope.report.RepairDocument;
import dev.layerscope.report.TensorName;
import dev.layerscope.tensor.Tensor;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import tools.jackson.databind.JsonNode;

/**
 * A {@code .scope} file: a zip of JSON and {@code .npy} files, which docs/sharing.md describes.
 * Users keep these, so the records that are stored may gain fields, but change and lose none.
 */
public final class Bundle {
  /** The folder of the report. */
  public static final String REPORT = "report";

  /** The folder of the report that confirmed a repair. */
  public static final String REPAIRED = "repaired";

  static final int FORMAT = 1;
  static final String MANIFEST = "manifest.json";
  static final String REPAIR = "repair.json";
  static final String ABOUT = "/about.json";
  static final String RESULTS = "/results.json";
  static final String DIAGNOSIS = "/diagnosis.json";
  static final String GRAPH = "/graph.json";
  static final String HISTOGRAMS = "/histograms.json";

  private static final String SUFFIX = ".scope";

  /** One report, with the histograms of its worst sample. */
  public record Part(
      Document document, Map<String, Double> seconds, List<LayerHistograms> histograms) {}

  /** What a repair adds to its two reports. */
  public record Repaired(
      SearchResult outcome,
      RepairDocument.Size sizeBefore,
      RepairDocument.Size sizeAfter,
      double seconds) {}

  /** {@code files} has the SHA-256 of every other file. */
  record Manifest(int format, List<Include> includes, Map<String, String> files) {}

  record About(
      String model,
      String recipe,
      String target,
      boolean hasFloats,
      Provenance provenance,
      Map<String, Double> seconds,
      Optional<Partitioning> partitioning,
      Optional<Coverage> coverage,
      Optional<Tokens> tokens) {}

  private final BundleFile file;
  private final Manifest manifest;

  private Bundle(BundleFile file, Manifest manifest) {
    this.file = file;
    this.manifest = manifest;
  }

  /** Whether a name is meant as a bundle's. */
  public static boolean isOne(String name) {
    return name.toLowerCase(Locale.ROOT).endsWith(SUFFIX) && !Files.isDirectory(Io.path(name));
  }

  /** Fails now, and not after a long run, if a bundle could not be saved under this name. */
  public static OutputFile output(String name) {
    var output = OutputFile.of(name, Format.BUNDLE);
    if (!isOne(name)) {
      throw new LayerscopeException(
          "Cannot save a report as '%s': a bundle's name ends in .scope. For other forms there are writeHtml, writeJson and writeCsv."
              .formatted(name));
    }
    return output;
  }

  public static Bundle read(Path path) {
    var file = new BundleFile(path);
    int format = file.json(MANIFEST, Optional.empty(), JsonNode.class).path("format").asInt(0);
    if (format > FORMAT) {
      throw new LayerscopeException(
          "Cannot open %s: it has the format %s, from a later Layerscope, and this one reads %s. Update it."
              .formatted(path, format, FORMAT));
    }
    return new Bundle(file, file.json(MANIFEST, Optional.empty(), Manifest.class));
  }

  /**
   * A report that is saved again has only the tensors asked for, so it may not replace its bundle.
   */
  public void requireOtherThan(Path output) {
    if (Files.exists(output)
        && Files.exists(file.path())
        && Io.get("read " + output, () -> Files.isSameFile(output, file.path()))) {
      throw new LayerscopeException(
          "Cannot write %s: it is an input, the bundle that this report is read from. Name another file."
              .formatted(output));
    }
  }

  public String name() {
    return String.valueOf(file.path().getFileName());
  }

  public boolean includes(Include kind) {
    return manifest.includes().contains(kind);
  }

  public Part part(String part) {
    About about = json(part + ABOUT, About.class);
    Diagnosis diagnosis = json(part + DIAGNOSIS, Diagnosis.class);
    Results results = json(part + RESULTS, Results.class);
    LayerDetail[] details = json(part + GRAPH, LayerDetail[].class);
    LayerHistograms[] histograms = json(part + HISTOGRAMS, LayerHistograms[].class);
    return Io.interpreting(
        () -> {
          var document =
              new Document(
                  about.model(),
                  about.recipe(),
                  about.target(),
                  results,
                  diagnosis,
                  about.hasFloats(),
                  List.of(details),
                  about.provenance(),
                  about.partitioning(),
                  about.coverage(),
                  about.tokens());
          Preconditions.checkArgument(
              details.length > 0
                  && histograms.length == (document.isListing() ? 0 : details.length),
              "the histograms do not fit the layers");
          return new Part(document, about.seconds(), List.of(histograms));
        },
        file::damaged);
  }

  public Optional<Repaired> repaired() {
    return Optional.of(REPAIR)
        .filter(manifest.files()::containsKey)
        .map(name -> json(name, Repaired.class));
  }

  public List<TensorName> tensors(String part) {
    return manifest.files().keySet().stream()
        .filter(name -> name.startsWith(part + "/"))
        .map(name -> name.substring(part.length() + 1))
        .filter(TensorName.FORM.asMatchPredicate())
        .map(TensorName::new)
        .toList();
  }

  public Optional<Tensor> tensor(String part, TensorName tensor) {
    String name = part + "/" + tensor.path();
    return Optional.ofNullable(manifest.files().get(name))
        .map(checksum -> file.tensor(name, checksum));
  }

  private <T> T json(String name, Class<T> type) {
    String checksum = manifest.files().get(name);
    if (checksum == null) {
      throw file.damaged("its manifest lacks " + name);
    }
    return file.json(name, Optional.of(checksum), type);
  }
}
