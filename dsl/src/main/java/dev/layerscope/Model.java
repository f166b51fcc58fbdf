package dev.layerscope;

import com.google.common.base.Suppliers;
import com.google.common.collect.Lists;
import dev.layerscope.api.DynamicAxis;
import dev.layerscope.io.Io;
import dev.layerscope.model.ModelExport;
import dev.layerscope.pipeline.ModelSource;
import dev.layerscope.session.Session;
import dev.layerscope.worker.Sdk;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * A PyTorch model. Its code runs once, when a result first needs it; make a new one after an edit.
 */
public final class Model {
  private final Supplier<Session> session;
  private final ModelSource source;
  private final Optional<ModelExport> floatModel;
  private final Exported exported;

  Model(Supplier<Session> session, ModelSource source) {
    this(session, source, Optional.empty());
  }

  private Model(Supplier<Session> session, ModelSource source, Optional<ModelExport> floatModel) {
    this.floatModel = floatModel;
    this.session = session;
    this.source = source;
    exported = new Exported(new ModelExport(session, source, List.of(), floatModel));
  }

  /** The model as {@code torch.export} captures it. */
  public Exported export() {
    return exported;
  }

  /** With axes that may be shorter than in the first sample. Few QNN operators allow them. */
  public Exported export(DynamicAxis axis, DynamicAxis... more) {
    return new Exported(
        new ModelExport(session, source, List.copyOf(Lists.asList(axis, more)), floatModel));
  }

  /** This model, with every later stage neither read from the cache nor written to it. */
  public Model uncached() {
    return new Model(Suppliers.memoize(() -> session.get().uncached()), source, floatModel);
  }

  /**
   * This model, compiled and run with the QAIRT SDK in {@code folder}, as for a diff of two SDKs.
   */
  public Model withSdk(String folder) {
    var sdk = new Sdk(Io.path(folder).toAbsolutePath().normalize(), false);
    return new Model(Suppliers.memoize(() -> session.get().withSdk(sdk)), source, floatModel);
  }

  /**
   * This model, in the Python at the path {@code interpreter}, as for a diff of two releases of
   * ExecuTorch. The bridge and Qualcomm's bundled libraries are those that match its release.
   */
  public Model withPython(String interpreter) {
    String path = Io.path(interpreter).toAbsolutePath().normalize().toString();
    return new Model(Suppliers.memoize(() -> session.get().withPython(path)), source, floatModel);
  }

  /**
   * For a .pt2 that is quantized already: the model that it was quantized from, which gives F and
   * the samples.
   */
  public Model withFloat(Model original) {
    return new Model(session, source, Optional.of(original.export().model()));
  }

  @Override
  public String toString() {
    return source.expression();
  }
}
