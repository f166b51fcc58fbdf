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
      ProgramRun run =
          ModelProgram.of(quantized.model(), Tools.HTP)
              .resolve(Layerscope.emulator(), quantized.model().samples(), job);
      Lowered lowered = run.lower(job);
      MatchedDump dump = run.dump(lowered, 0, job).orElseThrow();
      Sample sample = run.samples().getFirst();
      var comparison =
          new Comparison(torch, lowered.network(), run.analysis(CompareRequest.of()).settings());

      Statistics whole = comparison.measure(0, sample, dump);
      comparison.begin(0, sample);
      Statistics inParts = comparison.measure(0, sample, dump);

      assertThat(inParts).usingRecursiveComparison().isEqualTo(whole);
    }
  }
}
