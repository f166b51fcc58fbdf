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
import java.io.OutputStream;
import java.lang.foreign.Arena;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;

/** Samples as a program with integer inputs takes them. */
public final class CodedSamples {
  private CodedSamples() {}

  /** Each sample is rounded into {@code folder} when it is first asked for. */
  public static List<Sample> of(List<Sample> samples, Network network, Path folder) {
    List<Input> inputs = Input.of(network.graph());
    var coded = new HashMap<Sample, Sample>();
    return network.placement().coded().isEmpty()
        ? samples
        : Lists.transform(
            samples,
            sample ->
                coded.computeIfAbsent(
                    sample,
                    _ ->
                        new Sample(
                            Streams.zip(
                                    inputs.stream(),
                                    sample.inputs().stream(),
                                    (input, values) ->
                                        network
                                            .codedAs(input.name())
                                            .map(
                                                encoding ->
                                                    round(
                                                        values,
                                                        encoding,
                                                        requireNonNull(
                                                            network
                                                                .placement()
                                                                .coded()
                                                                .get(input.name())),
                                                        folder))
                                            .orElse(values))
                                .toList(),
                            sample.digest())));
  }

  /** In PyTorch's arithmetic, a product in float32: a division would give other codes at ties. */
  private static StoredTensor round(
      StoredTensor stored, Encoding encoding, DType dtype, Path folder) {
    float perStep = (float) (1 / encoding.scale());
    return Io.get(
        "write a sample's codes",
        () -> {
          Path file = Files.createTempFile(folder, "codes", ".bin");
          try (Arena arena = Arena.ofConfined();
              OutputStream out = new BufferedOutputStream(Files.newOutputStream(file))) {
            Tensor values = stored.map(arena);
            for (long i = 0; i < values.size(); i++) {
              int code =
                  (int)
                      Math.clamp(
                          Math.rint((float) values.get(i) * perStep) + encoding.zeroPoint(),
                          (double) encoding.min(),
                          (double) encoding.max());
              for (int part = 0; part < dtype.bytes(); part++) {
                out.write(code >> (Byte.SIZE * part));
              }
            }
          }
          return new StoredTensor(file, 0, new TensorType(dtype, stored.type().shape()));
        });
  }
}
