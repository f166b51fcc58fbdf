package dev.layerscope.compare;

import com.fasterxml.jackson.annotation.JsonAutoDetect;
import dev.layerscope.api.Checks;
import dev.layerscope.api.Deviations;
import dev.layerscope.compare.stats.Answers;
import dev.layerscope.compare.stats.Moments;
import dev.layerscope.compare.stats.PairStatistics;
import dev.layerscope.compare.walk.MatchedDump;
import dev.layerscope.io.Io;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.DeserializationFeature;
import tools.jackson.databind.MapperFeature;
import tools.jackson.databind.introspect.VisibilityChecker;
import tools.jackson.databind.json.JsonMapper;

/** The sums of one sample or of many, for every layer and output. */
public final class Statistics {
  // The sums are saved field by field. Only the build that wrote a file reads it.
  private static final JsonMapper FIELDS =
      JsonMapper.builder()
          .changeDefaultVisibility(
              _ ->
                  VisibilityChecker.defaultInstance()
                      .with(JsonAutoDetect.Visibility.NONE)
                      .withFieldVisibility(JsonAutoDetect.Visibility.ANY))
          .enable(MapperFeature.ALLOW_FINAL_FIELDS_AS_MUTATORS)
          .enable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
          .build();

  private final Map<String, LayerStatistics> layers = new HashMap<>();
  private final Map<Integer, PairStatistics> outputs = new HashMap<>();
  private final Map<Integer, Answers> answers = new TreeMap<>();
  private final Set<String> unmatched = new LinkedHashSet<>();
  private long dumped;
  private long samples;

  /** Records that everything added so far belongs to one sample. */
  void countSample(@Nullable MatchedDump dump) {
    samples = 1;
    if (dump != null) {
      dumped = dump.dumped();
      unmatched.addAll(dump.unmatched());
    }
  }

  public static Statistics read(Path file) {
    return FIELDS.readValue(
        Io.get("read " + file, () -> Files.readAllBytes(file)), Statistics.class);
  }

  public void write(Path file) {
    Io.run("write " + file, () -> Files.write(file, FIELDS.writeValueAsBytes(this)));
  }

  LayerStatistics layer(String value) {
    return layers.computeIfAbsent(value, _ -> new LayerStatistics());
  }

  PairStatistics output(int index) {
    return outputs.computeIfAbsent(index, _ -> new PairStatistics());
  }

  void addAnswers(Answers more) {
    answers.merge(more.output(), more, Answers::plus);
  }

  /** The answers of each output that looks like logits. */
  public List<Answers> answers() {
    return List.copyOf(answers.values());
  }

  /** Takes over {@code other}, which must not be used again. */
  public void merge(Statistics other) {
    other.layers.forEach((value, statistics) -> layer(value).merge(statistics));
    other.outputs.forEach((index, statistics) -> output(index).merge(statistics));
    other.answers.values().forEach(this::addAnswers);
    unmatched.addAll(other.unmatched);
    dumped = Math.max(dumped, other.dumped);
    samples += other.samples;
  }

  /** The sample with the worst output so far. */
  public long worstSample() {
    return outputs.values().stream()
        .flatMap(output -> output.deviations().worstSample().stream())
        .reduce((a, b) -> Moments.isWorse(b.sqnr(), a.sqnr()) ? b : a)
        .map(Deviations.WorstSample::index)
        .orElse(0L);
  }

  public long samples() {
    return samples;
  }

  Checks checks(SelfCheck check) {
    return new Checks(
        check.floatSqnr(),
        check.quantizedSqnr(),
        dumped,
        List.copyOf(unmatched),
        check.undumpedSqnr(),
        check.inferredAxes());
  }
}
