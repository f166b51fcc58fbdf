package dev.layerscope.executorch;

/** The parts of a chip for which ExecuTorch's QNN backend compiles. */
public enum Engine {
  HTP,
  LPAI,
  GPU
}
