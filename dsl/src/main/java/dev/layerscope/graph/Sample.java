package dev.layerscope.graph;

import com.google.common.collect.Lists;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.io.Digest;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import tools.jackson.databind.node.ObjectNode;

/** The inputs of one execution and the digest of their content, in which the label has no part. */
public record Sample(List<StoredTensor> inputs, String digest, Optional<Label> label) {
  public Sample(List<StoredTensor> inputs, String digest) {
    this(inputs, digest, Optional.empty());
  }

  /** At most {@code count} of the samples, evenly spaced from the first to the last. */
  public static List<Sample> spread(List<Sample> all, int count) {
    return all.size() <= count
        ? all
        : IntStream.range(0, count)
            .mapToObj(i -> all.get((int) (i * (all.size() - 1L) / (count - 1))))
            .toList();
  }

  /** The digest of all their contents, in order. */
  public static String digest(List<Sample> samples) {
    return Digest.of(Lists.transform(samples, Sample::digest));
  }

  /** How many of these digests are those of one of the samples. */
  public static long countAmong(Stream<String> digests, List<Sample> samples) {
    Set<String> known = Set.copyOf(Lists.transform(samples, Sample::digest));
    return digests.filter(known::contains).count();
  }

  /** Its inputs, as the worker reads them. */
  public List<ObjectNode> toJson() {
    return Lists.transform(inputs, StoredTensor::toJson);
  }

  /** A position among {@code count} samples, as the user gave it. */
  public static int checkIndex(long index, long count) {
    if (index < 0 || index >= count) {
      throw new LayerscopeException(
          "There is no sample %s. The samples are 0 to %s.".formatted(index, count - 1));
    }
    return (int) index;
  }
}
