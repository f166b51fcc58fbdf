package dev.layerscope.run;

import com.google.common.collect.Lists;
import dev.layerscope.executorch.Binary;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.SampleSteps;
import dev.layerscope.pipeline.Lowered;
import dev.layerscope.samples.Input;
import dev.layerscope.tensor.Encoding;
import java.util.Optional;

/**
 * A .pte, and how to run it.
 *
 * @param dumpedBytes about how many bytes QNN's tensors take in the dump of one sample
 * @param network its graph, if that is known
 * @param outputsOnly whether an emulator may leave all other tensors out of the dump
 */
public record Executable(
    Binary binary,
    SampleSteps steps,
    long dumpedBytes,
    Optional<Network> network,
    boolean outputsOnly) {
  public Executable(Binary binary, SampleSteps steps, long dumpedBytes, Optional<Network> network) {
    this(binary, steps, dumpedBytes, network, false);
  }

  public static Executable of(Lowered lowered) {
    Network network = lowered.network();
    return new Executable(
        lowered.binary().orElseThrow(),
        network.graph().steps(),
        network.dumpedBytes(),
        Optional.of(network));
  }

  /** A program that Layerscope built, and of which only the outputs are wanted. */
  public static Executable plain(Binary binary, Network network) {
    return new Executable(binary, network.graph().steps(), 0, Optional.of(network), true);
  }

  /** The encoding of an output that the program returns as codes. */
  public Optional<Encoding> outputEncoding(int index) {
    return network.flatMap(known -> known.codedAs(known.graph().outputs().get(index)));
  }

  /** Whether a sample has other shapes than the graph, as it may along dynamic axes. */
  boolean isShortened(Sample sample) {
    return network
        .filter(
            known ->
                !Lists.transform(Input.of(known.graph()), input -> input.type().shape())
                    .equals(Lists.transform(sample.inputs(), input -> input.type().shape())))
        .isPresent();
  }
}
