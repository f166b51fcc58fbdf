package dev.layerscope;

import com.google.common.collect.HashMultiset;
import dev.layerscope.api.Blame;
import dev.layerscope.api.Checks;
import dev.layerscope.api.Include;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Results;
import dev.layerscope.api.Side;
import dev.layerscope.bundle.TensorName;
import dev.layerscope.compare.Census;
import dev.layerscope.compare.Detail;
import dev.layerscope.compare.Portrait;
import dev.layerscope.compare.Settings;
import dev.layerscope.diagnose.Diagnosis;
import dev.layerscope.diagnose.Fault;
import dev.layerscope.executorch.Dump;
import dev.layerscope.executorch.Pte;
import dev.layerscope.graph.DumpLayout;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.io.Job;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.toolchain.CompiledEncoding;
import dev.layerscope.toolchain.RecordedNetwork;
import dev.layerscope.view.Document;
import dev.layerscope.view.DumpFrame;
import dev.layerscope.view.Provenance;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;
import tech.tablesaw.api.Table;

/**
 * A dump that cannot be compared, as a row for each tensor with what the files at hand say of it.
 */
final class Listing implements Basis, Reportable, Tensors {
  /** A row, and the position of its tensor in each dump. */
  private record Row(LayerInfo info, int position) {}

  private final Recording recording;
  private final List<String> missing;
  private final List<Row> rows = new ArrayList<>();

  Listing(Recording recording, List<CompiledEncoding> compiled, List<String> missing) {
    this.recording = recording;
    this.missing = List.copyOf(missing);
    Dump dump = recording.dumps().getFirst();
    Optional<Network> network =
        recording.graph().map(etRecord -> RecordedNetwork.outline(etRecord, dump, compiled));
    List<Integer> partitions = List.copyOf(dump.byInstruction(Dump.Kind.DELEGATE).keySet());
    var names = HashMultiset.<String>create();
    for (int position = 0; position < dump.entries().size(); position++) {
      Dump.Entry entry = dump.entries().get(position);
      // The arguments of a partition are logged again after it.
      if (entry.kind() != Dump.Kind.VALUE || !partitions.contains(entry.instruction())) {
        OptionalInt partition =
            entry.kind() == Dump.Kind.DELEGATE
                ? OptionalInt.of(partitions.indexOf(entry.instruction()))
                : OptionalInt.empty();
        Optional<Node> node = network.flatMap(known -> node(known, entry));
        String name = node.map(Node::name).orElseGet(() -> name(entry));
        int earlier = names.add(name, 1);
        Node.Origin origin = node.map(Node::origin).orElse(Node.Origin.UNKNOWN);
        rows.add(
            new Row(
                new LayerInfo(
                    earlier == 0 ? name : name + " (" + (earlier + 1) + ")",
                    "forward",
                    0,
                    partition,
                    node.map(Node::name).orElse(""),
                    0,
                    node.map(Node::op).orElseGet(() -> operator(entry)),
                    origin.module(),
                    origin.source(),
                    origin.code(),
                    "",
                    partition.isPresent() ? "npu" : "cpu",
                    entry.tensor().type().dtype(),
                    entry.tensor().type().shape(),
                    CompiledEncoding.of(compiled, entry)),
                position));
      }
    }
  }

  private static Optional<Node> node(Network network, Dump.Entry entry) {
    DumpLayout layout = network.layout();
    return switch (entry.kind()) {
      case DELEGATE ->
          layout
              .meaning(entry.instruction(), entry.name())
              .filter(meaning -> meaning.role() == DumpLayout.Role.RESULT)
              .map(meaning -> network.graph().producer(meaning.value()));
      case VALUE ->
          Optional.ofNullable(layout.cpuNodes().get(entry.instruction()))
              .flatMap(network.graph()::node);
      case OUTPUT -> Optional.empty();
    };
  }

  private static String name(Dump.Entry entry) {
    return switch (entry.kind()) {
      case DELEGATE -> entry.name();
      case VALUE -> "instruction " + entry.instruction();
      case OUTPUT -> "output";
    };
  }

  private String operator(Dump.Entry entry) {
    return recording
        .program()
        .filter(_ -> entry.kind() == Dump.Kind.VALUE)
        .map(
            program ->
                program.instructions().get(entry.instruction()).operator().replaceFirst(".*::", ""))
        .orElse("");
  }

  @Override
  public Report report(Request request, Job job) {
    List<Layer> layers =
        job.stage(
            "open",
            () ->
                rows.stream()
                    .map(
                        row ->
                            Census.of(
                                    recording.hasTensors()
                                        ? IntStream.range(0, sampleCount())
                                            .mapToObj(sample -> tensor(row, sample))
                                            .toList()
                                        : List.of())
                                .layer(row.info()))
                    .toList());
    var results =
        new Results(
            recording.venue().ranOn(),
            Side.WEIGHTS,
            sampleCount(),
            List.of(),
            layers,
            new Checks(OptionalDouble.empty(), OptionalDouble.empty(), layers.size(), List.of()),
            Optional.empty());
    var fault =
        new Fault(
            "not-compared",
            Blame.UNKNOWN,
            layers.getFirst().info(),
            List.of(layers.getFirst().name()),
            OptionalDouble.empty(),
            "The tensors are only listed, so nothing says that they are right.",
            String.join(" ", missing),
            List.of(),
            true);
    String target =
        recording
            .program()
            .flatMap(Pte::spec)
            .map(
                spec ->
                    "%s(%s)".formatted(spec.engine().name().toLowerCase(Locale.ROOT), spec.soc()))
            .orElse("unknown target");
    return new Report(
        this,
        new Settings(Side.WEIGHTS, false, List.of(), Optional.empty()),
        new Document(
            recording.name(),
            "unknown recipe",
            target,
            results,
            new Diagnosis(request.goal(), List.of(fault), List.of()),
            false,
            Collections.nCopies(layers.size(), Detail.NONE),
            Provenance.of(Map.of(), Map.of(), Map.of())),
        job.seconds());
  }

  @Override
  public Tensors tensors(Settings settings) {
    return this;
  }

  @Override
  public Tensor values(Layer layer, int sample, Side side) {
    throw incomplete();
  }

  @Override
  public List<Tensor> constants(Layer layer, Side side) {
    throw incomplete();
  }

  @Override
  public List<Portrait> portraits(int sample) {
    return List.of();
  }

  @Override
  public void export(
      Set<Integer> samples, Set<Include> wanted, BiConsumer<TensorName, Tensor> sink) {
    if (wanted.contains(Include.WEIGHTS) || !recording.hasTensors()) {
      throw incomplete();
    }
    for (int sample : samples) {
      for (int at = 0; at < rows.size(); at++) {
        sink.accept(TensorName.codes(at, sample), tensor(rows.get(at), sample).read());
      }
    }
  }

  @Override
  public Tensor codes(Layer layer, int sample) {
    if (!recording.hasTensors()) {
      throw incomplete();
    }
    return tensor(
            rows.stream().filter(row -> row.info().equals(layer.info())).findFirst().orElseThrow(),
            sample)
        .read();
  }

  @Override
  public Table dump(Path folder, long sample, Job job) {
    return DumpFrame.save(
        DumpFrame.title(recording.name(), sample, recording.venue().ranOn()),
        rows.stream()
            .map(
                row -> {
                  Dump.Entry entry =
                      recording.dumps().get(index(sample)).entries().get(row.position());
                  return new DumpFrame.Row(
                      row.info().name(),
                      row.info().partition().orElse(-1),
                      row.info().node(),
                      "",
                      entry.tensor(),
                      row.info().encoding());
                })
            .toList(),
        folder);
  }

  private StoredTensor tensor(Row row, int sample) {
    return recording.dumps().get(sample).entries().get(row.position()).tensor();
  }

  @Override
  public Trial trial() {
    throw incomplete();
  }

  private LayerscopeException incomplete() {
    return new LayerscopeException("This report only lists the dump. " + String.join(" ", missing));
  }

  @Override
  public int sampleCount() {
    return recording.dumps().size();
  }
}
