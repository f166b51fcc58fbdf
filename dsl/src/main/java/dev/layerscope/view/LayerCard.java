package dev.layerscope.view;

import com.google.common.base.Strings;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.report.Document;
import dev.layerscope.report.LayerFindings;
import dev.layerscope.report.Modules;
import dev.layerscope.text.Terminal;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** What one layer is, where it comes from, and what was found in it. */
public final class LayerCard {
  private static final Set<String> IN_HEADING =
      Set.of(
          "layer",
          "module",
          "op",
          "where",
          "shape",
          "encoding",
          "source",
          "ran on",
          "note",
          Fields.FINDINGS);
  private static final Set<String> BESIDE_BRIEF =
      Set.of(
          "own max steps",
          "own dB",
          "worst channel",
          "worst channel dB",
          "codes used",
          "worst sample",
          "worst sample dB");

  private LayerCard() {}

  public static String title(LayerInfo info) {
    return info.name() + (Modules.path(info).isEmpty() ? "" : " (" + info.module() + ")");
  }

  /** The title, what the layer is, its source line and any note. */
  public static List<String> head(Layer layer) {
    LayerInfo info = layer.info();
    var lines = new ArrayList<>(List.of(title(info)));
    lines.add(
        Text.joinNonEmpty(
            info.op(), "on " + Fields.where(info), info.shape().toString(), Fields.encoding(info)));
    if (!info.source().isEmpty()) {
      lines.add(Overview.CODE + info.source() + "  " + info.code());
    }
    if (!Fields.note(layer).isEmpty()) {
      lines.add("Note: " + Fields.note(layer) + ".");
    }
    return lines;
  }

  /** The columns that a card shows under its head. */
  public static List<Field> mainFields(Document document, Layer layer) {
    return Fields.of(document).stream()
        .filter(field -> field.brief() || BESIDE_BRIEF.contains(field.name()))
        .filter(field -> !IN_HEADING.contains(field.name()) && !field.print(layer).isEmpty())
        .toList();
  }

  /** One line for each column that the layer has a value in, and then the findings. */
  public static String text(Document document, Layer layer) {
    var lines = new ArrayList<String>();
    for (Field field : Fields.of(document)) {
      if (!field.print(layer).isEmpty() && !field.name().equals(Fields.FINDINGS)) {
        String code = field.name().equals("source") ? "  " + layer.info().code() : "";
        lines.add(Strings.padEnd(field.name() + " ", 18, ' ') + field.print(layer) + code);
      }
    }
    for (FindingText finding : findings(document, layer)) {
      lines.add("");
      lines.addAll(finding.lines());
    }
    return Terminal.join(lines);
  }

  /** The findings that have this layer. They do not repeat the layer's own line of source. */
  public static List<FindingText> findings(Document document, Layer layer) {
    return new LayerFindings(document)
        .numbers(List.of(layer)).stream()
            .map(number -> FindingText.of(document, number))
            .map(one -> one.code().equals(layer.info().code()) ? one.withoutCode() : one)
            .toList();
  }
}
