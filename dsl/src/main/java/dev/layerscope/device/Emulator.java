package dev.layerscope.device;

import com.google.common.collect.Lists;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Soc;
import dev.layerscope.executorch.Binary;
import dev.layerscope.executorch.Dump;
import dev.layerscope.executorch.ScalarTypes;
import dev.layerscope.graph.Sample;
import dev.layerscope.io.Child;
import dev.layerscope.io.Json;
import dev.layerscope.io.Log;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Runs a program through the native bridge, on Qualcomm's x86 emulator or simulator. */
public final class Emulator implements Runner {
  private final Child bridge;

  /** Loads {@code program}. {@code variables} tell the bridge where Qualcomm's libraries are. */
  public Emulator(
      Path executable,
      Map<String, String> variables,
      Log log,
      Binary program,
      Soc soc,
      String method) {
    List<String> command =
        List.of(
            executable.toString(), program.file().toString(), program.sha256(), soc.name(), method);
    bridge = new Child("the bridge", command, variables, log);
    try {
      bridge.await("Cannot load the program");
    } catch (LayerscopeException e) {
      bridge.close();
      throw e;
    }
  }

  @Override
  public void run(List<Sample> samples, int first, int end, Sink sink) {
    sink.accept(first, folder -> run(first, samples.get(first), folder));
  }

  private void run(long index, Sample sample, Path folder) {
    List<ObjectNode> inputs =
        Lists.transform(
            sample.inputs(),
            input -> input.toJson().put("scalarType", ScalarTypes.number(input.type().dtype())));
    JsonNode logged =
        bridge.call(
            "Cannot run sample " + index,
            Json.object("inputs", inputs, "dump", folder.resolve(Dump.TENSORS).toString()));
    Json.write(folder.resolve(Dump.INDEX), logged);
  }

  @Override
  public void close() {
    bridge.close();
  }
}
