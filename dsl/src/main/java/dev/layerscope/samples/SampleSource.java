package dev.layerscope.samples;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.Lists;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.cache.Cache;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.io.Io;
import dev.layerscope.io.progress.Job;
import dev.layerscope.tensor.Tensor;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Reads samples, from files or from memory, once the inputs that they must fit are known. */
public final class SampleSource {
  private interface Reader {
    List<List<Tensor>> read(List<Input> inputs, Job job);
  }

  private final String expression;
  private final Reader reader;

  private SampleSource(String expression, Reader reader) {
    this.expression = expression;
    this.reader = reader;
  }

  public static SampleSource ofStored(String expression, Function<Job, List<Sample>> stored) {
    return new SampleSource(
        expression, (_, job) -> read(Lists.transform(stored.apply(job), Sample::inputs)));
  }

  /** Samples in files of raw bytes. */
  public static SampleSource ofRaw(String expression, Supplier<List<List<StoredTensor>>> stored) {
    return ofRawFor(expression, _ -> stored.get());
  }

  /** As {@link #ofRaw}, for files whose types are those of the inputs that they are read for. */
  public static SampleSource ofRawFor(
      String expression, Function<List<Input>, List<List<StoredTensor>>> stored) {
    return new SampleSource(expression, (inputs, _) -> read(stored.apply(inputs)));
  }

  private static List<List<Tensor>> read(List<List<StoredTensor>> samples) {
    return Lists.transform(samples, sample -> Lists.transform(sample, StoredTensor::read));
  }

  /** Each group has a tensor for each input, which holds one sample or several. */
  public static SampleSource ofTensors(List<List<Tensor>> groups) {
    return new SampleSource("samples(...)", (inputs, _) -> unstack(inputs, groups));
  }

  private static List<List<Tensor>> unstack(List<Input> inputs, List<List<Tensor>> groups) {
    var samples = new ArrayList<List<Tensor>>();
    for (List<Tensor> group : groups) {
      List<String> labels = Collections.nCopies(group.size(), "The tensor");
      samples.addAll(SampleFiles.unstack(inputs, group, labels));
    }
    return samples;
  }

  public static SampleSource ofFiles(List<String> names) {
    List<Path> files = names.stream().map(name -> Io.existingFile(name, "sample")).toList();
    String expression =
        files.stream()
            .map(file -> "\"" + file.getFileName() + "\"")
            .collect(joining(", ", "samples(", ")"));
    if (files.size() == 1 && names.getFirst().toLowerCase(Locale.ROOT).endsWith(".txt")) {
      InputListReader.protect(files.getFirst());
      return ofRawFor(expression, inputs -> InputListReader.read(files.getFirst(), inputs));
    }
    return new SampleSource(expression, (inputs, _) -> SampleFiles.read(inputs, files));
  }

  /** The first {@code count} of these samples. There must be as many. */
  public SampleSource first(long count) {
    if (count < 1) {
      throw new LayerscopeException(
          "Cannot take the first " + count + " samples. Ask for 1 or more.");
    }
    return new SampleSource(
        expression + ".first(" + count + ")",
        (inputs, job) -> {
          List<List<Tensor>> all = reader.read(inputs, job);
          if (count > all.size()) {
            throw new LayerscopeException(
                "Cannot take %s samples: %s has %s. Ask for fewer, or give more."
                    .formatted(count, expression, all.size()));
          }
          return all.subList(0, (int) count);
        });
  }

  /** These samples, then {@code more}. */
  public SampleSource and(SampleSource more) {
    return new SampleSource(
        expression + ".and(" + more + ")",
        (inputs, job) ->
            Stream.of(reader, more.reader)
                .flatMap(part -> part.read(inputs, job).stream())
                .toList());
  }

  public List<Sample> resolve(Cache cache, List<Input> inputs, Job job) {
    return SampleStore.store(cache, inputs, reader.read(inputs, job), "Sample");
  }

  @Override
  public String toString() {
    return expression;
  }
}
