package dev.layerscope.view;

import com.google.common.collect.Lists;
import dev.layerscope.repair.AppliedFix;
import dev.layerscope.repair.CurvePoint;
import dev.layerscope.report.Document;
import dev.layerscope.report.RepairDocument;
import java.util.List;
import java.util.function.ToDoubleFunction;
import tech.tablesaw.api.DoubleColumn;
import tech.tablesaw.api.LongColumn;
import tech.tablesaw.api.StringColumn;
import tech.tablesaw.api.Table;

/** The frames of a repair. */
public final class RepairViews {
  private RepairViews() {}

  public static Table summary(RepairDocument repair) {
    List<Document> reports = List.of(repair.before(), repair.after());
    List<RepairDocument.Size> sizes = List.of(repair.sizeBefore(), repair.sizeAfter());
    return new TextTable("Before and after")
        .addColumns(
            StringColumn.create("recipe", "before", "after"),
            accuracies(repair, reports, report -> report.results().figure()),
            Frames.numbers(
                "program bytes",
                Field.Format.COUNT,
                sizes.stream().mapToDouble(RepairViews::bytes)),
            LongColumn.create(
                "partitions", sizes.stream().mapToLong(RepairDocument.Size::partitions)),
            LongColumn.create("layers on the CPU", reports.stream().mapToLong(RepairViews::onCpu)));
  }

  private static double bytes(RepairDocument.Size size) {
    return size.bytes().isPresent() ? (double) size.bytes().getAsLong() : Double.NaN;
  }

  private static long onCpu(Document report) {
    return report.layers().stream().filter(layer -> layer.info().where().equals("cpu")).count();
  }

  public static Table fixes(RepairDocument repair) {
    List<AppliedFix> fixes = repair.outcome().steps();
    return new TextTable("What each fix gains beside the others, on held-out calibration samples")
        .addColumns(
            column(repair, "gain", fixes, fix -> fix.after() - fix.before()),
            accuracies(repair, fixes, AppliedFix::after),
            StringColumn.create(
                "measured on", Lists.transform(fixes, fix -> fix.onDevice() ? "device" : "host")),
            StringColumn.create("fix", Lists.transform(fixes, AppliedFix::fix)));
  }

  public static Table curve(RepairDocument repair) {
    List<CurvePoint> points = repair.outcome().curve();
    return new TextTable("Accuracy against cost, on held-out calibration samples")
        .addColumns(
            LongColumn.create("promotions", points.stream().mapToLong(CurvePoint::promotions)),
            Frames.numbers(
                "relative bytes",
                Field.Format.NUMBER,
                points.stream().mapToDouble(CurvePoint::cost)),
            accuracies(repair, points, CurvePoint::accuracy),
            StringColumn.create(
                "chosen", Lists.transform(points, point -> point.chosen() ? "chosen" : "")));
  }

  private static <T> DoubleColumn accuracies(
      RepairDocument repair, List<T> rows, ToDoubleFunction<T> score) {
    return column(repair, repair.accuracy(), rows, row -> repair.figure(score.applyAsDouble(row)));
  }

  private static <T> DoubleColumn column(
      RepairDocument repair, String name, List<T> rows, ToDoubleFunction<T> accuracy) {
    boolean isScore = repair.after().goal().metric().isPresent();
    return Frames.numbers(
        name,
        isScore ? Field.Format.NUMBER : Field.Format.DECIBELS,
        rows.stream().mapToDouble(accuracy));
  }
}
