package dev.layerscope.api;

/**
 * Something that is wrong.
 *
 * @param cause an id, such as {@code backend-op}
 * @param layer the layer to look at first
 * @param module that layer's module
 * @param evidence what was measured
 * @param fix what to try
 */
public record Finding(String cause, String layer, String module, String evidence, String fix) {}
