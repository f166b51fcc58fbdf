package dev.layerscope;

import com.google.common.base.Suppliers;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.RanOn;
import dev.layerscope.api.Soc;
import dev.layerscope.cache.Holds;
import dev.layerscope.check.Check;
import dev.layerscope.disk.Format;
import dev.layerscope.executorch.Binary;
import dev.layerscope.executorch.Pte;
import dev.layerscope.graph.SampleSteps;
import dev.layerscope.io.OutputFile;
import dev.layerscope.pipeline.Contexts;
import dev.layerscope.program.PteProgram;
import dev.layerscope.run.CheckedEmulator;
import dev.layerscope.run.Executable;
import dev.layerscope.session.Session;
import dev.layerscope.text.Numbers;
import dev.layerscope.view.ContextFrame;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import tech.tablesaw.api.Table;

/**
 * What QNN's compiler made of one partition, without ExecuTorch's program around it. It is
 * executable code.
 */
public final class ContextBinary {
  private final Session session;
  private final Path file;
  private final Soc soc;
  private final Supplier<List<Contexts.Port>> ports;

  ContextBinary(Session session, Path file, Soc soc) {
    this.session = session;
    this.file = file;
    this.soc = soc;
    ports = Suppliers.memoize(() -> Holds.during(this::read));
  }

  private List<Contexts.Port> read() {
    if (file.toString().endsWith(".dlc")) {
      throw new LayerscopeException(
          "%s is a DLC, which the device compiles, and no context binary. Lower without onlinePrepare(), or save it for the SDK's qairt-dlc-info."
              .formatted(name()));
    }
    return session.contexts().ports(file, soc);
  }

  /**
   * Its file's name. One from a program is {@code METHOD_PARTITION.bin}, or {@code .dlc} for online
   * prepare.
   */
  public String name() {
    return String.valueOf(file.getFileName());
  }

  /** A row for each input and output of each graph, with its type, shape and encoding. */
  public Table describe() {
    return ContextFrame.of(name(), ports.get());
  }

  /**
   * Whether QNN can read it, load it on the emulator, and describe it with the full SDK's utility.
   * A binary has no checksum, so a changed weight passes.
   */
  public Checkup validate() {
    var checks = new ArrayList<Check>();
    checks.add(Check.of("tables", this::countContents));
    if (!checks.getFirst().hasFailed()) {
      graphs()
          .forEach(
              graph ->
                  checks.add(Check.of("graph " + graph, () -> Holds.during(() -> load(graph)))));
    }
    checks.add(checkWithUtility());
    return new Checkup(checks);
  }

  private String countContents() {
    String graphs = Numbers.count(graphs().size(), "graph");
    return graphs + ", with " + Numbers.count(ports.get().size(), "tensor");
  }

  private Check checkWithUtility() {
    String name = "SDK's utility";
    if (!session.contexts().hasUtility()) {
      String advice =
          "The SDK has no qnn-context-binary-utility. Set QNN_SDK_ROOT to a full QAIRT SDK for this check too.";
      return Check.failed(name, advice).asWarning();
    }
    return Check.of(name, () -> Holds.during(this::inspect));
  }

  private String inspect() {
    int length = session.contexts().inspect(file).toString().length();
    return "describes it in " + Numbers.count(length, "character") + " of JSON";
  }

  private String load(String graph) {
    Binary binary = Binary.of(session.contexts().program(file, soc, graph));
    var program = new Executable(binary, SampleSteps.of(graph), 0, Optional.empty());
    new CheckedEmulator(session, soc, RanOn.HTP_EMULATOR).start(program).close();
    return "loads on the emulator";
  }

  /** Its only graph, as a program whose runs have outputs and profiles, but no layers. */
  public Program program() {
    if (graphs().size() > 1) {
      throw new LayerscopeException(
          "%s has the graphs %s. Name one, as in program(\"%s\")."
              .formatted(name(), graphs(), graphs().getFirst()));
    }
    return program(graphs().getFirst());
  }

  /** As {@link #program()}, for one of several graphs. */
  public Program program(String graph) {
    if (!graphs().contains(graph)) {
      throw new LayerscopeException(
          "%s has no graph '%s'. It has %s.".formatted(name(), graph, graphs()));
    }
    return new Program(
        new PteProgram(session, Pte.read(session.contexts().program(file, soc, graph))),
        this + ".program(\"" + graph + "\")");
  }

  private List<String> graphs() {
    return ports.get().stream().map(Contexts.Port::graph).distinct().toList();
  }

  /** Writes it to a file. */
  @CanIgnoreReturnValue
  public Path save(String name) {
    return OutputFile.of(name, Format.CONTEXT).copy(file);
  }

  @Override
  public String toString() {
    return "context(\"" + name() + "\", " + soc + ")";
  }
}
