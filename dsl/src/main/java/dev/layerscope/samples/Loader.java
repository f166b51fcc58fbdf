package dev.layerscope.samples;

import com.google.common.collect.AbstractIterator;
import com.google.common.collect.Iterators;
import com.google.common.collect.Lists;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.cache.Cache;
import dev.layerscope.cache.Scratch;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.io.Json;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.worker.Worker;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** A user's Python function that yields samples. The worker hands them over a few at a time. */
final class Loader extends AbstractIterator<Iterator<GivenSample>> {
  private final Worker.Connection connection;
  private final Cache cache;
  private final List<Input> inputs;
  private final String name;
  private long read;

  private Loader(Worker.Connection connection, Cache cache, List<Input> inputs, String name) {
    this.connection = connection;
    this.cache = cache;
    this.inputs = inputs;
    this.name = name;
  }

  /** Calls {@code function}, which is a whole path with {@code :name}, in a process of its own. */
  static SampleStream open(Worker worker, Cache cache, String function, List<Input> inputs) {
    var loader =
        new Loader(
            worker.connectIsolated(),
            cache,
            inputs,
            function.substring(function.lastIndexOf('/') + 1));
    try {
      JsonNode length =
          loader.call(
              "open_loader",
              Json.object("function", function, "inputs", Lists.transform(inputs, Input::name)));
      return new SampleStream(
          length.asLong(), false, Iterators.concat(loader), loader.connection::close);
    } catch (RuntimeException failure) {
      loader.connection.close();
      throw failure;
    }
  }

  private JsonNode call(String function, ObjectNode arguments) {
    return connection.call("Cannot read samples from " + name, function, arguments);
  }

  @Override
  protected @Nullable Iterator<GivenSample> computeNext() {
    try (Scratch.Folder folder = cache.newFolder()) {
      JsonNode items =
          call("load_samples", Json.object("file", folder.path().resolve("loaded.bin").toString()));
      List<GivenSample> batches =
          Json.list(
              items,
              item ->
                  new GivenSample(
                      StoredTensor.listFromJson(item.path("inputs"), folder.path()).stream()
                          .map(StoredTensor::read)
                          .toList(),
                      GivenLabel.fromJson(item.path("label"), folder.path())));
      // An item that does not fit is an error only once it is asked for.
      return items.isEmpty()
          ? endOfData()
          : Iterators.concat(
              Iterators.transform(batches.iterator(), batch -> unstack(batch).iterator()));
    }
  }

  /** An item of the loader may be a batch. */
  private List<GivenSample> unstack(GivenSample item) {
    String what = "Item %s of %s".formatted(read++, name);
    List<Tensor> arrays = item.inputs();
    List<List<Tensor>> samples =
        SampleFiles.unstack(inputs, arrays, Collections.nCopies(arrays.size(), what));
    Optional<GivenLabel> label = item.label();
    if (label.isEmpty()) {
      return Lists.transform(samples, GivenSample::new);
    }
    List<GivenLabel> labels = label.get().split(samples.size());
    if (labels.size() != samples.size()) {
      throw new LayerscopeException(
          "%s holds %s samples, but its label is no tensor or list of that length. Yield one sample at a time."
              .formatted(what, samples.size()));
    }
    return GivenSample.zip(samples, labels);
  }
}
