package dev.layerscope.view;

import static dev.layerscope.view.Field.Format.COSINE;
import static dev.layerscope.view.Field.Format.COUNT;
import static dev.layerscope.view.Field.Format.DECIBELS;
import static dev.layerscope.view.Field.Format.NUMBER;
import static dev.layerscope.view.Field.Format.TEXT;
import static java.util.stream.Collectors.joining;

import dev.layerscope.api.Deviation;
import dev.layerscope.api.Deviations;
import dev.layerscope.api.DeviceError;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.api.Range;
import dev.layerscope.api.Side;
import dev.layerscope.report.Document;
import dev.layerscope.report.LayerFindings;
import dev.layerscope.report.Pair;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.text.Numbers;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The columns of a report's table, in order. docs/report.md describes them. */
public final class Fields {
  public static final String BEYOND_LIMITS = "BEYOND LIMITS";
  public static final String FINDINGS = "findings";
  public static final String UNMEASURED = "unmeasured";

  private final Document document;
  private final List<Field> fields = new ArrayList<>();

  private Fields(Document document) {
    this.document = document;
  }

  public static List<Field> of(Document document) {
    var all = new Fields(document);
    all.addIdentity();
    all.addErrors();
    all.addDetails();
    return document.isListing() ? all.listed() : all.fields;
  }

  /** The columns of a listing, which leaves out those that are empty in every row. */
  private List<Field> listed() {
    Set<String> main =
        Set.of("layer", "where", "shape", "encoding", "codes used", "D lowest", "D highest");
    var listed = new ArrayList<Field>();
    for (Field field : fields) {
      String name = field.name();
      if (!Set.of("device", "output").contains(name)
          && document.layers().stream().anyMatch(layer -> !field.print(layer).isEmpty())) {
        listed.add(new Field(name, field.format(), main.contains(name), field.reader()));
      }
    }
    return listed;
  }

  private void addIdentity() {
    brief("layer", TEXT, Layer::name);
    brief("module", TEXT, layer -> layer.info().module());
    brief("op", TEXT, layer -> layer.info().op());
    brief("where", TEXT, layer -> where(layer.info()));
    if (document.hasSteps()) {
      brief("step", COUNT, layer -> layer.info().step());
      brief("method", TEXT, layer -> layer.info().method());
    }
  }

  private void addErrors() {
    for (Pair pair : Pair.in(document)) {
      brief(pair.name(document) + " SQNR", DECIBELS, metric(pair, Deviation::sqnr));
    }
    if (document.hasDevice()) {
      brief("device", TEXT, Fields::status);
      brief("own RMS steps", NUMBER, layer -> steps(layer).map(DeviceError.Steps::rms));
      add("own max steps", NUMBER, layer -> steps(layer).map(DeviceError.Steps::max));
      add("own dB", DECIBELS, layer -> layer.deviceError().map(DeviceError::sqnr));
    }
    brief("one hop dB", DECIBELS, layer -> layer.recipeError().oneHop());
    brief("weights dB", DECIBELS, layer -> layer.recipeError().weights());
    brief("rounding dB", DECIBELS, layer -> layer.recipeError().rounding());
    brief("clipping dB", DECIBELS, layer -> layer.recipeError().clipping());
  }

  private void addDetails() {
    add("source", TEXT, layer -> layer.info().source());
    add("shape", TEXT, layer -> layer.info().shape().toString());
    add("encoding", TEXT, layer -> encoding(layer.info()));
    for (Pair pair : Pair.in(document)) {
      add(pair.name(document) + " cosine", COSINE, metric(pair, Deviation::cosine));
      add(pair.name(document) + " MSE", NUMBER, metric(pair, Deviation::mse));
      add(pair.name(document) + " L1", NUMBER, metric(pair, Deviation::l1));
      add(pair.name(document) + " max", NUMBER, metric(pair, Deviation::maxError));
    }
    add("worst channel", COUNT, layer -> layer.worstChannel().map(Layer.Channel::index));
    add("worst channel dB", DECIBELS, layer -> layer.worstChannel().map(Layer.Channel::sqnr));
    add("codes used", COUNT, Layer::codesUsed);
    add("median steps", NUMBER, Layer::medianSteps);
    add(document.ranged().letter() + " lowest", NUMBER, layer -> layer.range().map(Range::low));
    add(document.ranged().letter() + " highest", NUMBER, layer -> layer.range().map(Range::high));
    for (Side side : List.of(document.results().reference(), Side.QUANTIZED, Side.DEVICE)) {
      if (side != Side.DEVICE || document.hasDevice()) {
        add(side.letter() + " NaN", COUNT, nonFinite(side, Layer.NonFinite::nan));
        add(side.letter() + " Inf", COUNT, nonFinite(side, Layer.NonFinite::infinite));
      }
    }
    add("worst sample", COUNT, worstSample(Deviations.WorstSample::index));
    add("worst sample dB", DECIBELS, worstSample(Deviations.WorstSample::sqnr));
    document.layers().stream()
        .flatMap(layer -> layer.metrics().keySet().stream())
        .distinct()
        .forEach(
            name -> brief(name, NUMBER, layer -> Optional.ofNullable(layer.metrics().get(name))));
    Map<String, List<Integer>> axes = document.results().checks().inferredAxes();
    if (!axes.isEmpty()) {
      add("inferred axes", TEXT, layer -> Objects.toString(axes.get(layer.name()), ""));
    }
    add("node", TEXT, layer -> layer.info().node());
    add("aten node", TEXT, layer -> layer.info().atenNode());
    add("output", COUNT, layer -> layer.info().output());
    add("ran on", TEXT, _ -> document.results().ranOn().id());
    boolean hasNan =
        document.layers().stream()
            .flatMap(layer -> layer.nonFinite().values().stream())
            .anyMatch(counts -> counts.nan() > 0);
    fields.add(new Field("note", TEXT, hasNan, Fields::note));
    var findings = new LayerFindings(document);
    fields.add(new Field(FINDINGS, TEXT, !findings.numbers().isEmpty(), findings::labels));
  }

  static String encoding(LayerInfo info) {
    return info.encoding().map(Encoding::toString).orElse(info.dtype().toString());
  }

  public static String where(LayerInfo info) {
    return info.where()
        + info.partition().stream().mapToObj(partition -> " " + partition).collect(joining());
  }

  /** The places of several layers, such as "cpu, npu 0". */
  public static String where(List<Layer> layers) {
    return Numbers.some(layers.stream().map(layer -> where(layer.info())).distinct().toList());
  }

  private static String status(Layer layer) {
    if (layer.alarm().isPresent()) {
      return BEYOND_LIMITS;
    }
    return layer.deviceError().isPresent() ? "within limits" : UNMEASURED;
  }

  /** A frame cannot tell NaN from an empty cell, so this column names the side with NaN. */
  static String note(Layer layer) {
    var notes = new ArrayList<String>();
    layer.alarm().ifPresent(notes::add);
    layer.unmeasured().ifPresent(notes::add);
    layer
        .nonFinite()
        .forEach(
            (side, counts) -> {
              if (counts.nan() + counts.infinite() > 0) {
                notes.add(side.letter() + (counts.nan() > 0 ? " holds NaN" : " holds infinities"));
              }
            });
    return String.join("; ", notes);
  }

  private static Function<Layer, Object> metric(Pair pair, Function<Deviation, Double> metric) {
    return layer -> pair.of(layer.deviations()).map(metric);
  }

  private static Optional<DeviceError.Steps> steps(Layer layer) {
    return layer.deviceError().flatMap(DeviceError::steps);
  }

  private static Function<Layer, Object> nonFinite(Side side, Function<Layer.NonFinite, ?> part) {
    return layer -> Optional.ofNullable(layer.nonFinite().get(side)).map(part);
  }

  private static Function<Layer, Object> worstSample(Function<Deviations.WorstSample, ?> part) {
    return layer -> layer.deviations().worstSample().map(part);
  }

  private void brief(String name, Field.Format format, Function<Layer, Object> reader) {
    fields.add(new Field(name, format, true, reader.andThen(Fields::unwrap)));
  }

  private void add(String name, Field.Format format, Function<Layer, Object> reader) {
    fields.add(new Field(name, format, false, reader.andThen(Fields::unwrap)));
  }

  private static @Nullable Object unwrap(Object cell) {
    return switch (cell) {
      case Optional<?> optional -> optional.orElse(null);
      case OptionalDouble optional -> optional.isPresent() ? optional.getAsDouble() : null;
      case OptionalInt optional -> optional.isPresent() ? optional.getAsInt() : null;
      default -> cell;
    };
  }
}
