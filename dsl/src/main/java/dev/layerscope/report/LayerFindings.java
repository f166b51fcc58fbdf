package dev.layerscope.report;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.LinkedHashMultimap;
import com.google.common.collect.SetMultimap;
import dev.layerscope.api.Layer;
import dev.layerscope.finding.FindingData;
import java.util.List;
import java.util.stream.IntStream;

/** Says which findings of a report each layer belongs to. */
public final class LayerFindings {
  private final List<FindingData> findings;
  private final SetMultimap<String, Integer> numbers = LinkedHashMultimap.create();

  public LayerFindings(Document document) {
    findings = document.isListing() ? List.of() : document.findings();
    for (int number : numbers()) {
      numbers.put(finding(number).at().name(), number);
      finding(number).layers().forEach(layer -> numbers.put(layer, number));
    }
  }

  /** The numbers of all findings. They count from 1, as in the verdict. */
  public List<Integer> numbers() {
    return IntStream.rangeClosed(1, findings.size()).boxed().toList();
  }

  /** The numbers of the findings that have any of these layers. */
  public List<Integer> numbers(List<Layer> layers) {
    return layers.stream()
        .flatMap(layer -> numbers.get(layer.name()).stream())
        .distinct()
        .sorted()
        .toList();
  }

  public FindingData finding(int number) {
    return findings.get(number - 1);
  }

  public boolean has(int number, Layer layer) {
    return numbers.containsEntry(layer.name(), number);
  }

  public boolean has(Layer layer) {
    return numbers.containsKey(layer.name());
  }

  /** A finding's number and cause, as in "2. clipping". */
  public String label(int number) {
    return number + ". " + finding(number).cause();
  }

  /** The labels of a layer's findings, or an empty string. */
  public String labels(Layer layer) {
    return numbers(List.of(layer)).stream().map(this::label).collect(joining(", "));
  }
}
