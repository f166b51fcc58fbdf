package dev.layerscope.view;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.Lists;
import dev.layerscope.api.Stage;
import dev.layerscope.check.Check;
import dev.layerscope.compare.StageDiff;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Snapshot;
import dev.layerscope.text.Numbers;
import java.util.List;
import java.util.stream.DoubleStream;
import tech.tablesaw.api.LongColumn;
import tech.tablesaw.api.StringColumn;
import tech.tablesaw.api.Table;

/** Captured stages, and their differences. */
public final class StageViews {
  private StageViews() {}

  public static Table table(String model, Snapshot snapshot) {
    List<Snapshot.Result> results = snapshot.results();
    LongColumn handles = LongColumn.create("handle");
    results.forEach(
        result -> result.handle().ifPresentOrElse(handles::append, handles::appendMissing));
    return identity(model + ", " + snapshot.stage(), results)
        .insertColumn(0, handles)
        .addColumns(StringColumn.create("tensors", results.stream().map(StageViews::types)));
  }

  public static Table table(Stage earlier, Stage later, StageDiff diff) {
    DoubleStream sqnrs = diff.rows().stream().mapToDouble(StageDiff.Row::sqnr);
    return identity(
            later + " against " + earlier, Lists.transform(diff.rows(), StageDiff.Row::result))
        .addColumns(
            Frames.numbers("SQNR", Field.Format.DECIBELS, sqnrs),
            StringColumn.create("earlier node", diff.rows().stream().map(StageDiff.Row::earlier)));
  }

  private static String types(Snapshot.Result result) {
    return result.tensors().stream().map(one -> one.type().toString()).collect(joining(", "));
  }

  private static Table identity(String name, List<Snapshot.Result> results) {
    return new TextTable(name)
        .addColumns(
            StringColumn.create("node", results.stream().map(Snapshot.Result::name)),
            StringColumn.create("op", results.stream().map(Snapshot.Result::op)),
            StringColumn.create("module", results.stream().map(result -> result.origin().module())),
            StringColumn.create(
                "source", results.stream().map(result -> result.origin().source())));
  }

  public static Check check(Stage earlier, Stage later, StageDiff diff) {
    String subject = earlier + " to " + later;
    String outputs =
        diff.outputSqnr() == Double.POSITIVE_INFINITY
            ? "The outputs are equal"
            : "The outputs agree to " + Numbers.decibels(diff.outputSqnr());
    if (diff.agrees()) {
      return Check.ok(
          subject,
          "%s, with %s compared.".formatted(outputs, Numbers.count(diff.rows().size(), "layer")));
    }
    String culprit =
        diff.culprit()
            .map(StageViews::describe)
            .orElse(
                "No layer that both stages have is the cause, so it lies after the last of them.");
    return Check.failed(subject, outputs + ". " + culprit + "\n" + likelyCause(later));
  }

  private static String describe(StageDiff.Row row) {
    Node.Origin origin = row.result().origin();
    String place = Text.joinNonEmpty(origin.module(), origin.source());
    return "They part at or just before %s (%s), which is at %s."
        .formatted(row.result().name(), place, Numbers.decibels(row.sqnr()));
  }

  private static String likelyCause(Stage later) {
    return switch (later) {
      case PYTORCH, EXPORTED ->
          "The model runs other code under torch.export, or is not deterministic.";
      case EDGE -> "A decomposition of PyTorch's is wrong. Write that operator with simpler ones.";
      case CONVERTED -> "A pass of the quantizer's, an annotation or limitMasks changed the graph.";
      case LOWERED ->
          "A pass of the backend's changed the graph. withoutPass(name) switches one off.";
    };
  }
}
