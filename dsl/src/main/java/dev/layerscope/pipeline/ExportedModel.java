package dev.layerscope.pipeline;

import dev.layerscope.cache.Cache;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.samples.Input;
import dev.layerscope.samples.SampleStore;
import dev.layerscope.worker.UsersCode;
import java.io.File;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * What the export stage leaves.
 *
 * @param key the digest of the graph, the weights, the example and the tools
 * @param folder the cache's folder with the program
 * @param inputs what the model takes
 * @param outputs what PyTorch gives for the example
 * @param calibration the model's own samples; the first is the example that it was exported with
 * @param evaluation those that it sets apart for evaluation, if any
 * @param notes what had to be changed in the model or its samples to export it
 * @param methods the method of each step
 * @param state the buffers that the model changes
 * @param hashes the digests of its graph and of its weights
 * @param seed what the random generators were seeded with
 * @param tools the digest of the versions that are in the key
 * @param code the model's factory, if it defines an operator of the graph or patches ExecuTorch.
 *     Every later stage must have run it, so no other export has the same key.
 * @param quantized whether its graph has its quantize and dequantize operators already
 * @param stock whether it is a stock language model, whose steps Layerscope has written
 */
public record ExportedModel(
    String key,
    Path folder,
    List<Input> inputs,
    List<StoredTensor> outputs,
    List<Sample> calibration,
    List<Sample> evaluation,
    List<String> notes,
    List<String> methods,
    List<String> state,
    Map<String, String> hashes,
    long seed,
    String tools,
    Optional<UsersCode> code,
    boolean quantized,
    boolean stock) {
  /** Whether a sample is one call of {@code forward}, which leaves nothing behind. */
  public boolean isOneCall() {
    return methods.equals(List.of("forward")) && state.isEmpty();
  }

  public boolean isDynamic() {
    return inputs.stream().anyMatch(input -> !input.dynamicAxes().isEmpty());
  }

  /** Whether its files are still in the cache, and unchanged. */
  public boolean isStored() {
    return Cache.isWhole(folder)
        && SampleStore.isWhole(calibration)
        && SampleStore.isWhole(evaluation);
  }

  /** The size of its files, most of which is the weights. */
  public double megabytes() {
    return Stream.ofNullable(folder.toFile().listFiles())
            .flatMap(Stream::of)
            .mapToLong(File::length)
            .sum()
        / 1e6;
  }

  /** Without its evaluation samples, which need not travel; and for a process with these tools. */
  public ExportedModel forTasks(String otherTools) {
    return new ExportedModel(
        key,
        folder,
        inputs,
        outputs,
        calibration,
        List.of(),
        notes,
        methods,
        state,
        hashes,
        seed,
        otherTools,
        code,
        quantized,
        stock);
  }

  public Sample example() {
    return calibration.getFirst();
  }
}
