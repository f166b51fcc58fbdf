package dev.layerscope.analysis;

import dev.layerscope.cache.Cache;
import dev.layerscope.compare.Comparison;
import dev.layerscope.compare.SampleOutputs;
import dev.layerscope.compare.Settings;
import dev.layerscope.compare.Statistics;
import dev.layerscope.compare.walk.MatchedDump;
import dev.layerscope.io.Digest;
import dev.layerscope.io.Json;
import dev.layerscope.session.Session;
import dev.layerscope.task.Chunk;
import dev.layerscope.task.ChunkTask;
import dev.layerscope.task.LoadedProgram;
import dev.layerscope.task.Slot;
import dev.layerscope.task.TaskProgram;
import java.nio.file.Path;
import java.util.Optional;

/**
 * The sums of some samples, each by itself. Floats add up otherwise in another order, so they are
 * merged by the call, one after another. {@code withOutputs} adds what a task metric needs.
 */
record SumsTask(TaskProgram program, Settings settings, boolean withOutputs, Chunk chunk)
    implements ChunkTask {
  private static final String OUTPUTS = "outputs.bin";

  @Override
  public String key() {
    return Digest.of(program.key(), settings, withOutputs, chunk.digest());
  }

  @Override
  public void run(Session session, Slot slot, Path result) {
    LoadedProgram loaded = slot.load(session, program);
    var comparison = new Comparison(loaded.torch(), loaded.network(), settings);
    loaded.run(
        chunk,
        false,
        (index, dump) -> {
          var matched = new MatchedDump(loaded.network(), dump);
          if (withOutputs) {
            SampleOutputs outputs =
                loaded
                    .host(settings)
                    .outputs(
                        chunk.at(index), Optional.of(matched::output), result.resolve(OUTPUTS));
            Json.write(result.resolve(index + "-outputs.json"), outputs);
          }
          comparison
              .measure(index, chunk.at(index), matched)
              .write(result.resolve(index + ".json"));
        });
  }

  static Statistics sums(Cache.Entry result, int index) {
    return Statistics.read(result.file(index + ".json"));
  }

  static SampleOutputs outputs(Cache.Entry result, int index) {
    return Json.MAPPER
        .readValue(result.file(index + "-outputs.json"), SampleOutputs.class)
        .in(result.file(OUTPUTS));
  }
}
