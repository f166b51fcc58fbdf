package dev.layerscope.whatif;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import dev.layerscope.SavedRun;
import dev.layerscope.graph.Graph;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Sample;
import dev.layerscope.samples.Input;
import dev.layerscope.tensor.Tensor;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class ResumePointsTest {
  /** A pass that must also give the model's input starts at the first node. */
  @ParameterizedTest
  @EnumSource(names = {"CONCAT_RANGE", "CACHE_ROUNDING", "STALE_STATE", "BACKEND_OP"})
  void aWhatIfThatResumesGivesWhatAWholePassGives(SavedRun run) {
    long changed =
        run.withWhatIfs(
            (whatIfs, spec) -> {
              Graph graph = whatIfs.network().graph();
              Sample sample = spec.calibration().getFirst();
              List<String> withInput =
                  Lists.asList(
                      Input.of(graph).getFirst().name(), graph.outputs().toArray(String[]::new));
              long differing = 0;
              for (Node node : graph.nodes()) {
                GraphEdits edits = whatIfs.quantized().at(List.of(node));
                differing += Double.isFinite(whatIfs.sqnr(edits, List.of(sample))) ? 1 : 0;
                List<Tensor> whole = whatIfs.values(edits, sample, withInput);
                assertThat(
                        Lists.transform(
                            whatIfs.values(edits, sample, graph.outputs()), Tensor::toArray))
                    .as(node.name())
                    .containsExactlyElementsOf(
                        Lists.transform(whole.subList(1, whole.size()), Tensor::toArray));
              }
              return differing;
            });

    assertThat(changed).isGreaterThan(1);
  }
}
