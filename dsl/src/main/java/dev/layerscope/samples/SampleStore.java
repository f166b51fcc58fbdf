package dev.layerscope.samples;

import com.google.common.collect.Lists;
import com.google.common.hash.Funnels;
import com.google.common.hash.Hasher;
import com.google.common.hash.Hashing;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.cache.Cache;
import dev.layerscope.cache.Holds;
import dev.layerscope.cache.Scratch;
import dev.layerscope.graph.Label;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.graph.TensorType;
import dev.layerscope.io.Cancellation;
import dev.layerscope.io.Digest;
import dev.layerscope.io.Io;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.text.Numbers;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.foreign.Arena;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.LongStream;
import org.apache.commons.io.output.TeeOutputStream;

/** Fits samples to a model's inputs and copies them into the cache, safe from later edits. */
public final class SampleStore {
  private static final String FILE = "samples.bin";

  private record Written(List<TensorType> types, String digest, Optional<WrittenLabel> label) {}

  private record WrittenLabel(TensorType type, boolean json, String digest) {}

  private SampleStore() {}

  /** Stores samples, each with a tensor per input. Errors name them by {@code noun} and index. */
  public static List<Sample> store(
      Cache cache, List<Input> inputs, List<List<Tensor>> samples, String noun) {
    return store(cache, inputs, SampleStream.of(Lists.transform(samples, GivenSample::new)), noun);
  }

  public static List<Sample> store(
      Cache cache, List<Input> inputs, SampleStream given, String noun) {
    requireSome(given, noun);
    cache.requireRoom(
        given.expected() * inputs.stream().mapToLong(input -> padded(input.type())).sum(),
        "store the samples");
    try (Scratch.Folder draft = cache.newFolder()) {
      List<Written> written = write(draft.path().resolve(FILE), inputs, given.samples(), noun, 0);
      return Holds.during(
          () -> {
            Path stored = cache.publish("samples", Digest.of(written), draft).file(FILE);
            Holds.keepFor(stored); // Every tensor of the samples refers to it.
            return locate(stored, written);
          });
    }
  }

  public static void requireSome(SampleStream given, String noun) {
    if (!given.samples().hasNext()) {
      throw new LayerscopeException(
          "There is no " + noun.toLowerCase(Locale.ROOT) + ". Give at least one.");
    }
  }

  /**
   * Writes a part of the samples into a file outside the cache. The part starts at {@code first}.
   */
  public static List<Sample> writePart(
      Path file, List<Input> inputs, Iterator<GivenSample> part, long first) {
    return locate(file, write(file, inputs, part, "Sample", first));
  }

  /** The digest that a sample would have if it were stored. */
  static String digest(List<Input> inputs, GivenSample sample) {
    return Io.get(
            "read a sample",
            () -> write(OutputStream.nullOutputStream(), inputs, sample, "A sample"))
        .digest();
  }

  private static List<Written> write(
      Path file, List<Input> inputs, Iterator<GivenSample> samples, String noun, long first) {
    var written = new ArrayList<Written>();
    Io.run(
        "write samples to " + file,
        () -> {
          try (OutputStream out = new BufferedOutputStream(Files.newOutputStream(file))) {
            while (samples.hasNext()) {
              Cancellation.check();
              written.add(
                  write(out, inputs, samples.next(), noun + " " + (first + written.size())));
            }
          }
        });
    return written;
  }

  private static Written write(
      OutputStream out, List<Input> inputs, GivenSample sample, String name) throws IOException {
    if (sample.inputs().size() != inputs.size()) {
      String tensors = Numbers.count(sample.inputs().size(), "tensor");
      throw new LayerscopeException(
          "%s has %s, but the model takes %s: %s."
              .formatted(name, tensors, inputs.size(), Input.describe(inputs)));
    }
    Hasher hasher = Hashing.sha256().newHasher();
    var types = new ArrayList<TensorType>();
    for (int i = 0; i < inputs.size(); i++) {
      types.add(write(out, hasher, inputs.get(i).fit(sample.inputs().get(i), name)));
    }
    Optional<WrittenLabel> label = Optional.empty();
    if (sample.label().isPresent()) {
      GivenLabel given = sample.label().get();
      Hasher own = Hashing.sha256().newHasher();
      TensorType type = write(out, own, given.tensor());
      label = Optional.of(new WrittenLabel(type, given.json(), own.hash().toString()));
    }
    return new Written(types, Digest.of(types, hasher.hash().toString()), label);
  }

  private static TensorType write(OutputStream out, Hasher hasher, Tensor tensor)
      throws IOException {
    var type = new TensorType(tensor.dtype(), tensor.shape());
    tensor.writeTo(new TeeOutputStream(out, Funnels.asOutputStream(hasher)));
    out.write(new byte[(int) (padded(type) - type.bytes())]);
    return type;
  }

  private static List<Sample> locate(Path file, List<Written> written) {
    var samples = new ArrayList<Sample>();
    long offset = 0;
    for (Written sample : written) {
      var tensors = new ArrayList<StoredTensor>();
      for (TensorType type : sample.types()) {
        tensors.add(new StoredTensor(file, offset, type));
        offset += padded(type);
      }
      long end = offset;
      Optional<Label> label =
          sample.label().map(own -> new Label(new StoredTensor(file, end, own.type()), own.json()));
      offset += sample.label().map(own -> padded(own.type())).orElse(0L);
      samples.add(new Sample(List.copyOf(tensors), sample.digest(), label));
    }
    return List.copyOf(samples);
  }

  /** Whether samples that this class stored are still as it stored them. */
  public static boolean isWhole(List<Sample> samples) {
    return samples.stream()
        .flatMap(sample -> sample.inputs().stream())
        .map(StoredTensor::file)
        .distinct()
        .filter(file -> file.endsWith(FILE))
        .allMatch(Cache::isWhole);
  }

  /** Fails on a damaged file, whose results would be cached under the intact file's key. */
  public static void requireWhole(boolean whole) {
    if (!whole) {
      throw new LayerscopeException(
          "Cannot go on: the model or its samples have been deleted from the cache, or damaged there, since this report was made. Run the comparison again, which stores them anew.");
    }
  }

  /** Fails on NaN, since one spoils every range that calibration finds after it. */
  public static void requireNoNan(List<Input> inputs, List<Sample> calibration) {
    for (int index = 0; index < calibration.size(); index++) {
      for (int i = 0; i < inputs.size(); i++) {
        try (Arena arena = Arena.ofConfined()) {
          Tensor tensor = calibration.get(index).inputs().get(i).map(arena);
          if (LongStream.range(0, tensor.size()).anyMatch(at -> Double.isNaN(tensor.get(at)))) {
            throw new LayerscopeException(
                "Calibration sample %s holds NaN in the input '%s'. Leave it out, or fix it."
                    .formatted(index, inputs.get(i).name()));
          }
        }
      }
    }
  }

  private static long padded(TensorType type) {
    return Math.ceilDiv(type.bytes(), 64) * 64;
  }
}
