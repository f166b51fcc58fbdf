package dev.layerscope.verify;

import com.google.common.base.Suppliers;
import com.google.common.collect.Lists;
import dev.layerscope.analysis.CompareRequest;
import dev.layerscope.analysis.ReportData;
import dev.layerscope.api.Checks;
import dev.layerscope.api.CompareOption;
import dev.layerscope.api.Deviation;
import dev.layerscope.api.Expect;
import dev.layerscope.api.Layer;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Place;
import dev.layerscope.api.Side;
import dev.layerscope.check.Check;
import dev.layerscope.compare.stats.Closeness;
import dev.layerscope.compare.walk.HostRun;
import dev.layerscope.device.Timed;
import dev.layerscope.executorch.Pte;
import dev.layerscope.graph.Graph;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.io.progress.Job;
import dev.layerscope.program.ProgramSource;
import dev.layerscope.run.Executable;
import dev.layerscope.run.PlainRun;
import dev.layerscope.samples.SampleSource;
import dev.layerscope.session.Session;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.text.Numbers;
import dev.layerscope.worker.Torch;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** Checks a run against expectations, and does only the work that the checks need. */
public final class Verifier {
  private static final double LEAST_COSINE = 0.95;

  private final Session session;
  private final Job job;
  private final Supplier<PlainRun> plain;
  private final Supplier<List<List<Tensor>>> outputs;
  private final Supplier<ReportData> report;

  public Verifier(ProgramSource source, Place place, SampleSource samples, Job job) {
    this.job = job;
    session = source.session();
    plain = Suppliers.memoize(() -> source.plain(place, samples, job));
    outputs = Suppliers.memoize(() -> plain.get().outputs(job));
    report =
        Suppliers.memoize(
            () ->
                source
                    .resolve(place, samples, job)
                    .report(CompareRequest.of(new CompareOption.Reference(Side.WEIGHTS)), job));
  }

  public List<Check> check(Expect expected) {
    return switch (expected) {
      case Expect.Close close -> close(close);
      case Expect.Count(Expect.Counted what, long count) ->
          List.of(
              switch (what) {
                case PARTITIONS -> partitions(count);
                case PROFILE_EVENTS -> events(count);
                case DUMPED_TENSORS -> dumped(count);
                case COMPARED_LAYERS ->
                    compared("compared layers", report.get(), OptionalLong.of(count), job);
              });
    };
  }

  private static Check count(String subject, long found, long expected, String advice) {
    return found == expected
        ? Check.ok(subject, Long.toString(found))
        : Check.failed(subject, "Found %s, and not %s.%s".formatted(found, expected, advice));
  }

  private Check partitions(long expected) {
    Executable program = plain.get().program();
    long found =
        program.steps().methods().stream()
            .flatMap(method -> Pte.read(program.binary().file(), method).instructions().stream())
            .filter(Pte.Instruction::delegated)
            .count();
    return count(
        "partitions", found, expected, " program.partitions() says what is on the CPU, and why.");
  }

  private Check events(long least) {
    int found = plain.get().time(new Timed.Rounds(0, 1), job).events().size();
    return found >= least
        ? Check.ok("profile events", found + ", of at least " + least)
        : Check.failed(
            "profile events",
            "Found %s, and not %s or more. run.profile().events() lists them."
                .formatted(found, least));
  }

  private Check dumped(long expected) {
    Checks checks = report.get().results().checks();
    return checks.unmatched().isEmpty()
        ? count("dumped tensors", checks.dumped(), expected, " run.dump(folder) lists them.")
        : Check.failed(
            "dumped tensors",
            "Of %s, these are not tied to the graph: %s."
                .formatted(checks.dumped(), Numbers.some(checks.unmatched())));
  }

  /**
   * The test of ExecuTorch's debugger on a report against W. It has no row for an input, or for an
   * operator with several results.
   */
  static Check compared(String subject, ReportData report, OptionalLong expected, Job job) {
    Graph graph = report.source().analysis().run().lower(job).network().graph();
    Predicate<Node> hasRow = node -> !node.isGiven() && !node.several();
    List<Layer> rows =
        report.results().layers().stream()
            .filter(layer -> layer.deviations().device().isPresent())
            .filter(layer -> graph.node(layer.info().node()).filter(hasRow).isPresent())
            .toList();
    if (rows.size() != expected.orElse(Math.max(1, rows.size()))) {
      return Check.failed(
          subject,
          "The dump has %s, and not %s. Check the version of ExecuTorch, and that the SDK supports the chip and the operators."
              .formatted(Numbers.count(rows.size(), "row"), expected.orElse(1)));
    }
    Optional<Layer> worst = rows.stream().min(Comparator.comparingDouble(Verifier::cosine));
    double least = worst.map(Verifier::cosine).orElse(1.0);
    return least >= LEAST_COSINE
        ? Check.ok(
            subject,
            "%s, cosine %s or more"
                .formatted(Numbers.count(rows.size(), "row"), Numbers.fixed(least, 4)))
        : Check.failed(
            subject,
            "%s has a cosine of %s, under %s. Compare the run, and read its findings."
                .formatted(worst.orElseThrow().name(), Numbers.fixed(least, 4), LEAST_COSINE));
  }

  private static double cosine(Layer layer) {
    return layer.deviations().device().map(Deviation::cosine).filter(Double::isFinite).orElse(-1.0);
  }

  private List<Check> close(Expect.Close close) {
    List<List<Tensor>> reference =
        close.outputs().isEmpty() ? onHost(close.side()) : close.outputs();
    List<List<Tensor>> actual = outputs.get();
    Function<List<List<Tensor>>, List<List<Long>>> sizes =
        all -> all.stream().map(sample -> Lists.transform(sample, Tensor::size)).toList();
    if (!sizes.apply(reference).equals(sizes.apply(actual))) {
      return List.of(
          Check.failed(
              "outputs",
              "The run has %s with outputs of %s values, and the reference %s with %s. Give the outputs for the same samples."
                  .formatted(
                      Numbers.count(actual.size(), "sample"),
                      sizes.apply(actual).getFirst(),
                      reference.size(),
                      sizes.apply(reference).getFirst())));
    }
    var checks = new ArrayList<Check>();
    for (int output = 0; output < actual.getFirst().size(); output++) {
      var closeness = new Closeness(close.atol(), close.rtol());
      for (int sample = 0; sample < actual.size(); sample++) {
        Tensor expected = reference.get(sample).get(output);
        if (!expected.dtype().isFloat() && actual.get(sample).get(output).dtype().isFloat()) {
          throw new LayerscopeException(
              "Cannot verify output %s, which is float, against a reference of %s. If that is from integerIo(), verify its run against this one's outputs."
                  .formatted(output, expected.dtype()));
        }
        closeness.add(
            expected,
            actual.get(sample).get(output),
            plain.get().program().outputEncoding(output).filter(_ -> expected.dtype().isFloat()));
      }
      Check.Status status = closeness.holds() ? Check.Status.OK : Check.Status.FAILED;
      checks.add(new Check("output " + output, status, closeness.describe()));
    }
    return checks;
  }

  private List<List<Tensor>> onHost(Side side) {
    PlainRun run = plain.get();
    Network network = run.program().network().orElse(null);
    if (network == null) {
      throw new LayerscopeException(
          "Cannot verify a program without its model: there is no reference. Give one, as in close(atol, rtol).to(other.outputs()).");
    }
    // Without quantization there is no converted model, and ExecuTorch's tests take the float one.
    Side reference =
        side == Side.QUANTIZED && network.encodings().halfPrecision() ? Side.WEIGHTS : side;
    try (Torch torch = session.torch()) {
      var host = new HostRun(torch, network);
      return job.stage(
          "verify",
          () -> run.samples().stream().map(sample -> host.outputs(sample, reference)).toList());
    }
  }
}
