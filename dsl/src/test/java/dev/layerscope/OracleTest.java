package dev.layerscope;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.layerscope.api.Recipe;
import dev.layerscope.api.Side;
import dev.layerscope.api.Soc;
import java.util.ArrayList;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;

/**
 * With the reference WEIGHTS, our rows equal those of ExecuTorch's debugger, which runs here too.
 */
@Tag("slow")
class OracleTest {
  @ParameterizedTest
  @CsvSource({
    "simple,8a8w,htp,14,0",
    "simple,fp16,htp,14,0",
    "topk,8a8w,htp,3,0",
    "topk,fp16,htp,3,0",
    "simple,8a8w,lpai,17,2"
  })
  void everyRowAgrees(String model, String precision, String backend, int rows, int quantizeRows) {
    String name = String.join(",", model, precision, backend);
    JsonNode theirs = Upstream.sqnrByNode(name);
    Report report = ours(Tools.model(model), precision, backend);

    Report opened = Upstream.open(Upstream.files(name), Layerscope.against(Side.WEIGHTS));

    assertThat(theirs.size()).isEqualTo(rows);
    Tools.assertSelfChecksPass(report);
    assertAgrees(report, theirs, quantizeRows);
    assertAgrees(opened, theirs, quantizeRows);
  }

  static Report ours(Model model, String precision, String backend) {
    return model
        .export()
        .quantize(precision.equals("fp16") ? Recipe.FP16 : Recipe.A8W8)
        .lower(backend.equals("lpai") ? Layerscope.lpai(Soc.SM8850).rehearsal() : Tools.HTP)
        .run(Layerscope.emulator())
        .compare(Layerscope.against(Side.WEIGHTS));
  }

  static void assertAgrees(Report report, JsonNode theirs, int quantizeRows) {
    var wrongUpstream = new ArrayList<String>();
    theirs.forEachEntry(
        (name, sqnr) -> {
          double ours = report.layer(name).result().deviations().device().orElseThrow().sqnr();
          if (name.startsWith("quantized_decomposed_quantize")) {
            // ExecuTorch compares codes with values here. An input of ones quantizes exactly.
            assertThat(sqnr.asDouble()).isLessThan(1);
            assertThat(ours).isGreaterThan(100);
            wrongUpstream.add(name);
          } else {
            assertThat(Math.min(ours, 100))
                .as(name)
                .isCloseTo(Math.min(sqnr.asDouble(), 100), within(0.001));
          }
        });
    assertThat(wrongUpstream).hasSize(quantizeRows);
    assertThat(report.findings()).isEmpty();
  }
}
