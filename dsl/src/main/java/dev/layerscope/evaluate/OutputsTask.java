package dev.layerscope.evaluate;

import com.google.common.collect.Streams;
import dev.layerscope.api.Side;
import dev.layerscope.cache.Cache;
import dev.layerscope.compare.AnswerOutputs;
import dev.layerscope.compare.SampleOutputs;
import dev.layerscope.compare.Settings;
import dev.layerscope.compare.stats.Moments;
import dev.layerscope.compare.walk.MatchedDump;
import dev.layerscope.graph.Network;
import dev.layerscope.io.Digest;
import dev.layerscope.io.Io;
import dev.layerscope.io.Json;
import dev.layerscope.report.EvaluationDocument;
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
import java.util.stream.Stream;

/**
 * Runs some samples in F, Q and D. With {@code keepsOutputs}, the result has the outputs
 * themselves.
 */
record OutputsTask(
    TaskProgram program,
    Settings settings,
    AnswerOutputs picking,
    boolean keepsOutputs,
    Chunk chunk)
    implements ChunkTask {
  private static final String OUTCOMES = "outcomes.json";
  private static final String OUTPUTS = "outputs.bin";

  /**
   * What one sample gave. The label has no part in it, so other labels need no new run.
   *
   * @param quantizedDb the SQNR of Q's worst float output; NaN if there is no such output
   * @param answers for F, Q and D, the classes that each output picks
   */
  record Outcome(
      double quantizedDb,
      double deviceDb,
      List<List<long[]>> answers,
      Optional<SampleOutputs> outputs) {}

  @Override
  public String key() {
    return Digest.of(program.key(), settings, picking, keepsOutputs, chunk.digest());
  }

  @Override
  public void run(Session session, Slot slot, Path result) {
    LoadedProgram loaded = slot.load(session, program);
    loaded.torch().useOneThread();
    Network network = loaded.network();
    Path file = result.resolve(OUTPUTS);
    var outcomes = new ArrayList<Outcome>();
    loaded.run(
        chunk,
        true,
        (index, dump) -> {
          SampleOutputs outputs =
              loaded
                  .host(settings)
                  .outputs(
                      chunk.at(index),
                      Optional.of(at -> MatchedDump.plainOutput(network, dump, at)),
                      file);
          outcomes.add(
              new Outcome(
                  worstSqnr(outputs, Side.QUANTIZED),
                  worstSqnr(outputs, Side.DEVICE),
                  EvaluationDocument.SIDES.stream()
                      .map(side -> picking.read(outputs.of(side)))
                      .toList(),
                  Optional.of(outputs).filter(_ -> keepsOutputs)));
          if (!keepsOutputs) {
            Io.deleteQuietly(file);
          }
        });
    Json.write(result.resolve(OUTCOMES), outcomes);
  }

  /** An output that holds NaN counts as minus infinity. */
  private static double worstSqnr(SampleOutputs outputs, Side side) {
    return Streams.zip(outputs.reference().stream(), outputs.of(side).stream(), List::of)
        .filter(
            pair -> pair.getFirst().type().dtype().isFloat() && pair.getFirst().type().size() > 0)
        .mapToDouble(pair -> Moments.of(pair.getFirst().read(), pair.getLast().read()).sqnr())
        .map(sqnr -> Double.isNaN(sqnr) ? Double.NEGATIVE_INFINITY : sqnr)
        .min()
        .orElse(Double.NaN);
  }

  static List<Outcome> read(Cache.Entry result) {
    return Stream.of(Json.MAPPER.readValue(result.file(OUTCOMES), Outcome[].class))
        .map(
            one ->
                new Outcome(
                    one.quantizedDb(),
                    one.deviceDb(),
                    one.answers(),
                    one.outputs().map(own -> own.in(result.file(OUTPUTS)))))
        .toList();
  }
}
