package dev.layerscope;

import static org.assertj.core.api.Assertions.assertThat;

import dev.layerscope.analysis.CompareRequest;
import dev.layerscope.analysis.ProgramRun;
import dev.layerscope.api.Recipe;
import dev.layerscope.compare.Comparison;
import dev.layerscope.compare.Statistics;
import dev.layerscope.compare.walk.MatchedDump;
import dev.layerscope.graph.Sample;
import dev.layerscope.io.progress.Job;
import dev.layerscope.pipeline.Lowered;
import dev.layerscope.program.ModelProgram;
import dev.layerscope.worker.Torch;
import java.util.Optional;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Whether a dump is late is a matter of chance, so no figure may depend on it. */
@Tag("slow")
class EarlySumsTest {
  @Test
  void aSampleThatWasBegunWithoutItsDumpHasTheSameSums() {
    Quantized quantized = Tools.model("simple").export().quantize(Recipe.A8W8);
    try (var job = new Job(_ -> {});
        Torch torch = Tools.SHARED.torch()) {
      ProgramRun trial =
          new ModelProgram(quantized, Tools.HTP, Optional.empty())
              .resolve(Layerscope.emulator(), quantized.samples(), job);
      Lowered lowered = trial.lower(job);
      MatchedDump dump = trial.dump(lowered, 0, job);
      Sample sample = trial.samples().getFirst();
      var comparison =
          new Comparison(torch, lowered.network(), CompareRequest.of().settings(trial.origin()));

      Statistics whole = comparison.measure(0, sample, dump);
      comparison.begin(0, sample);
      Statistics inParts = comparison.measure(0, sample, dump);

      assertThat(inParts).usingRecursiveComparison().isEqualTo(whole);
    }
  }
}
