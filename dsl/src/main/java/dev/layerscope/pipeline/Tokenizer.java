package dev.layerscope.pipeline;

import dev.layerscope.io.Json;
import dev.layerscope.worker.Worker;
import java.nio.file.Path;
import java.util.List;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** The tokenizer that a stock language model was exported with. */
public record Tokenizer(Worker worker, Path exported) {
  public List<Integer> encode(String text) {
    ObjectNode arguments = Json.object("exported", exported.toString(), "text", text);
    return Json.list(worker.call("Cannot tokenize the text", "encode", arguments), JsonNode::asInt);
  }

  /** The text of each sequence of tokens. */
  public List<String> decode(List<List<Integer>> sequences) {
    ObjectNode arguments = Json.object("exported", exported.toString(), "sequences", sequences);
    JsonNode texts = worker.call("Cannot turn tokens into text", "decode", arguments);
    return Json.list(texts, JsonNode::asString);
  }
}
