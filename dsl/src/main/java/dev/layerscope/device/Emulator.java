package dev.layerscope.device;

import com.google.common.collect.Lists;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Soc;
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
  /** A .pte, with what the bridge must find in it before it will run it. */
  public record ProgramFile(Path path, String sha256, Soc soc, String method) {}

  private final Child bridge;

  /** Loads {@code program}. {@code variables} tell the bridge where Qualcomm's libraries are. */
  public Emulator(Path executable, Map<String, String> variables, Log log, ProgramFile program) {
    List<String> command =
        List.of(
            executable.toString(),
            program.path().toString(),
            program.sha256(),
            program.soc().name(),
            program.method());
    bridge = new Child("the bridge", command, variables, log);
    try {
      bridge.await("Cannot load the program");
    } catch (LayerscopeException e) {
      bridge.close();
      throw e;
    }
  }

  @Override
  public void run(long index, Sample sample, Path folder) {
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
