package dev.layerscope.pipeline;

import com.google.common.base.Splitter;
import dev.layerscope.align.FxNode;
import dev.layerscope.api.Stage;
import dev.layerscope.cache.Cache;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.Snapshot;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.io.Json;
import dev.layerscope.worker.Worker;
import java.nio.file.Path;
import java.util.List;
import java.util.OptionalInt;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Has the worker run a model at a stage that has no network. The tensors stay while the current
 * work's holds do.
 */
public record Snapshots(Worker worker, Cache cache) {
  /** {@code stage} is PYTORCH, EXPORTED or EDGE. */
  public Snapshot take(Stage stage, ModelSource source, ExportedModel model, Sample sample) {
    return cache.inHeldFolder(folder -> take(stage, source, model, sample, folder));
  }

  private Snapshot take(
      Stage stage, ModelSource source, ExportedModel model, Sample sample, Path folder) {
    ObjectNode arguments =
        stage == Stage.PYTORCH
            ? source.toJson()
            : Json.object("exported", model.folder().toString(), "edge", stage == Stage.EDGE);
    arguments.put("folder", folder.toString()).set("sample", Json.tree(sample.toJson()));
    String function = stage == Stage.PYTORCH ? "modules" : "graph";
    JsonNode reply;
    try (var connection = stage == Stage.PYTORCH ? worker.connectIsolated() : worker.connect()) {
      reply = connection.call("Cannot capture the stage " + stage, function, arguments);
    }
    List<Snapshot.Result> all = Json.list(reply, json -> result(json, folder));
    return new Snapshot(
        stage, all.subList(0, all.size() - 1), all.getLast().inputs(), all.getLast().tensors());
  }

  private static Snapshot.Result result(JsonNode json, Path folder) {
    var node = new FxNode(json);
    return new Snapshot.Result(
        node.name(),
        Splitter.on('.').splitToStream(json.path("op").asString("")).skip(1).findFirst().orElse(""),
        json.path("handle").isInt() ? OptionalInt.of(node.handle()) : OptionalInt.empty(),
        node.origin().orElse(Node.Origin.UNKNOWN),
        node.inputs(),
        StoredTensor.listFromJson(json.path("tensors"), folder));
  }
}
