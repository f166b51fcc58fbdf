package dev.layerscope.io;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ObjectNode;

/** The one JSON mapper. NaN and the infinities are written as strings. */
public final class Json {
  public static final JsonMapper MAPPER = JsonMapper.builder().build();

  private Json() {}

  /** An object from alternating keys and values. */
  public static ObjectNode object(@Nullable Object... keysAndValues) {
    ObjectNode object = MAPPER.createObjectNode();
    for (int i = 0; i < keysAndValues.length; i += 2) {
      object.set((String) keysAndValues[i], tree(keysAndValues[i + 1]));
    }
    return object;
  }

  public static JsonNode tree(@Nullable Object value) {
    return value instanceof JsonNode node ? node : MAPPER.valueToTree(value);
  }

  public static <T> List<T> list(JsonNode array, Function<JsonNode, T> reader) {
    return array.valueStream().map(reader).toList();
  }

  public static JsonNode read(Path file) {
    return MAPPER.readTree(Io.get("read " + file, () -> Files.readAllBytes(file)));
  }

  public static void write(Path file, Object value) {
    Io.run("write " + file, () -> Files.write(file, MAPPER.writeValueAsBytes(value)));
  }
}
