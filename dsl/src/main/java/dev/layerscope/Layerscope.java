package dev.layerscope;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.google.common.base.Suppliers;
import com.google.common.collect.Lists;
import dev.layerscope.analysis.CompareRequest;
import dev.layerscope.api.Backend;
import dev.layerscope.api.Cluster;
import dev.layerscope.api.CompareOption;
import dev.layerscope.api.Deviation;
import dev.layerscope.api.Device;
import dev.layerscope.api.DynamicAxis;
import dev.layerscope.api.Goal;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Place;
import dev.layerscope.api.Progress;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.RepairLimits;
import dev.layerscope.api.Side;
import dev.layerscope.api.Soc;
import dev.layerscope.api.Target;
import dev.layerscope.bundle.Bundle;
import dev.layerscope.bundle.BundledReport;
import dev.layerscope.compare.TokenMetric;
import dev.layerscope.compare.stats.Moments;
import dev.layerscope.device.AdbServer;
import dev.layerscope.device.DeviceSummary;
import dev.layerscope.importer.DumpImporter;
import dev.layerscope.io.Io;
import dev.layerscope.io.OwnCode;
import dev.layerscope.pipeline.LanguageOptions;
import dev.layerscope.pipeline.ModelSource;
import dev.layerscope.samples.SampleSource;
import dev.layerscope.session.Session;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.verify.Doctor;
import dev.layerscope.view.DeviceFrame;
import dev.layerscope.worker.Installation;
import dev.layerscope.worker.TaskMetric;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.function.ToDoubleBiFunction;
import java.util.stream.Stream;
import tech.tablesaw.api.Table;

/**
 * The functions that start a chain of calls. Notebooks and the shell import them all.
 *
 * {@snippet :
 * var program = model("net.py:build").export().quantize(A16W8).lower(htp(SM8850));
 * var report = program.run(emulator()).compare();
 * }
 *
 * Each stage is an immutable description. Work starts when a result is asked for, and is cached.
 */
public final class Layerscope {
  private static final Supplier<Session> SESSION =
      Suppliers.memoize(() -> new Session(Installation.from(System.getenv())));

  private static final String HELP = "dev/layerscope/help.txt";

  private Layerscope() {}

  /** A model from {@code file.py:factory}, a {@code .pt2} file or an example's name. It is code. */
  public static Model model(String source) {
    return new Model(SESSION, ModelSource.parse(source));
  }

  /**
   * {@code simple}, {@code topk}, {@code keyword-spotter}, {@code streaming-gru} or {@code
   * streaming-lstm}; {@code resnet50} or {@code minilm}, which download.
   */
  public static Model example(String name) {
    return new Model(SESSION, ModelSource.example(name));
  }

  /** A causal language model of the transformers library, by its name on the hub or its folder. */
  public static LanguageModel llm(String name) {
    return new LanguageModel(SESSION, name, LanguageOptions.DEFAULT);
  }

  public static Target htp(Soc soc) {
    return Target.of(Backend.HTP, soc);
  }

  /** LPAI, which needs the QAIRT SDK. Its {@link Target#rehearsal} does not. */
  public static Target lpai(Soc soc) {
    return Target.of(Backend.LPAI, soc);
  }

  /** The GPU, which takes FP16, a device, and an SDK that can compile for it. */
  public static Target gpu(Soc soc) {
    return Target.of(Backend.GPU, soc);
  }

  /**
   * For {@link Model#export(DynamicAxis, DynamicAxis...)}. Axes that are equally long in the first
   * sample vary together.
   */
  public static DynamicAxis dynamic(String input, int axis) {
    return new DynamicAxis(input, axis);
  }

  /** A context binary for that chip's HTP, from any compiler. */
  public static ContextBinary context(String file, Soc soc) {
    return new ContextBinary(SESSION.get(), Io.existingFile(file, "context binary"), soc);
  }

  public static Place emulator() {
    return Place.EMULATOR;
  }

  /** The only device of the adb server. docs/devices.md says what it needs. */
  public static Device device() {
    return Device.of("");
  }

  /** The device with this serial. */
  public static Device device(String serial) {
    return Device.of(serial);
  }

  /** The adb server's devices: serial, chip, versions of HTP and LPAI, and state. */
  public static Table devices() {
    return DeviceFrame.of(DeviceSummary.all(AdbServer.of(Optional.empty(), System.getenv())));
  }

  /** As {@link #devices()}, for the adb server at {@code host} or {@code host:port}. */
  public static Table devices(String server) {
    return DeviceFrame.of(DeviceSummary.all(AdbServer.of(Optional.of(server), Map.of())));
  }

  /**
   * A program from the folder that {@link Program#save} wrote, or any .pte for QNN. {@code
   * file.pte:method} chooses a method; the default is {@code forward}, or else the first.
   */
  public static Program program(String path) {
    return Program.read(SESSION, path);
  }

  /**
   * The report in a {@code .scope} bundle, which needs nothing but Java. Or a report on the ETDump,
   * debug buffer, ETRecord and .pte in a folder, or on as many of them as it has.
   */
  public static Report open(String folder, CompareOption... options) {
    return new Report(
        Bundle.isOne(folder)
            ? BundledReport.open(folder, options)
            : DumpImporter.report(SESSION, folder, Optional.empty(), options));
  }

  /** As {@link #open(String, CompareOption...)}, with the model that was lowered, which gives F. */
  public static Report open(String folder, Model model, CompareOption... options) {
    if (Bundle.isOne(folder)) {
      throw new LayerscopeException(
          "Cannot open '%s' with a model: a bundle holds a finished report. Leave the model out, or run it and use beside(...)."
              .formatted(folder));
    }
    return new Report(
        DumpImporter.report(SESSION, folder, Optional.of(model.export().model()), options));
  }

  /** Checks the tools by lowering and running one operator, and says what a device would lack. */
  public static Checkup doctor() {
    return new Checkup(new Doctor(SESSION.get()).checkHost(device()));
  }

  /** Checks a device, runs ExecuTorch's own dump tests on it, and stores its error table. */
  public static Checkup doctor(Device device) {
    return new Checkup(new Doctor(SESSION.get()).checkDevice(device, Optional.empty()));
  }

  /** As {@link #doctor(Device)}, for a device whose name for its chip ExecuTorch does not know. */
  public static Checkup doctor(Device device, Soc soc) {
    return new Checkup(new Doctor(SESSION.get()).checkDevice(device, Optional.of(soc)));
  }

  /**
   * Samples from one {@code .npz} file with an array for each input, or from one {@code .npy} file
   * for each input. An array holds one sample, or several along its first axis. A {@code .txt} file
   * is ExecuTorch's input list. A folder holds a file for each sample, and {@code data.py:loader}
   * is a function that yields them.
   */
  public static Samples samples(String file, String... moreFiles) {
    return new Samples(
        moreFiles.length == 0 && SampleSource.isLoader(file)
            ? SampleSource.ofLoader(file, () -> SESSION.get().worker(), () -> SESSION.get().cache())
            : SampleSource.ofFiles(Lists.asList(file, moreFiles)));
  }

  /** Samples for a model with one input, each as its values in row-major order. */
  public static Samples samples(float[]... samples) {
    var tensors = Stream.of(samples).map(values -> List.of(Tensor.of(values))).toList();
    return new Samples(SampleSource.ofTensors(tensors));
  }

  /**
   * Samples from one tensor for each input. A tensor holds one sample, or several along its first
   * axis.
   */
  public static Samples samples(Tensor input, Tensor... moreInputs) {
    return new Samples(SampleSource.ofTensors(List.of(Lists.asList(input, moreInputs))));
  }

  /**
   * Compares with {@code FLOAT}, the default, or with {@code WEIGHTS}, as ExecuTorch's debugger
   * does.
   */
  public static CompareOption against(Side reference) {
    return new CompareOption.Reference(reference);
  }

  /**
   * Adds a column for each pair of sides: the mean over the samples of {@code function(reference,
   * actual)}.
   */
  public static CompareOption metric(String name, ToDoubleBiFunction<Tensor, Tensor> function) {
    return new CompareOption.Metric(name, function);
  }

  /** The goal of this SQNR, in dB, at every output of every sample. */
  public static Goal atLeast(double decibels) {
    return new Goal(decibels, Optional.empty());
  }

  /**
   * The goal of this score in a task metric: {@code top1}, {@code accuracy}, or {@code
   * file.py:function} for a function of one sample's {@code (reference, actual)} outputs. A
   * function of labels, or of all samples, is named with its arguments, as in {@code
   * file.py:function(outputs, labels)}. Higher is better. For a language model there is also {@code
   * agreement}, the share of the tokens that stay the same.
   */
  public static Goal atLeast(double score, String metric) {
    return new Goal(score, Optional.of(metric));
  }

  /**
   * The goal of at most this figure in a task metric in which lower is better, such as a word error
   * rate. For a language model there are also {@code kl}, and {@code perplexity} as a multiple of
   * the float model's.
   */
  public static Goal atMost(double figure, String metric) {
    return TaskMetric.atMost(figure, metric).orElseGet(() -> TokenMetric.atMost(figure, metric));
  }

  /** Tries each recipe on each target, on the emulator and the model's own samples. */
  public static Sweep sweep(
      Exported model, List<Recipe> recipes, List<Target> targets, CompareOption... options) {
    return sweep(model, recipes, targets, model.samples(), options);
  }

  /** A sweep on the given samples. */
  public static Sweep sweep(
      Exported model,
      List<Recipe> recipes,
      List<Target> targets,
      Samples samples,
      CompareOption... options) {
    return model.sweep(recipes, targets, samples, CompareRequest.of(options));
  }

  /** A sweep on a cluster, with the model's own samples. */
  public static Sweep sweep(
      Exported model,
      List<Recipe> recipes,
      List<Target> targets,
      Cluster cluster,
      CompareOption... options) {
    return sweep(model, recipes, targets, model.samples(), cluster, options);
  }

  /** A sweep on a cluster, with the given samples. */
  public static Sweep sweep(
      Exported model,
      List<Recipe> recipes,
      List<Target> targets,
      Samples samples,
      Cluster cluster,
      CompareOption... options) {
    return model.sweep(recipes, targets, samples, CompareRequest.of(options).on(cluster));
  }

  /**
   * A Spark cluster, by its master's URL and with options for {@code spark-submit}. Spark is
   * fetched on first use.
   */
  public static Cluster spark(String master, String... options) {
    return Cluster.of(master, List.of(options));
  }

  /** No limits on a repair. Its methods set some, as in {@code limits().keepBits()}. */
  public static RepairLimits limits() {
    return RepairLimits.NONE;
  }

  /**
   * SQNR, cosine, MSE, L1 and the largest error of two tensors of one shape, in one pass on all
   * cores.
   */
  public static Deviation deviation(Tensor reference, Tensor actual) {
    if (!reference.shape().equals(actual.shape())) {
      throw new LayerscopeException(
          "Cannot compare a tensor of shape %s with one of %s. Give two of one shape."
              .formatted(reference.shape(), actual.shape()));
    }
    String empty = "Cannot compare two tensors that are empty. Give some values.";
    return Moments.of(reference, actual)
        .deviation()
        .orElseThrow(() -> new LayerscopeException(empty));
  }

  /** Prints the DSL on one screen. */
  public static void help() {
    System.out.print(new String(requireNonNull(OwnCode.files(HELP).get(HELP)), UTF_8));
  }

  /** Sends progress to {@code listener} instead of standard error. */
  public static void onProgress(Progress.Listener listener) {
    Session.listen(listener);
  }
}
