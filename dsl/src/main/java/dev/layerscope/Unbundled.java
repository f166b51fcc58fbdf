package dev.layerscope;

import dev.layerscope.api.CompareOption;
import dev.layerscope.api.Include;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Results;
import dev.layerscope.api.Side;
import dev.layerscope.bundle.Bundle;
import dev.layerscope.bundle.TensorName;
import dev.layerscope.compare.Portrait;
import dev.layerscope.compare.Settings;
import dev.layerscope.io.Io;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.view.RepairDocument;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.stream.Stream;

/** One of the reports in a bundle. It has what was saved, and can compute nothing more. */
record Unbundled(Bundle bundle, String name, Bundle.Part part) implements Basis, Tensors {
  static Report open(String file, CompareOption... options) {
    if (options.length > 0) {
      throw new LayerscopeException(
          "Cannot open '%s' with another reference, goal or metric: a bundle holds a finished report. Leave the options out."
              .formatted(file));
    }
    return report(Bundle.read(Io.existingFile(file, "bundle")), Bundle.REPORT);
  }

  private static Report report(Bundle bundle, String name) {
    Bundle.Part part = bundle.part(name);
    return new Report(
        new Unbundled(bundle, name, part),
        new Settings(part.document().results().reference(), false, List.of(), Optional.empty()),
        part.document(),
        part.seconds());
  }

  Repair repair(Report before) {
    Bundle.Repaired stored =
        bundle.repaired().filter(_ -> name.equals(Bundle.REPORT)).orElseThrow(this::needsModel);
    Report after = report(bundle, Bundle.REPAIRED);
    return new Repair(
        before,
        after,
        () -> {
          throw needsModel();
        },
        new RepairDocument(
            before.document(),
            after.document(),
            stored.outcome(),
            stored.sizeBefore(),
            stored.sizeAfter()),
        stored.seconds());
  }

  @Override
  public Trial trial() {
    throw needsModel();
  }

  private LayerscopeException needsModel() {
    return new LayerscopeException(
        "That takes the model, and %s holds only its results. Run the model again from model(...); or use the views, and beside(...) for two reports."
            .formatted(bundle.name()));
  }

  @Override
  public Tensors tensors(Settings settings) {
    return this;
  }

  @Override
  public int sampleCount() {
    return Math.toIntExact(results().samples());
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
    return Stream.iterate(0, index -> index + 1)
        .map(
            index ->
                bundle.tensor(
                    name,
                    TensorName.constant(
                        position, index, side == Side.FLOAT ? side : Side.QUANTIZED)))
        .takeWhile(Optional::isPresent)
        .map(Optional::orElseThrow)
        .toList();
  }

  @Override
  public List<Portrait> portraits(int sample) {
    if (sample != results().worstSample()) {
      throw new LayerscopeException(
          "%s has the histograms of its worst sample alone, which is %s. Leave out sample(%s)."
              .formatted(bundle.name(), results().worstSample(), sample));
    }
    return part.portraits();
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
