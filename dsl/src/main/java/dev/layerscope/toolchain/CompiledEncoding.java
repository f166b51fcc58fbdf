package dev.layerscope.toolchain;

/** The encoding that a compiled program gives one of its dumped tensors. */
public record CompiledEncoding(int instruction, String name, double scale, long zeroPoint) {}
