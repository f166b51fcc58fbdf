package dev.layerscope;

import com.google.common.base.Suppliers;
import com.google.common.collect.Lists;
import dev.layerscope.api.DynamicAxis;
import dev.layerscope.io.Io;
import dev.layerscope.toolchain.Sdk;
import dev.layerscope.toolchain.Source;
import java.util.List;
import java.util.function.Supplier;

/**
 * A PyTorch model. Its code runs once, when a result first needs it; make a new one after an edit.
 */
public final class Model {
  private final Supplier<Workbench> workbench;
  private final Source source;
  private final Exported exported;

  Model(Supplier<Workbench> workbench, Source source) {
    this.workbench = workbench;
    this.source = source;
    exported = new Exported(workbench, source, List.of());
  }

  /** The model as {@code torch.export} captures it. */
  public Exported export() {
    return exported;
  }

  /** With axes that may be shorter than in the first sample. QNN takes few operators so. */
  public Exported export(DynamicAxis axis, DynamicAxis... more) {
    return new Exported(workbench, source, List.copyOf(Lists.asList(axis, more)));
  }

  /** This model, with every later stage neither read from the cache nor written to it. */
  public Model uncached() {
    return new Model(Suppliers.memoize(() -> workbench.get().uncached()), source);
  }

  /**
   * This model, compiled and run with the QAIRT SDK in {@code folder}, as for a diff of two SDKs.
   */
  public Model withSdk(String folder) {
    var sdk = new Sdk(Io.path(folder).toAbsolutePath().normalize(), false);
    return new Model(Suppliers.memoize(() -> workbench.get().withSdk(sdk)), source);
  }

  @Override
  public String toString() {
    return "model(\"" + source + "\")";
  }
}
