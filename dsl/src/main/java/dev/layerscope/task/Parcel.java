package dev.layerscope.task;

import dev.layerscope.cache.Cache;
import dev.layerscope.cache.Checksums;
import dev.layerscope.io.Digest;
import dev.layerscope.io.Io;
import dev.layerscope.io.OwnCode;
import dev.layerscope.worker.Worker;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Function;
import tools.jackson.core.JsonGenerator;
import tools.jackson.core.JsonParser;
import tools.jackson.databind.DeserializationContext;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.SerializationContext;
import tools.jackson.databind.ValueDeserializer;
import tools.jackson.databind.ValueSerializer;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.module.SimpleModule;

/**
 * A task as it travels. Each path in it is replaced by the digests of its content, so that the two
 * machines need no disk in common.
 *
 * @param build the digest of the sender's Layerscope
 * @param versions those of the sender's tools
 * @param contents for each path, the digest of each file by its name
 */
record Parcel(
    String build,
    Map<String, String> versions,
    String type,
    JsonNode task,
    List<Content> contents) {
  /** A file, or all the files of a folder. */
  record Content(boolean folder, SortedMap<String, String> digests) {}

  static String ownBuild() {
    return Digest.of(OwnCode.digest("dev/layerscope/"), Worker.codeDigest());
  }

  /** {@code files} gets each file that must travel, by its digest. */
  static Parcel of(Task task, Map<String, String> versions, Map<String, Path> files) {
    var paths = new LinkedHashMap<Path, Integer>();
    var byNumber =
        new ValueSerializer<Path>() {
          @Override
          public void serialize(Path path, JsonGenerator out, SerializationContext unused) {
            out.writeNumber(paths.computeIfAbsent(path, _ -> paths.size()));
          }
        };
    JsonNode json =
        mapper(new SimpleModule().addSerializer(Path.class, byNumber)).valueToTree(task);
    List<Content> contents =
        paths.keySet().stream()
            .map(path -> Io.get("read " + path, () -> content(path, files)))
            .toList();
    return new Parcel(ownBuild(), versions, task.getClass().getName(), json, contents);
  }

  private static Content content(Path path, Map<String, Path> files) throws IOException {
    var digests = new TreeMap<String, String>();
    boolean folder = Files.isDirectory(path);
    for (Path file : folder ? Io.list(path) : List.of(path)) {
      if (Files.isRegularFile(file) && !file.endsWith(Cache.MANIFEST)) {
        String digest = Checksums.of(file);
        digests.put(String.valueOf(file.getFileName()), digest);
        files.put(digest, file);
      }
    }
    return new Content(folder, digests);
  }

  /** The task, with the path that {@code place} gives for each content. */
  Task open(Function<Content, Path> place) {
    List<Path> paths = contents.stream().map(place).toList();
    var byNumber =
        new ValueDeserializer<Path>() {
          @Override
          public Path deserialize(JsonParser in, DeserializationContext unused) {
            return paths.get(in.getIntValue());
          }
        };
    try {
      return mapper(new SimpleModule().addDeserializer(Path.class, byNumber))
          .treeToValue(task, Class.forName(type).asSubclass(Task.class));
    } catch (ClassNotFoundException e) {
      throw new IllegalStateException(e);
    }
  }

  private static JsonMapper mapper(SimpleModule paths) {
    return JsonMapper.builder().addModule(paths).build();
  }
}
