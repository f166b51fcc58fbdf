package dev.layerscope.view;

import com.google.common.collect.Lists;
import dev.layerscope.compare.Tokens;
import dev.layerscope.report.Document;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Function;
import tech.tablesaw.api.LongColumn;
import tech.tablesaw.api.StringColumn;
import tech.tablesaw.api.Table;

/** The tokens of a language model, one row for each position. */
public final class TokenFrame {
  private TokenFrame() {}

  public static Table of(Document document) {
    Tokens tokens = document.requireTokens();
    List<Tokens.Position> rows = tokens.positions();
    BiFunction<String, Function<Tokens.Position, Tokens.Choice>, StringColumn> picks =
        (name, side) ->
            StringColumn.create(
                name, Lists.transform(rows, one -> tokens.show(side.apply(one).token())));
    Table table =
        new TextTable("Tokens of " + Frames.name(document))
            .addColumns(
                LongColumn.create("sample", rows.stream().mapToLong(Tokens.Position::sample)),
                LongColumn.create("position", rows.stream().mapToLong(Tokens.Position::position)),
                LongColumn.create("step", rows.stream().mapToLong(Tokens.Position::step)),
                StringColumn.create("method", Lists.transform(rows, Tokens.Position::method)),
                StringColumn.create(
                    "given", Lists.transform(rows, one -> tokens.show(one.given()))),
                picks.apply("float", Tokens.Position::reference),
                picks.apply("quantized", Tokens.Position::quantized));
    if (tokens.hasDevice()) {
      table.addColumns(picks.apply("device", Tokens.Position::overall));
    }
    Optional<Tokens.Position> first = tokens.firstDifference();
    Function<Tokens.Position, String> mark =
        one -> one.agrees() ? "" : first.equals(Optional.of(one)) ? "first" : "yes";
    return table.addColumns(
        StringColumn.create("differs", rows.stream().map(mark)),
        Frames.numbers(
            "margin", Field.Format.NUMBER, rows.stream().mapToDouble(Tokens.Position::margin)),
        Frames.numbers(
            "KL", Field.Format.NUMBER, rows.stream().mapToDouble(one -> one.overall().kl())));
  }
}
