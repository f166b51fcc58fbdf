package dev.layerscope.view.diagram;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.Sets;
import dev.layerscope.api.Layer;
import dev.layerscope.report.Document;
import dev.layerscope.view.Documents;
import dev.layerscope.view.chart.Palette;
import java.io.ByteArrayInputStream;
import java.util.List;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import javax.xml.parsers.DocumentBuilderFactory;
import org.junit.jupiter.api.Test;

class GraphTest {
  private static String nested(int layer) {
    return "encoder.layer." + layer / 80 + ".part" + layer % 80 / 8 + ".op" + layer % 8;
  }

  @Test
  void twoThousandLayersFoldIntoAFewBoxesWithTheWorstUnfolded() {
    for (IntFunction<String> modules :
        List.<IntFunction<String>>of(GraphTest::nested, _ -> "", i -> "shared" + i % 3)) {
      FoldedGraph graph = FoldedGraph.whole(Documents.chain(2000, 1234, modules));

      assertThat(graph.boxes())
          .hasSizeBetween(8, 48)
          .anyMatch(box -> box.fold().size() == 1 && box.worst() == 1234);
      assertThat(graph.boxes().stream().flatMap(box -> box.layers().stream()).map(Layer::name))
          .containsExactlyElementsOf(IntStream.range(0, 2000).mapToObj(i -> "n" + i).toList());
      assertThat(graph.links())
          .hasSizeGreaterThanOrEqualTo(graph.boxes().size() - 1)
          .allMatch(link -> link.from() < link.to());
    }
  }

  @Test
  void noBoxLiesOnAnother() {
    List<GraphLayout.Area> boxes =
        GraphLayout.of(FoldedGraph.whole(Documents.chain(2000, 5, GraphTest::nested)), _ -> 200)
            .boxes();

    assertThat(Sets.combinations(Set.copyOf(boxes), 2))
        .isNotEmpty()
        .map(List::copyOf)
        .noneMatch(
            two ->
                Math.abs(two.get(0).x() - two.get(1).x()) < 200
                    && Math.abs(two.get(0).y() - two.get(1).y()) < GraphLayout.BOX_HEIGHT);
    assertThat(boxes).doesNotHaveDuplicates();
  }

  @Test
  void thePictureIsXmlWithThePartitionAndTheWorstLayersColour() throws Exception {
    String svg =
        GraphSvg.of(FoldedGraph.whole(Documents.chain(30, 4, _ -> Documents.MARKUP + "\0\uFFFF")));

    var parsed =
        DocumentBuilderFactory.newInstance()
            .newDocumentBuilder()
            .parse(new ByteArrayInputStream(svg.getBytes(UTF_8)));

    assertThat(parsed.getDocumentElement().getTextContent())
        .contains("npu 1", "3.0 dB", "<img src=x");
    assertThat(parsed.getElementsByTagName("img").getLength()).isZero();
    assertThat(svg).contains(Palette.ramp(3));
  }

  @Test
  void aModuleIsFoundByTheEndOfItsPathOrByALayer() {
    Document document = Documents.chain(2000, 5, GraphTest::nested);

    assertThat(FoldedGraph.of(document, "layer.3").subtitle()).contains("80 layers");
    assertThat(FoldedGraph.of(document, "n250").title()).startsWith("encoder.layer.3.part1 in");
    assertThatThrownBy(() -> FoldedGraph.of(document, "part1"))
        .hasMessageContaining("Several modules end in 'part1'");
    assertThatThrownBy(() -> FoldedGraph.of(document, "3.prat1.op2"))
        .hasMessageContaining("The nearest are: encoder.layer.3.part1.op2");
  }

  @Test
  void looseOperatorsAreGatheredAndModulesKeepTheirNames() {
    Document document =
        Documents.chain(80, 75, i -> i >= 70 ? "head" : i >= 30 && i < 40 ? "embeddings" : "");

    assertThat(Fold.of(document).parts())
        .extracting(Fold::name)
        .containsExactly("n0 … n29", "embeddings", "n40 … n69", "head");
  }
}
