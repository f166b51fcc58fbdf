package dev.layerscope.samples;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.Lists;
import dev.layerscope.cache.Cache;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.TensorType;
import dev.layerscope.pipeline.ModelSource;
import dev.layerscope.tensor.DType;
import dev.layerscope.tensor.Tensor;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.LongStream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SamplesTest {
  private static final Input IMAGE =
      new Input("image", new TensorType(DType.FLOAT32, List.of(1L, 3L, 2L, 4L)));
  private static final Input IDS = new Input("ids", new TensorType(DType.INT32, List.of(1L, 2L)));

  @TempDir Path folder;

  private static Tensor ramp(long... shape) {
    return Tensor.of(
        LongStream.range(0, LongStream.of(shape).reduce(1, (a, b) -> a * b))
            .asDoubleStream()
            .toArray(),
        shape);
  }

  private List<Sample> store(Input input, Tensor given) {
    List<Input> inputs = List.of(input);
    return SampleStore.store(
        new Cache(folder),
        inputs,
        SampleFiles.unstack(inputs, List.of(given), List.of("x.npy")),
        "Sample");
  }

  private Path archive(Map<String, Tensor> arrays) throws IOException {
    Path file = folder.resolve("x.npz");
    try (var zip = new ZipOutputStream(Files.newOutputStream(file))) {
      for (var array : new TreeMap<>(arrays).entrySet()) {
        zip.putNextEntry(new ZipEntry(array.getKey() + ".npy"));
        zip.write(Files.readAllBytes(array.getValue().save(folder.resolve("part.npy").toString())));
      }
    }
    return file;
  }

  @Test
  void theBatchAxisAndTheTypeOfFloatDoNotMatter() {
    List<Sample> plain = store(IMAGE, ramp(1, 3, 2, 4));

    assertThat(plain.getFirst().inputs().getFirst().type()).isEqualTo(IMAGE.type());
    assertThat(store(IMAGE, ramp(3, 2, 4))).isEqualTo(plain);
    assertThat(store(IMAGE, ramp(24))).isEqualTo(plain);
  }

  @Test
  void aShortBatchGetsAdviceOnBatches() {
    var batch = new Input("x", new TensorType(DType.FLOAT32, List.of(4L, 8L)));

    assertThatThrownBy(() -> store(batch, ramp(2, 8)))
        .hasMessageContaining("batch_size=4, drop_last=True");
  }

  @Test
  void aFirstAxisHoldsSeveralSamples() {
    List<Sample> samples = store(IMAGE, ramp(5, 3, 2, 4));

    assertThat(samples)
        .extracting(sample -> sample.inputs().getFirst().read().get(0))
        .containsExactly(0.0, 24.0, 48.0, 72.0, 96.0);
    assertThat(samples).extracting(Sample::digest).doesNotHaveDuplicates();
    assertThat(store(IMAGE, ramp(5, 1, 3, 2, 4))).isEqualTo(samples);
  }

  @Test
  void whatWouldChangeItsMeaningIsRefused() {
    assertThatThrownBy(() -> store(IMAGE, ramp(1, 2, 4, 3)))
        .hasMessageContainingAll("x.npy", "[1, 2, 4, 3]", "channels-last");
    assertThatThrownBy(() -> store(IMAGE, ramp(1, 3, 2, 5))).hasMessageContaining("fixed shapes");
    assertThatThrownBy(() -> store(IMAGE, ramp(0, 3, 2, 4)))
        .hasMessageContaining("There is no sample");
    assertThatThrownBy(() -> store(IMAGE, Tensor.of(new int[24])))
        .hasMessageContaining("holds int32, but the input 'image' takes float32");
    assertThatThrownBy(() -> store(IDS, Tensor.of(new double[] {1, 1.5})))
        .hasMessageContaining("holds 1.5");
    assertThatThrownBy(() -> store(IDS, Tensor.of(new long[] {1, 1L << 31})))
        .hasMessageContaining("has no such value");
    assertThat(
            store(IDS, Tensor.of(new long[] {1, -7}))
                .getFirst()
                .inputs()
                .getFirst()
                .read()
                .toArray())
        .containsExactly(1, -7);
  }

  @Test
  void arraysOfAnArchiveArePairedByName() throws IOException {
    List<Input> inputs = List.of(IMAGE, IDS);
    Function<Path, List<List<Tensor>>> read =
        file -> Lists.transform(SampleFiles.read(inputs, List.of(file)), GivenSample::inputs);

    assertThat(
            read.apply(
                archive(Map.of("image", ramp(2, 3, 2, 4), "ids", ramp(2, 2), "labels", ramp(2)))))
        .hasSize(2)
        .allSatisfy(sample -> assertThat(sample).extracting(Tensor::size).containsExactly(24L, 2L));
    assertThat(read.apply(archive(Map.of("arr_0", ramp(3, 2, 4), "arr_1", ramp(2))))).hasSize(1);
    Path misnamed = archive(Map.of("picture", ramp(3, 2, 4), "ids", ramp(2)));
    assertThatThrownBy(() -> read.apply(misnamed))
        .hasMessageContainingAll("[ids, picture]", "image float32[1, 3, 2, 4]");
    Path uneven = archive(Map.of("image", ramp(2, 3, 2, 4), "ids", ramp(3, 2)));
    assertThatThrownBy(() -> read.apply(uneven))
        .hasMessageContaining("holds 2 samples, but 'ids' in x.npz holds 3");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      net.py         | names no factory
      absent.py:make | Cannot find the model file 'absent.py'
      absent.pt2     | does not exist
      weights.pth    | Give file.py:factory, a .pt2 file, or one of the examples: simple, topk
      """)
  void aSourceIsCheckedAtOnce(String source, String message) {
    assertThatThrownBy(() -> ModelSource.parse(source)).hasMessageContaining(message);
  }

  @Test
  void anArrayThatNoInputNeedsIsNotRead() throws IOException {
    Path file = archive(Map.of("ids", ramp(1, 2)));
    try (FileSystem zip = FileSystems.newFileSystem(file)) {
      String header = "{'descr': '<U3', 'fortran_order': False, 'shape': (1,), }\n";
      String npy =
          "\u0093NUMPY\1\0" + (char) header.length() + "\0" + header + "c\0\0\0a\0\0\0t\0\0\0";
      Files.writeString(zip.getPath("labels.npy"), npy, StandardCharsets.ISO_8859_1);
    }

    assertThat(
            SampleFiles.read(List.of(IDS), List.of(file)).getFirst().inputs().getFirst().toArray())
        .containsExactly(0, 1);
    assertThatThrownBy(
            () -> SampleFiles.read(List.of(new Input("labels", IDS.type())), List.of(file)))
        .hasMessageContainingAll("x.npz", "<U3");
  }
}
