package dev.layerscope.report;

import static java.util.Objects.requireNonNull;

import com.google.common.base.Preconditions;
import com.google.common.collect.Lists;
import com.google.common.primitives.Doubles;
import dev.layerscope.api.Layer;
import dev.layerscope.text.Numbers;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * What a notebook keeps of each report, so that a later run of it can say whether it agrees. Users
 * keep notebooks: add to this, but change nothing.
 *
 * @param title the model, recipe, target and place
 * @param layers the names of the layers
 * @param decibels the cumulative SQNR of each, or an empty string
 * @param worst the SQNR of the worst output
 */
public record Stamp(
    String title, List<String> layers, List<String> decibels, String worst, Provenance provenance) {
  // Other processors sum floats in another order, which moves a few values over a rounding.
  private static final double TOLERANCE_DB = 0.05;
  private static final double FLOAT_NOISE_DB = 100;

  private static volatile Consumer<Document> listener = _ -> {};

  public Stamp {
    Preconditions.checkArgument(layers.size() == decibels.size(), "a stamp is malformed");
    requireNonNull(title);
    requireNonNull(worst);
    requireNonNull(provenance);
  }

  /**
   * Makes {@code replacement} the listener, which gets the stamp of each report a user asks for.
   */
  public static void listen(Consumer<Stamp> replacement) {
    listener = document -> replacement.accept(of(document));
  }

  public static void announce(Document document) {
    listener.accept(document);
  }

  public static Stamp of(Document document) {
    List<Layer> layers = document.layers();
    return new Stamp(
        document.title() + " on " + document.results().ranOn().description(),
        List.copyOf(Lists.transform(layers, Layer::name)),
        layers.stream()
            .map(layer -> layer.deviations().overall().map(found -> print(found.sqnr())).orElse(""))
            .toList(),
        print(document.results().worstSqnr()),
        document.provenance());
  }

  private static String print(double decibels) {
    return Numbers.fixed(decibels > FLOAT_NOISE_DB ? Double.POSITIVE_INFINITY : decibels, 2);
  }

  /**
   * How this run differs from the one that was saved, and what may have caused it; empty if they
   * agree.
   */
  public Optional<String> differenceFrom(Stamp saved) {
    List<String> causes = saved.provenance.differences(provenance);
    String why =
        causes.isEmpty()
            ? "The inputs and versions are the same, so the options of compare(...) differ, or the model or the device does not repeat itself."
            : "What differs: " + String.join("; ", causes) + ".";
    String opening = title + " gives other numbers than when this notebook was saved: ";
    return change(saved).map(change -> opening + change + ". " + why);
  }

  private Optional<String> change(Stamp saved) {
    String output =
        agree(saved.worst, worst)
            ? ""
            : "the worst output was %s dB and is %s dB".formatted(saved.worst, worst);
    String layer =
        !layers.equals(saved.layers)
            ? "it has other layers (%s, then %s)".formatted(saved.layers.size(), layers.size())
            : IntStream.range(0, layers.size())
                .filter(i -> !agree(saved.decibels.get(i), decibels.get(i)))
                .mapToObj(i -> "the first layer to differ is " + layers.get(i))
                .findFirst()
                .orElse("");
    return Stream.of(output, layer)
        .filter(part -> !part.isEmpty())
        .reduce((one, other) -> one + ", and " + other);
  }

  private static boolean agree(String one, String other) {
    Double first = Doubles.tryParse(one);
    Double second = Doubles.tryParse(other);
    return (first == null || second == null)
        ? one.equals(other)
        : Math.abs(first - second) <= TOLERANCE_DB;
  }
}
