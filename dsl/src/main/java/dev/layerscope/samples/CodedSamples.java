package dev.layerscope.samples;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Lists;
import com.google.common.collect.Streams;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.graph.TensorType;
import dev.layerscope.io.Io;
import dev.layerscope.tensor.DType;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.tensor.Tensor;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.foreign.Arena;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;

/** Samples as a program with integer inputs takes them. */
public final class CodedSamples {
  private CodedSamples() {}

  /** Each sample is rounded into {@code folder} when it is first asked for. */
  public static List<Sample> of(List<Sample> samples, Network network, Path folder) {
    List<Input> inputs = Input.of(network.graph());
    if (network.placement().coded().isEmpty()) {
      return samples;
    }
    var coded = new HashMap<Sample, Sample>();
    return Lists.transform(
        samples,
        sample -> coded.computeIfAbsent(sample, _ -> round(sample, inputs, network, folder)));
  }

  private static Sample round(Sample sample, List<Input> inputs, Network network, Path folder) {
    BiFunction<Input, StoredTensor, StoredTensor> toCodes =
        (input, values) -> {
          Optional<Encoding> encoding = network.codedAs(input.name());
          if (encoding.isEmpty()) {
            return values;
          }
          DType dtype = requireNonNull(network.placement().coded().get(input.name()));
          return Io.get(
              "write a sample's codes", () -> write(values, encoding.get(), dtype, folder));
        };
    return new Sample(
        Streams.zip(inputs.stream(), sample.inputs().stream(), toCodes).toList(), sample.digest());
  }

  /** Multiplies in float32, as PyTorch does, because a division would give other codes at ties. */
  private static StoredTensor write(
      StoredTensor stored, Encoding encoding, DType dtype, Path folder) throws IOException {
    float perStep = (float) (1 / encoding.scale());
    Path file = Files.createTempFile(folder, "codes", ".bin");
    try (Arena arena = Arena.ofConfined();
        OutputStream out = new BufferedOutputStream(Files.newOutputStream(file))) {
      Tensor values = stored.map(arena);
      for (long i = 0; i < values.size(); i++) {
        double nearest = Math.rint((float) values.get(i) * perStep) + encoding.zeroPoint();
        int code = (int) Math.clamp(nearest, (double) encoding.min(), (double) encoding.max());
        for (int part = 0; part < dtype.bytes(); part++) {
          out.write(code >> (Byte.SIZE * part));
        }
      }
    }
    return new StoredTensor(file, 0, new TensorType(dtype, stored.type().shape()));
  }
}
