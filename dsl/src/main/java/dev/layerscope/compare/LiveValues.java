package dev.layerscope.compare;

import static java.util.Objects.requireNonNull;

import dev.layerscope.toolchain.Torch;
import dev.layerscope.toolchain.Torch.Handle;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/** Tensors that stay in the worker until their last use. */
final class LiveValues {
  private final Torch torch;
  private final Map<String, Handle> handles = new HashMap<>();

  LiveValues(Torch torch) {
    this.torch = torch;
  }

  void put(String value, Handle handle) {
    torch.keep(handle);
    handles.put(value, handle);
  }

  Handle get(String value) {
    return requireNonNull(handles.get(value), value);
  }

  Optional<Handle> find(String value) {
    return Optional.ofNullable(handles.get(value));
  }

  void release(String value) {
    Optional.ofNullable(handles.remove(value)).ifPresent(torch::release);
  }
}
