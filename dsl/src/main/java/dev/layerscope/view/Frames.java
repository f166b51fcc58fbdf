package dev.layerscope.view;

import com.google.common.collect.Lists;
import dev.layerscope.api.Layer;
import dev.layerscope.report.Document;
import dev.layerscope.report.Provenance;
import dev.layerscope.report.Ranking;
import java.text.FieldPosition;
import java.text.NumberFormat;
import java.text.ParsePosition;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.function.DoubleFunction;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;
import tech.tablesaw.api.DoubleColumn;
import tech.tablesaw.api.LongColumn;
import tech.tablesaw.api.StringColumn;
import tech.tablesaw.api.Table;
import tech.tablesaw.columns.Column;

/** Tablesaw frames. Each call builds a new one, since frames can be changed. */
public final class Frames {
  private Frames() {}

  /** Every column of every layer, in graph order. */
  public static Table layers(Document document) {
    return table(name(document), Fields.of(document), document.layers());
  }

  /** The main columns of the layers with the largest own error. */
  public static Table worst(Document document, int count) {
    return table(
        "Worst layers of " + name(document),
        brief(document),
        Ranking.worstFirst(document.layers()).stream().limit(count).toList());
  }

  /** The main columns of a listing. */
  static Table listing(Document document) {
    return table(name(document), brief(document), document.layers());
  }

  private static List<Field> brief(Document document) {
    return Fields.of(document).stream()
        .filter(Field::brief)
        .sorted(
            Comparator.comparing(field -> !field.name().equals("module") || document.isListing()))
        .toList();
  }

  static String name(Document document) {
    return document.title() + " on " + document.results().ranOn().description();
  }

  private static Table table(String name, List<Field> fields, List<Layer> layers) {
    Table table = new TextTable(name);
    fields.forEach(field -> table.addColumns(column(field, layers)));
    return table;
  }

  private static Column<?> column(Field field, List<Layer> layers) {
    if (field.format() == Field.Format.TEXT) {
      return StringColumn.create(field.name(), Lists.transform(layers, field::print));
    }
    if (field.format() == Field.Format.COUNT) {
      return counts(
          field.name(),
          layers.stream()
              .map(
                  layer ->
                      field.of(layer).stream()
                          .mapToLong(n -> ((Number) n).longValue())
                          .findFirst()));
    }
    return numbers(
        field.name(),
        field.format(),
        layers.stream().mapToDouble(layer -> (Double) field.of(layer).orElse(Double.NaN)));
  }

  static LongColumn counts(String name, Stream<OptionalLong> values) {
    LongColumn counts = LongColumn.create(name);
    values.forEach(value -> value.ifPresentOrElse(counts::append, counts::appendMissing));
    return counts;
  }

  static DoubleColumn numbers(String name, Field.Format format, DoubleStream values) {
    return numbers(name, (DoubleFunction<String>) format::print, values);
  }

  static DoubleColumn numbers(String name, DoubleFunction<String> print, DoubleStream values) {
    DoubleColumn numbers = DoubleColumn.create(name, values);
    numbers.setPrintFormatter(new Printer(print), "");
    return numbers;
  }

  /** Lets Tablesaw print numbers as the other views do. */
  private static final class Printer extends NumberFormat {
    private final transient DoubleFunction<String> print;

    Printer(DoubleFunction<String> print) {
      this.print = print;
    }

    @Override
    @SuppressWarnings("JdkObsolete") // NumberFormat's signature
    public StringBuffer format(double number, StringBuffer to, FieldPosition position) {
      return to.append(print.apply(number));
    }

    @Override
    public StringBuffer format(long number, StringBuffer to, FieldPosition position) {
      return format((double) number, to, position);
    }

    @Override
    public Number parse(String source, ParsePosition position) {
      throw new UnsupportedOperationException("This format only prints");
    }
  }

  public static Table provenance(Provenance provenance) {
    Map<String, String> entries = provenance.entries();
    return new TextTable("What the figures rest on")
        .addColumns(
            StringColumn.create("name", entries.keySet()),
            StringColumn.create("value", entries.values()));
  }
}
