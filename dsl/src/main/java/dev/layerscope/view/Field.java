package dev.layerscope.view;

import dev.layerscope.api.Layer;
import dev.layerscope.text.Numbers;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One column of the table of layers, for every form that the table takes.
 *
 * @param brief whether the short table has it too
 * @param reader a layer's cell: a string, a number, or null if it has none
 */
public record Field(
    String name, Format format, boolean brief, Function<Layer, @Nullable Object> reader) {
  /** What a column holds. */
  enum Format {
    TEXT,
    COUNT,
    DECIBELS,
    COSINE,
    NUMBER;

    public String print(double value) {
      return switch (this) {
        case DECIBELS -> Numbers.fixed(value, 1);
        case COSINE -> Numbers.fixed(value, 6);
        case COUNT -> Numbers.fixed(value, 0);
        case TEXT, NUMBER -> Numbers.brief(value);
      };
    }
  }

  public Optional<Object> of(Layer layer) {
    return Optional.ofNullable(reader.apply(layer));
  }

  public String print(Layer layer) {
    Object cell = of(layer).orElse("");
    return cell instanceof Number number ? format.print(number.doubleValue()) : cell.toString();
  }
}
