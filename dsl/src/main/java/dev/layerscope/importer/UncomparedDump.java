package dev.layerscope.importer;

import com.google.common.collect.HashMultiset;
import dev.layerscope.align.RecordedNetwork;
import dev.layerscope.analysis.Analysis;
import dev.layerscope.analysis.CompareRequest;
import dev.layerscope.analysis.ReportData;
import dev.layerscope.analysis.ReportSource;
import dev.layerscope.analysis.ResolvedRun;
import dev.layerscope.api.Blame;
import dev.layerscope.api.Checks;
import dev.layerscope.api.Include;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.RanOn;
import dev.layerscope.api.Results;
import dev.layerscope.api.Side;
import dev.layerscope.compare.LayerDetail;
import dev.layerscope.compare.LayerHistograms;
import dev.layerscope.compare.stats.TensorSummary;
import dev.layerscope.executorch.CompileSpec;
import dev.layerscope.executorch.CompiledEncoding;
import dev.layerscope.executorch.Dump;
import dev.layerscope.executorch.Pte;
import dev.layerscope.finding.Diagnosis;
import dev.layerscope.finding.FindingData;
import dev.layerscope.graph.DumpLayout;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.io.progress.Job;
import dev.layerscope.report.Document;
import dev.layerscope.report.Provenance;
import dev.layerscope.report.TensorName;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.view.DumpFrame;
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

/** Lists a dump that cannot be compared: a row for each tensor, with what the files say of it. */
final class UncomparedDump implements ReportSource, ResolvedRun {
  /** A row, and the position of its tensor in each dump. */
  private record Row(LayerInfo info, int position) {}

  private final RunFiles run;
  private final List<String> missing;
  private final List<Row> rows = new ArrayList<>();

  UncomparedDump(RunFiles run, List<CompiledEncoding> compiled, List<String> missing) {
    this.run = run;
    this.missing = List.copyOf(missing);
    Dump dump = run.dumps().getFirst();
    Optional<Network> network =
        run.graph().map(etRecord -> RecordedNetwork.outline(etRecord, dump, compiled));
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
    return run.program()
        .filter(_ -> entry.kind() == Dump.Kind.VALUE)
        .map(program -> program.instructions().get(entry.instruction()).operator())
        .map(operator -> operator.replaceFirst(".*::", ""))
        .orElse("");
  }

  @Override
  public ReportData report(CompareRequest request, Job job) {
    List<Layer> layers = job.stage("open", () -> rows.stream().map(this::layer).toList());
    var checks =
        new Checks(OptionalDouble.empty(), OptionalDouble.empty(), layers.size(), List.of());
    RanOn ranOn = run.dumpSource().ranOn();
    var results =
        new Results(
            ranOn, Side.WEIGHTS, sampleCount(), List.of(), layers, checks, Optional.empty());
    var finding =
        new FindingData(
            "not-compared",
            Blame.UNKNOWN,
            layers.getFirst().info(),
            List.of(layers.getFirst().name()),
            OptionalDouble.empty(),
            "The tensors are only listed, so nothing says that they are right.",
            String.join(" ", missing),
            List.of(),
            true);
    CompileSpec spec = run.program().flatMap(Pte::spec).orElse(null);
    String target =
        spec == null
            ? "unknown target"
            : "%s(%s)".formatted(spec.engine().name().toLowerCase(Locale.ROOT), spec.chipNames());
    var document =
        new Document(
            run.name(),
            "unknown recipe",
            target,
            results,
            new Diagnosis(request.goal(), List.of(finding), run.notes()),
            false,
            Collections.nCopies(layers.size(), LayerDetail.NONE),
            Provenance.of(Map.of(), Map.of(), Map.of()));
    return new ReportData(document, job.seconds(), this);
  }

  private Layer layer(Row row) {
    int samples = run.hasTensors() ? sampleCount() : 0;
    List<StoredTensor> tensors =
        IntStream.range(0, samples).mapToObj(sample -> tensor(row, sample)).toList();
    return TensorSummary.of(tensors).layer(row.info());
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
  public List<LayerHistograms> histograms(int sample) {
    return List.of();
  }

  @Override
  public void export(
      Set<Integer> samples, Set<Include> wanted, BiConsumer<TensorName, Tensor> sink) {
    if (wanted.contains(Include.WEIGHTS) || !run.hasTensors()) {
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
    if (!run.hasTensors()) {
      throw incomplete();
    }
    Row row =
        rows.stream().filter(one -> one.info().equals(layer.info())).findFirst().orElseThrow();
    return tensor(row, sample).read();
  }

  @Override
  public Table saveDump(Path folder, long sample, Job job) {
    String title = DumpFrame.title(run.name(), sample, run.dumpSource().ranOn());
    var saved = new ArrayList<DumpFrame.Row>();
    for (Row row : rows) {
      LayerInfo info = row.info();
      int partition = info.partition().orElse(-1);
      StoredTensor tensor = tensor(row, Sample.checkIndex(sample, sampleCount()));
      saved.add(
          new DumpFrame.Row(info.name(), partition, info.node(), "", tensor, info.encoding()));
    }
    return DumpFrame.save(title, saved, folder);
  }

  private StoredTensor tensor(Row row, int sample) {
    return run.dumps().get(sample).entries().get(row.position()).tensor();
  }

  @Override
  public Analysis analysis() {
    throw incomplete();
  }

  private LayerscopeException incomplete() {
    return new LayerscopeException("This report only lists the dump. " + String.join(" ", missing));
  }

  private int sampleCount() {
    return run.dumps().size();
  }
}
