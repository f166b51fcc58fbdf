package dev.layerscope.task;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonValue;
import dev.layerscope.align.NetworkReader;
import dev.layerscope.api.RanOn;
import dev.layerscope.api.Soc;
import dev.layerscope.executorch.Binary;
import dev.layerscope.graph.Network;
import dev.layerscope.io.Digest;
import dev.layerscope.options.Precision;
import dev.layerscope.pipeline.BuildSpec;
import dev.layerscope.pipeline.Lowered;
import dev.layerscope.run.CheckedEmulator;
import dev.layerscope.run.CheckedPlace;
import dev.layerscope.session.Session;
import java.nio.file.Path;
import java.util.function.Function;
import java.util.function.Supplier;

/** A compiled program and its place, as a task has them. */
public final class TaskProgram {
  /** What travels. {@code folder} has the graph and its constants. */
  record Description(String key, Path folder, boolean half, Binary binary, Soc soc, RanOn ranOn) {}

  private final Description description;
  private final Supplier<Network> network;
  private final Function<Session, CheckedPlace> place;

  private TaskProgram(
      Description description, Supplier<Network> network, Function<Session, CheckedPlace> place) {
    this.description = description;
    this.network = network;
    this.place = place;
  }

  /**
   * {@code key} is the digest of what decides the graph. For a cluster, the graph must be the one
   * beside the binary, and the place an emulator.
   */
  public static TaskProgram of(String key, BuildSpec spec, Lowered lowered, CheckedPlace place) {
    Binary binary = lowered.binary().orElseThrow();
    var description =
        new Description(
            Digest.of(key, binary.sha256(), place.key()),
            requireNonNull(binary.file().getParent()),
            Precision.of(spec.recipe().precision()).isHalf(),
            binary,
            spec.target().soc(),
            place.ranOn());
    return new TaskProgram(description, lowered::network, _ -> place);
  }

  @JsonCreator(mode = JsonCreator.Mode.DELEGATING)
  static TaskProgram received(Description given) {
    return new TaskProgram(
        given,
        () -> NetworkReader.read(given.folder(), given.half()),
        session -> new CheckedEmulator(session, given.soc(), given.ranOn()));
  }

  @JsonValue
  Description description() {
    return description;
  }

  public String key() {
    return description.key();
  }

  public Network network() {
    return network.get();
  }

  CheckedPlace place(Session session) {
    return place.apply(session);
  }
}
