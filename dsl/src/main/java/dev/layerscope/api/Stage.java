package dev.layerscope.api;

/** The forms of a model on its way to a program. Each is run in float, on the host. */
public enum Stage {
  /** The user's module. Its layers are the modules that have no submodules. */
  PYTORCH,
  /** The ATen graph of {@code torch.export}. */
  EXPORTED,
  /** ExecuTorch's plain edge graph, without any pass of the backend's. */
  EDGE,
  /** After the quantizer's passes, with the weights as they were just before rounding. */
  CONVERTED,
  /** After the backend's passes: the graph of a report's F. */
  LOWERED
}
