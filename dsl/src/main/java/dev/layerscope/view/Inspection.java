package dev.layerscope.view;

import com.google.common.collect.ForwardingList;
import dev.layerscope.graph.Footprint;
import java.util.List;
import java.util.stream.Collectors;

/**
 * The findings of an inspection for LPAI. It prints the program's footprint even if it is empty.
 */
public final class Inspection<T> extends ForwardingList<T> {
  private final List<T> findings;
  private final Footprint footprint;

  private Inspection(List<T> findings, Footprint footprint) {
    this.findings = findings;
    this.footprint = footprint;
  }

  public static <T> List<T> of(List<T> findings, Footprint footprint) {
    return new Inspection<>(findings, footprint);
  }

  @Override
  protected List<T> delegate() {
    return findings;
  }

  @Override
  public String toString() {
    return (isEmpty()
            ? "No finding: LPAI takes every operator."
            : stream().map(String::valueOf).collect(Collectors.joining("\n")))
        + "\n"
        + footprint.describe();
  }
}
