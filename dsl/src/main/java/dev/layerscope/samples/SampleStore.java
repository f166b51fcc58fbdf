package dev.layerscope.samples;

import com.google.common.collect.Lists;
import com.google.common.hash.Hashing;
import com.google.common.hash.HashingOutputStream;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.cache.Cache;
import dev.layerscope.cache.Holds;
import dev.layerscope.cache.Scratch;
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
import java.util.List;
import java.util.Locale;
import java.util.stream.LongStream;

/** Fits samples to a model's inputs and copies them into the cache, safe from later edits. */
public final class SampleStore {
  private static final String FILE = "samples.bin";

  private record Written(List<TensorType> types, String digest) {}

  private SampleStore() {}

  /** Stores samples, each with a tensor per input. Errors name them by {@code label} and index. */
  public static List<Sample> store(
      Cache cache, List<Input> inputs, List<List<Tensor>> samples, String label) {
    if (samples.isEmpty()) {
      throw new LayerscopeException(
          "There is no " + label.toLowerCase(Locale.ROOT) + ". Give at least one.");
    }
    cache.requireRoom(
        samples.size() * inputs.stream().mapToLong(input -> padded(input.type())).sum(),
        "store the samples");
    try (Scratch.Folder draft = cache.newFolder()) {
      Path file = draft.path().resolve(FILE);
      var written = new ArrayList<Written>();
      Io.run(
          "write samples to " + file,
          () -> {
            try (OutputStream out = new BufferedOutputStream(Files.newOutputStream(file))) {
              for (List<Tensor> sample : samples) {
                Cancellation.check();
                written.add(write(out, inputs, sample, label + " " + written.size()));
              }
            }
          });
      String key = Digest.of(Lists.transform(written, Written::digest));
      return Holds.during(
          () -> {
            Path stored = cache.publish("samples", key, draft).file(FILE);
            Holds.keepFor(stored); // Every tensor of the samples refers to it.
            return locate(stored, written);
          });
    }
  }

  private static Written write(
      OutputStream out, List<Input> inputs, List<Tensor> sample, String label) throws IOException {
    if (sample.size() != inputs.size()) {
      String tensors = Numbers.count(sample.size(), "tensor");
      throw new LayerscopeException(
          "%s has %s, but the model takes %s: %s."
              .formatted(label, tensors, inputs.size(), Input.describe(inputs)));
    }
    var hashing = new HashingOutputStream(Hashing.sha256(), out);
    var types = new ArrayList<TensorType>();
    for (int i = 0; i < inputs.size(); i++) {
      Tensor fitted = inputs.get(i).fit(sample.get(i), label);
      fitted.writeTo(hashing);
      types.add(new TensorType(fitted.dtype(), fitted.shape()));
      out.write(new byte[(int) (padded(types.getLast()) - types.getLast().bytes())]);
    }
    return new Written(types, Digest.of(types, hashing.hash().toString()));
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
      samples.add(new Sample(List.copyOf(tensors), sample.digest()));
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
                "Calibration sample %s holds NaN in the input '%s'. Leave it out, or mend it."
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
