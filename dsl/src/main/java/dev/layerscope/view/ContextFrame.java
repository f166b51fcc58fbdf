package dev.layerscope.view;

import dev.layerscope.pipeline.Contexts;
import java.util.List;
import java.util.stream.DoubleStream;
import tech.tablesaw.api.StringColumn;
import tech.tablesaw.api.Table;

/** The inputs and outputs of a context binary's graphs. */
public final class ContextFrame {
  private ContextFrame() {}

  public static Table of(String name, List<Contexts.Port> ports) {
    DoubleStream scales =
        ports.stream().mapToDouble(port -> port.scale() > 0 ? port.scale() : Double.NaN);
    DoubleStream zeroPoints =
        ports.stream()
            .mapToDouble(port -> port.scale() > 0 ? (double) port.zeroPoint() : Double.NaN);
    return new TextTable(name)
        .addColumns(
            StringColumn.create("graph", ports.stream().map(Contexts.Port::graph)),
            StringColumn.create("role", ports.stream().map(Contexts.Port::role)),
            StringColumn.create("tensor", ports.stream().map(Contexts.Port::name)),
            StringColumn.create("type", ports.stream().map(Contexts.Port::type)),
            StringColumn.create("shape", ports.stream().map(port -> port.shape().toString())),
            Frames.numbers("scale", Field.Format.NUMBER, scales),
            Frames.numbers("zero point", Field.Format.COUNT, zeroPoints));
  }
}
