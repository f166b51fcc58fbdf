package dev.layerscope.device;

import static java.util.Objects.requireNonNull;

import com.google.common.base.Suppliers;
import com.google.common.collect.Lists;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.executorch.Dump;
import dev.layerscope.graph.Feed;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.SampleSteps;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.graph.TensorType;
import dev.layerscope.io.Io;
import dev.layerscope.tensor.Tensor;
import java.io.BufferedOutputStream;
import java.io.OutputStream;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Supplier;

/** The host's part in a state that is fed back: it writes earlier outputs into a step's inputs. */
public final class Feeding {
  private final Map<Integer, List<Supplier<Tensor>>> returned = new HashMap<>();

  /** Notes what a step has returned. A tensor is read when a later step first needs it. */
  public void add(int step, List<Supplier<Tensor>> outputs) {
    returned.put(
        step, outputs.stream().<Supplier<Tensor>>map(one -> Suppliers.memoize(one::get)).toList());
  }

  /** The inputs of a step. Those that are fed are written into {@code file}. */
  public Sample inputs(Sample given, List<Feed> feeds, Path file) {
    if (feeds.isEmpty()) {
      return given;
    }
    var inputs = new ArrayList<>(given.inputs());
    Io.run(
        "write a step's state to " + file,
        () -> {
          try (OutputStream out = new BufferedOutputStream(Files.newOutputStream(file))) {
            long offset = 0;
            for (Feed feed : feeds) {
              Tensor fed = fed(inputs.get(feed.input()).read(), feed);
              fed.writeTo(out);
              var type = new TensorType(fed.dtype(), fed.shape());
              inputs.set(feed.input(), new StoredTensor(file, offset, type));
              offset += type.bytes();
            }
          }
        });
    return new Sample(inputs, given.digest());
  }

  private Tensor fed(Tensor given, Feed feed) {
    var type = new TensorType(given.dtype(), feed.shape());
    MemorySegment bytes = MemorySegment.ofArray(new byte[Math.toIntExact(type.bytes())]);
    // A sample may hold one value for all rows.
    for (long at = 0; at < type.bytes(); at += given.bytes().byteSize()) {
      MemorySegment.copy(given.bytes(), 0, bytes, at, given.bytes().byteSize());
    }
    long runs = TensorType.sizeOf(feed.shape().subList(0, feed.axis()));
    long length = feed.shape().get(feed.axis());
    long row = type.bytes() / runs / length;
    for (Feed.Part part : feed.parts()) {
      Tensor source = requireNonNull(returned.get(part.step())).get(part.output()).get();
      if (source.dtype().bytes() != given.dtype().bytes()) {
        throw new LayerscopeException(
            "Cannot feed output %s of step %s back: it holds %s, and input %s takes %s. Leave integerIo() out."
                .formatted(
                    part.output(), part.step(), source.dtype(), feed.input(), given.dtype()));
      }
      long sourceLength = source.shape().get(feed.axis());
      for (long run = 0; run < runs; run++) {
        long from = (run * sourceLength + part.start()) * row;
        long to = (run * length + part.to()) * row;
        MemorySegment.copy(source.bytes(), from, bytes, to, part.rows() * row);
      }
    }
    return Tensor.wrap(bytes, given.dtype(), feed.shape());
  }

  /**
   * Runs the steps of a sample in turn, and joins their dumps. {@code call} runs one step, and
   * writes its dump into a folder under {@code scratch}.
   */
  static Dump run(
      SampleSteps steps, Sample sample, Path scratch, BiConsumer<SampleSteps.Call, Path> call) {
    var feeding = new Feeding();
    var dumps = new ArrayList<Dump>();
    for (SampleSteps.Call given : steps.split(sample)) {
      Path folder = scratch.resolve(Integer.toString(given.step()));
      Io.get("create " + folder, () -> Files.createDirectories(folder));
      SampleSteps.Step step = steps.all().get(given.step());
      Sample inputs = feeding.inputs(given.sample(), step.feeds(), scratch.resolve("state.bin"));
      call.accept(new SampleSteps.Call(given.step(), given.method(), inputs), folder);
      dumps.add(Dump.read(folder));
      List<Dump.Entry> all = dumps.getLast().all(Dump.Kind.OUTPUT);
      List<Dump.Entry> outputs = all.subList(Math.max(0, all.size() - step.outputs()), all.size());
      feeding.add(given.step(), Lists.transform(outputs, entry -> entry::read));
    }
    return Dump.join(steps, dumps);
  }
}
