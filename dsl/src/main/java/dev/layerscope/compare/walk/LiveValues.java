package dev.layerscope.compare.walk;

import static java.util.Objects.requireNonNull;

import dev.layerscope.worker.Torch;
import dev.layerscope.worker.Torch.Handle;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/** Tensors that stay in the worker until their last use. */
public final class LiveValues {
  private final Torch torch;
  private final Map<String, Handle> handles = new HashMap<>();

  public LiveValues(Torch torch) {
    this.torch = torch;
  }

  public void put(String value, Handle handle) {
    torch.keep(handle);
    handles.put(value, handle);
  }

  public Handle get(String value) {
    return requireNonNull(handles.get(value), value);
  }

  public Optional<Handle> find(String value) {
    return Optional.ofNullable(handles.get(value));
  }

  public void release(String value) {
    Optional.ofNullable(handles.remove(value)).ifPresent(torch::release);
  }
}
