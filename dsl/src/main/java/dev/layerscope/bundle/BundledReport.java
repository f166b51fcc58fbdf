package dev.layerscope.bundle;

import dev.layerscope.analysis.Analysis;
import dev.layerscope.analysis.RepairData;
import dev.layerscope.analysis.ReportData;
import dev.layerscope.analysis.ReportSource;
import dev.layerscope.api.CompareOption;
import dev.layerscope.api.Include;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Results;
import dev.layerscope.api.Side;
import dev.layerscope.compare.LayerHistograms;
import dev.layerscope.io.Io;
import dev.layerscope.report.RepairDocument;
import dev.layerscope.report.TensorName;
import dev.layerscope.tensor.Tensor;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.stream.Stream;

/** One of the reports in a bundle. It has what was saved, and can compute nothing more. */
public record BundledReport(Bundle bundle, String name, Bundle.Part part) implements ReportSource {
  public static ReportData open(String file, CompareOption... options) {
    if (options.length > 0) {
      throw new LayerscopeException(
          "Cannot open '%s' with another reference, goal or metric: a bundle holds a finished report. Leave the options out."
              .formatted(file));
    }
    return report(Bundle.read(Io.existingFile(file, "bundle")), Bundle.REPORT);
  }

  private static ReportData report(Bundle bundle, String name) {
    Bundle.Part part = bundle.part(name);
    return new ReportData(part.document(), part.seconds(), new BundledReport(bundle, name, part));
  }

  @Override
  public Optional<RepairData> savedRepair() {
    return bundle.repaired().filter(_ -> name.equals(Bundle.REPORT)).map(this::repair);
  }

  private RepairData repair(Bundle.Repaired saved) {
    ReportData after = report(bundle, Bundle.REPAIRED);
    var document =
        new RepairDocument(
            part.document(),
            after.document(),
            saved.outcome(),
            saved.sizeBefore(),
            saved.sizeAfter());
    return new RepairData(after, document, saved.seconds());
  }

  @Override
  public Analysis analysis() {
    throw new LayerscopeException(
        "That takes the model, and %s holds only its results. Run the model again from model(...); or use the views, and beside(...) for two reports."
            .formatted(bundle.name()));
  }

  private Results results() {
    return part.document().results();
  }

  @Override
  public Tensor values(Layer layer, int sample, Side side) {
    return tensor(
        TensorName.values(results().layers().indexOf(layer), sample, side),
        side.letter() + " of " + layer.name(),
        sample);
  }

  @Override
  public Tensor codes(Layer layer, int sample) {
    return tensor(
        TensorName.codes(results().layers().indexOf(layer), sample),
        "codes of " + layer.name(),
        sample);
  }

  private Tensor tensor(TensorName tensor, String what, int sample) {
    require(Include.TENSORS);
    return bundle
        .tensor(name, tensor)
        .orElseThrow(
            () ->
                new LayerscopeException(
                    "%s has no %s for sample %s. It has the sides that were compared, for the first sample and the worst (%s)."
                        .formatted(bundle.name(), what, sample, results().worstSample())));
  }

  @Override
  public List<Tensor> constants(Layer layer, Side side) {
    require(Include.WEIGHTS);
    if (side == Side.FLOAT && results().reference() != Side.FLOAT) {
      throw new LayerscopeException(
          bundle.name()
              + " has no float weights, since F was not its reference. Ask for QUANTIZED.");
    }
    int position = results().layers().indexOf(layer);
    Side saved = side == Side.FLOAT ? side : Side.QUANTIZED;
    return Stream.iterate(0, index -> index + 1)
        .map(index -> bundle.tensor(name, TensorName.constant(position, index, saved)))
        .takeWhile(Optional::isPresent)
        .map(Optional::orElseThrow)
        .toList();
  }

  @Override
  public List<LayerHistograms> histograms(int sample) {
    if (sample != results().worstSample()) {
      throw new LayerscopeException(
          "%s has the histograms of its worst sample alone, which is %s. Leave out sample(%s)."
              .formatted(bundle.name(), results().worstSample(), sample));
    }
    return part.histograms();
  }

  @Override
  public void export(
      Set<Integer> samples, Set<Include> wanted, BiConsumer<TensorName, Tensor> sink) {
    wanted.forEach(this::require);
    bundle.tensors(name).stream()
        .filter(tensor -> wanted.contains(tensor.kind()))
        .forEach(tensor -> sink.accept(tensor, bundle.tensor(name, tensor).orElseThrow()));
  }

  private void require(Include kind) {
    if (!bundle.includes(kind)) {
      throw new LayerscopeException(
          "%s was saved without its %s. Ask its author for save(file, Include.%s)."
              .formatted(bundle.name(), kind.name().toLowerCase(Locale.ROOT), kind));
    }
  }
}
