package dev.layerscope;

import com.google.common.base.Suppliers;
import com.google.common.collect.Lists;
import dev.layerscope.api.Backend;
import dev.layerscope.api.CompareOption;
import dev.layerscope.api.Goal;
import dev.layerscope.api.Place;
import dev.layerscope.api.Progress;
import dev.layerscope.api.Side;
import dev.layerscope.api.Soc;
import dev.layerscope.api.Target;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.toolchain.Installation;
import dev.layerscope.toolchain.Source;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.function.ToDoubleBiFunction;
import java.util.stream.Stream;

/**
 * The words that start a chain. Notebooks and the shell import them all.
 *
 * {@snippet :
 * var program = model("net.py:build").export().quantize(A16W8).lower(htp(SM8850));
 * var report = program.run(emulator()).compare();
 * }
 *
 * Each stage is an immutable description. Work starts when a result is asked for, and is cached.
 */
public final class Layerscope {
  private static final Supplier<Workbench> WORKBENCH =
      Suppliers.memoize(() -> new Workbench(Installation.from(System.getenv())));

  private Layerscope() {}

  /** A model from {@code file.py:factory}, a {@code .pt2} file or an example's name. It is code. */
  public static Model model(String source) {
    return new Model(WORKBENCH, Source.parse(source));
  }

  /**
   * {@code simple}, {@code topk} or {@code keyword-spotter}; {@code resnet50} or {@code minilm},
   * which download.
   */
  public static Model example(String name) {
    return new Model(WORKBENCH, Source.example(name));
  }

  public static Target htp(Soc soc) {
    return Target.of(Backend.HTP, soc);
  }

  /** LPAI, which needs the QAIRT SDK. Its {@link Target#rehearsal} does not. */
  public static Target lpai(Soc soc) {
    return Target.of(Backend.LPAI, soc);
  }

  public static Place emulator() {
    return Place.EMULATOR;
  }

  /**
   * Samples from one {@code .npz} file with an array for each input, or from one {@code .npy} file
   * for each input. An array holds one sample, or several along its first axis.
   */
  public static Samples samples(String file, String... moreFiles) {
    return Samples.ofFiles(Lists.asList(file, moreFiles));
  }

  /** Samples for a model with one input, each as its values in row-major order. */
  public static Samples samples(float[]... samples) {
    return Samples.ofTensors(Stream.of(samples).map(values -> List.of(Tensor.of(values))).toList());
  }

  /**
   * Samples from one tensor for each input. A tensor holds one sample, or several along its first
   * axis.
   */
  public static Samples samples(Tensor input, Tensor... moreInputs) {
    return Samples.ofTensors(List.of(Lists.asList(input, moreInputs)));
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
   * The goal of this mean in a task metric: {@code top1}, or {@code file.py:function} for a
   * function of one sample's {@code (reference, actual)} outputs. Higher is better.
   */
  public static Goal atLeast(double score, String metric) {
    return new Goal(score, Optional.of(metric));
  }

  /** Sends progress to {@code listener} instead of standard error. */
  public static void onProgress(Progress.Listener listener) {
    Workbench.listen(listener);
  }
}
