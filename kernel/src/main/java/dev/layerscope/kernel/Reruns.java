package dev.layerscope.kernel;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.io.Json;
import dev.layerscope.report.Stamp;
import io.github.spencerpark.jupyter.kernel.BaseKernel;
import io.github.spencerpark.jupyter.kernel.display.DisplayData;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;

/**
 * Says when a cell of a shared notebook gives other numbers than it was saved with. Each report
 * leaves a stamp in the metadata of an empty output, and the first run of an unchanged cell is
 * compared with its stamps.
 */
final class Reruns {
  private static final String KEY = "layerscope";

  private final BaseKernel kernel;
  private final Map<String, List<Stamp>> saved;
  private volatile List<Stamp> expected = new ArrayList<>();

  private Reruns(BaseKernel kernel, Map<String, List<Stamp>> saved) {
    this.kernel = kernel;
    this.saved = saved;
  }

  /** Reads the notebook at once: running it empties the outputs, and Jupyter may save it so. */
  static Reruns of(@Nullable String notebook, BaseKernel kernel) {
    var saved = new HashMap<String, List<Stamp>>();
    if (notebook != null && !notebook.isEmpty()) {
      // Some servers give the path from their own folder, and start the kernel in the notebook's.
      Stream.of(Path.of(notebook), Path.of(notebook).getFileName())
          .filter(Files::isRegularFile)
          .limit(1)
          .forEach(file -> read(file, saved));
    }
    return new Reruns(kernel, saved);
  }

  private static void read(Path notebook, Map<String, List<Stamp>> saved) {
    try {
      for (JsonNode cell : Json.read(notebook).path("cells")) {
        JsonNode source = cell.path("source");
        String code =
            source.isArray()
                ? String.join("", Json.list(source, JsonNode::asString))
                : source.asString("");
        for (JsonNode output : cell.path("outputs")) {
          JsonNode stamp = output.path("metadata").get(KEY);
          if (stamp != null) {
            List<Stamp> stamps = saved.computeIfAbsent(key(code), _ -> new ArrayList<>());
            stamps.add(Json.MAPPER.readValue(stamp.asString(), Stamp.class));
          }
        }
      }
    } catch (JacksonException | LayerscopeException e) {
      System.err.println(
          "layerscope: cannot read the saved results in %s, so this run is not checked against them."
              .formatted(notebook));
    }
  }

  private static String key(String code) {
    return code.replace("\r", "").strip();
  }

  void begin(String code) {
    expected = Objects.requireNonNullElseGet(saved.remove(key(code)), ArrayList::new);
  }

  /** Calls may end on several threads at once. */
  synchronized void check(Stamp stamp) {
    var output = new DisplayData();
    // As one string, which Jupyter saves on one line.
    output.putMetaData(KEY, Json.MAPPER.writeValueAsString(stamp));
    kernel.display(output);
    List<Stamp> stamps = expected;
    Optional<Stamp> old =
        stamps.stream().filter(one -> one.title().equals(stamp.title())).findFirst();
    if (old.isPresent()) {
      stamps.remove(old.get());
      stamp.differenceFrom(old.get()).ifPresent(System.err::println);
    }
  }
}
