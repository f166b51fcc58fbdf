package dev.layerscope.analysis;

import dev.layerscope.cache.Cache;
import dev.layerscope.compare.Settings;
import dev.layerscope.compare.Tokens;
import dev.layerscope.graph.TokenSteps;
import dev.layerscope.io.Digest;
import dev.layerscope.io.Json;
import dev.layerscope.session.Session;
import dev.layerscope.task.Chunk;
import dev.layerscope.task.ChunkTask;
import dev.layerscope.task.LoadedProgram;
import dev.layerscope.task.Slot;
import dev.layerscope.task.TaskProgram;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** The tokens that a language model picks in some samples. */
record TokensTask(TaskProgram program, Settings settings, boolean ofDecoder, Chunk chunk)
    implements ChunkTask {
  private static final String FILE = "tokens.json";

  @Override
  public String key() {
    return Digest.of(program.key(), settings, ofDecoder, chunk.digest());
  }

  @Override
  public void run(Session session, Slot slot, Path result) {
    LoadedProgram loaded = slot.load(session, program);
    Optional<TokenSteps> steps =
        ofDecoder ? TokenSteps.ofDecoder(loaded.network()) : TokenSteps.of(loaded.network());
    var logits = new Logits(loaded.host(settings), steps.orElseThrow());
    var positions = new ArrayList<Tokens.Position>();
    loaded.run(
        chunk,
        true,
        (index, dump) ->
            positions.addAll(
                logits.choices(
                    index,
                    chunk.at(index),
                    logits.onHost(chunk.at(index)),
                    logits.onDevice(dump))));
    Json.write(result.resolve(FILE), positions);
  }

  static List<Tokens.Position> read(Cache.Entry result) {
    return List.of(Json.MAPPER.readValue(result.file(FILE), Tokens.Position[].class));
  }
}
