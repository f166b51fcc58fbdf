package dev.layerscope.graph;

/** The {@code slot}th tensor argument of a node. */
public record Operand(String node, int slot) {}
