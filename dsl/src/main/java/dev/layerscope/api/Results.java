package dev.layerscope.api;

import java.util.List;

/**
 * All that a comparison measured, as plain data.
 *
 * @param ranOn where D comes from
 * @param reference what Q and D are compared with
 * @param samples how many samples are merged
 * @param outputs the model's outputs, in order
 * @param layers one row a layer, in graph order
 * @param checks how far the comparison can be trusted
 */
public record Results(
    RanOn ranOn,
    Side reference,
    long samples,
    List<Output> outputs,
    List<Layer> layers,
    Checks checks) {
  public Results {
    outputs = List.copyOf(outputs);
    layers = List.copyOf(layers);
  }
}
