package dev.layerscope.samples;

import com.google.common.collect.AbstractIterator;
import com.google.common.collect.Iterators;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.text.Numbers;
import java.util.Iterator;
import java.util.List;
import java.util.function.Function;
import java.util.function.LongFunction;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Samples that are read one after another, and only once.
 *
 * @param expected about how many there are; 0 if that is not known
 * @param exact whether there are exactly as many
 * @param end frees what the reading needs
 */
public record SampleStream(
    long expected, boolean exact, Iterator<GivenSample> samples, Runnable end)
    implements AutoCloseable {
  public static SampleStream of(List<GivenSample> samples) {
    return new SampleStream(samples.size(), true, samples.iterator(), () -> {});
  }

  /** The first {@code count}. If there are fewer, {@code tooFew} gets their number. */
  SampleStream first(long count, LongFunction<LayerscopeException> tooFew) {
    if (exact && expected < count) {
      throw tooFew.apply(expected);
    }
    LongFunction<GivenSample> next =
        index -> {
          if (!samples.hasNext()) {
            throw tooFew.apply(index);
          }
          return samples.next();
        };
    return new SampleStream(count, true, LongStream.range(0, count).mapToObj(next).iterator(), end);
  }

  SampleStream and(SampleStream more) {
    return new SampleStream(
        expected + more.expected,
        exact && more.exact,
        Iterators.concat(samples, more.samples),
        () -> {
          try (more) {
            close();
          }
        });
  }

  /** With these labels in place of their own. Errors say that they come from {@code origin}. */
  SampleStream labelled(List<GivenLabel> labels, String origin) {
    Function<String, LayerscopeException> misfit =
        count ->
            new LayerscopeException(
                "%s has %s, but there are %s. Give one label for each sample, and no heading."
                    .formatted(origin, Numbers.count(labels.size(), "label"), count));
    if (exact && expected != labels.size()) {
      throw misfit.apply(Numbers.count(expected, "sample"));
    }
    var paired =
        new AbstractIterator<GivenSample>() {
          private int index;

          @Override
          protected @Nullable GivenSample computeNext() {
            if (samples.hasNext() != (index < labels.size())) {
              throw misfit.apply(
                  samples.hasNext() ? "more samples" : Numbers.count(index, "sample"));
            }
            return samples.hasNext() ? samples.next().with(labels.get(index++)) : endOfData();
          }
        };
    return new SampleStream(labels.size(), true, paired, end);
  }

  @Override
  public void close() {
    end.run();
  }
}
