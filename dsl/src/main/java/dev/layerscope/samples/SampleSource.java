package dev.layerscope.samples;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import com.google.common.collect.Lists;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.cache.Cache;
import dev.layerscope.disk.UsedFiles;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.io.Cancellation;
import dev.layerscope.io.Io;
import dev.layerscope.io.progress.Job;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.text.Numbers;
import dev.layerscope.worker.Worker;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.Function;
import java.util.function.LongFunction;
import java.util.function.Supplier;

/** Reads samples, from files, a loader or memory, once the inputs that they must fit are known. */
public final class SampleSource {
  private interface Reader {
    SampleStream open(List<Input> inputs, Job job);
  }

  private final String expression;
  private final Reader reader;

  private SampleSource(String expression, Reader reader) {
    this.expression = expression;
    this.reader = reader;
  }

  public static SampleSource ofStored(String expression, Function<Job, List<Sample>> stored) {
    return new SampleSource(
        expression,
        (_, job) -> SampleStream.of(Lists.transform(stored.apply(job), GivenSample::of)));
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

  private static SampleStream read(List<List<StoredTensor>> samples) {
    return SampleStream.of(
        Lists.transform(
            samples, sample -> new GivenSample(Lists.transform(sample, StoredTensor::read))));
  }

  /** Each group has a tensor for each input, which holds one sample or several. */
  public static SampleSource ofTensors(List<List<Tensor>> groups) {
    return new SampleSource("samples(...)", (inputs, _) -> unstack(inputs, groups));
  }

  private static SampleStream unstack(List<Input> inputs, List<List<Tensor>> groups) {
    var samples = new ArrayList<List<Tensor>>();
    for (List<Tensor> group : groups) {
      List<String> names = Collections.nCopies(group.size(), "The tensor");
      samples.addAll(SampleFiles.unstack(inputs, group, names));
    }
    return SampleStream.of(Lists.transform(samples, GivenSample::new));
  }

  /** Files of NumPy's, an input list or a folder. */
  public static SampleSource ofFiles(List<String> names) {
    Path first = Io.path(names.getFirst()).toAbsolutePath().normalize();
    if (names.size() == 1 && !names.getFirst().isBlank() && Files.isDirectory(first)) {
      SampleFolder.labelFile(first).ifPresent(file -> UsedFiles.addInput(file, "label"));
      return new SampleSource(
          "samples(\"" + first.getFileName() + "\")",
          (inputs, _) -> SampleFolder.open(first, inputs));
    }
    if (names.getFirst().toLowerCase(Locale.ROOT).endsWith(".py")) {
      throw new LayerscopeException(
          "'%1$s' names no loader. Add the function that returns the samples, as in %1$s:validation"
              .formatted(names.getFirst()));
    }
    List<Path> files = names.stream().map(name -> Io.existingFile(name, "sample")).toList();
    String expression =
        files.stream()
            .map(file -> "\"" + file.getFileName() + "\"")
            .collect(joining(", ", "samples(", ")"));
    if (files.size() == 1 && names.getFirst().toLowerCase(Locale.ROOT).endsWith(".txt")) {
      InputListReader.protect(files.getFirst());
      return ofRawFor(expression, inputs -> InputListReader.read(files.getFirst(), inputs));
    }
    return new SampleSource(
        expression, (inputs, _) -> SampleStream.of(SampleFiles.read(inputs, files)));
  }

  public static boolean isLoader(String name) {
    return name.matches("(?is).*\\.py:\\w+");
  }

  /** What the function {@code file.py:name} yields. */
  public static SampleSource ofLoader(String name, Supplier<Worker> worker, Supplier<Cache> cache) {
    String function = Io.existingFunction(name);
    return new SampleSource(
        "samples(\"" + function.substring(function.lastIndexOf('/') + 1) + "\")",
        (inputs, _) -> Loader.open(worker.get(), cache.get(), function, inputs));
  }

  /** The first {@code count} of these samples. There must be as many. */
  public SampleSource first(long count) {
    if (count < 1) {
      throw new LayerscopeException(
          "Cannot take the first " + count + " samples. Ask for 1 or more.");
    }
    LongFunction<LayerscopeException> tooFew =
        found ->
            new LayerscopeException(
                "Cannot take %s samples: %s has %s. Ask for fewer, or give more."
                    .formatted(count, expression, found));
    return changed(".first(" + count + ")", (all, _, _) -> all.first(count, tooFew));
  }

  /** These samples, then {@code more}. */
  public SampleSource and(SampleSource more) {
    return changed(".and(" + more + ")", (own, inputs, job) -> own.and(more.open(inputs, job)));
  }

  /** These samples with the labels of a file. */
  public SampleSource labels(String name) {
    Path file = Io.existingFile(name, "label");
    return changed(
        ".labels(\"" + file.getFileName() + "\")",
        (all, _, _) -> all.labelled(GivenLabel.read(file), String.valueOf(file.getFileName())));
  }

  /** These samples with the labels along a tensor's first axis. */
  public SampleSource labels(Tensor labels) {
    return changed(
        ".labels(...)", (all, _, _) -> all.labelled(GivenLabel.rows(labels), "The tensor"));
  }

  /**
   * The samples that have these digests, in that order. They are found by their content, since a
   * loader may shuffle.
   */
  public SampleSource withDigests(String call, List<String> digests) {
    return changed(
        call,
        (all, inputs, _) -> {
          Set<String> wanted = Set.copyOf(digests);
          var found = new HashMap<String, GivenSample>();
          while (found.size() < wanted.size() && all.samples().hasNext()) {
            Cancellation.check();
            GivenSample sample = all.samples().next();
            String digest = SampleStore.digest(inputs, sample);
            if (wanted.contains(digest)) {
              found.putIfAbsent(digest, sample);
            }
          }
          if (found.size() < wanted.size()) {
            throw new LayerscopeException(
                "Cannot find %s of the evaluation again: %s has changed since, or is random in a way that no seed fixes. Evaluate again, on samples that stay the same."
                    .formatted(Numbers.count(wanted.size() - found.size(), "sample"), expression));
          }
          all.close();
          return SampleStream.of(
              Lists.transform(digests, digest -> requireNonNull(found.get(digest))));
        });
  }

  private interface Change {
    SampleStream apply(SampleStream samples, List<Input> inputs, Job job);
  }

  private SampleSource changed(String call, Change change) {
    return new SampleSource(
        expression + call,
        (inputs, job) -> {
          SampleStream own = open(inputs, job);
          try {
            return change.apply(own, inputs, job);
          } catch (RuntimeException failure) {
            own.close();
            throw failure;
          }
        });
  }

  public SampleStream open(List<Input> inputs, Job job) {
    return reader.open(inputs, job);
  }

  /** Stores all the samples in the cache. */
  public List<Sample> resolve(Cache cache, List<Input> inputs, Job job) {
    try (SampleStream samples = open(inputs, job)) {
      return SampleStore.store(cache, inputs, samples, "Sample");
    }
  }

  @Override
  public String toString() {
    return expression;
  }
}
