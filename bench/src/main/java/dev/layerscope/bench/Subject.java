package dev.layerscope.bench;

import com.google.common.base.Splitter;
import com.google.common.collect.Lists;
import dev.layerscope.Layerscope;
import dev.layerscope.Model;
import dev.layerscope.api.LayerInfo;
import dev.layerscope.api.Observer;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Soc;
import dev.layerscope.api.Target;
import dev.layerscope.graph.OpKind;
import dev.layerscope.io.Io;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/**
 * One model of the fault benchmark.
 *
 * @param kind the cause that it has, two causes joined by +, or the name of a control
 * @param architecture one of backbones.py, or empty if {@code kind} is a bundled example
 * @param faulty whether it has a fault
 */
record Subject(String kind, String architecture, Recipe recipe, Target target, boolean faulty) {
  private static final Target HTP = Layerscope.htp(Soc.SM8850);
  private static final Target LPAI = Layerscope.lpai(Soc.SM8850).rehearsal();
  // The default observer clips some of these models by itself, and they would have two faults.
  private static final Recipe NARROW = Recipe.A8W8.observer(Observer.MIN_MAX);
  private static final Recipe WIDE = Recipe.A16W8.observer(Observer.MIN_MAX);
  private static final List<String> ARCHITECTURES = List.of("cnn", "tcn", "mlp", "transformer");

  static List<Subject> all() {
    return Stream.of(
            withFault("mask-constant", WIDE, HTP),
            withFault("weight-granularity", WIDE.perChannelConv(false), HTP),
            withFault("clipping", Recipe.A16W8, HTP),
            withFault("activation-outliers", NARROW, HTP),
            withFault("concat-range", NARROW, HTP),
            withFault("bias-overflow", WIDE.perChannelLinear(), HTP),
            withFault("fp16-overflow", Recipe.FP16, HTP),
            withFault("encoding-mismatch", NARROW, HTP),
            withFault("boundary-type", WIDE, LPAI),
            withFault("layout-mismatch", WIDE, HTP),
            withFault("backend-op", WIDE, HTP),
            withFault("bias-wrap", WIDE, HTP),
            withFault("shared-bias", WIDE.perChannelLinear(), HTP),
            withFault("weight-rounding", WIDE.perChannelLinear(), HTP),
            withFault("activation-rounding", NARROW, HTP),
            withFault("channel-imbalance", NARROW.perChannelLinear(), HTP),
            withFault("does-not-lower", Recipe.FP16, HTP),
            withTwoFaults(),
            controls())
        .flatMap(List::stream)
        .toList();
  }

  private static List<Subject> withFault(String cause, Recipe recipe, Target target) {
    return Lists.transform(
        ARCHITECTURES, architecture -> new Subject(cause, architecture, recipe, target, true));
  }

  private static List<Subject> withTwoFaults() {
    return List.of(
        new Subject("bias-wrap+backend-op", "cnn", WIDE, HTP, true),
        new Subject("concat-range+activation-outliers", "cnn", NARROW, HTP, true),
        new Subject("backend-op+bias-overflow", "tcn", WIDE, HTP, true),
        new Subject("encoding-mismatch+activation-outliers", "tcn", NARROW, HTP, true),
        new Subject("weight-granularity+bias-wrap", "mlp", WIDE, HTP, true),
        new Subject("mask-constant+layout-mismatch", "mlp", WIDE, HTP, true),
        new Subject("bias-wrap+mask-constant", "transformer", WIDE, HTP, true),
        new Subject(
            "weight-rounding+mask-constant", "transformer", WIDE.perChannelLinear(), HTP, true));
  }

  private static List<Subject> controls() {
    return List.of(
        control("default-observer", "cnn", Recipe.A8W8),
        control("plain", "tcn", WIDE),
        control("plain", "mlp", Recipe.FP16),
        control("default-observer", "transformer", Recipe.A16W8),
        new Subject("plain", "cnn", NARROW, LPAI, false),
        control("deep", "cnn", NARROW),
        control("deep", "transformer", WIDE),
        control("folded-relu", "cnn", NARROW),
        control("folded-relu", "mlp", NARROW),
        control("top-k-ties", "mlp", NARROW),
        control("inherited-softmax", "tcn", NARROW),
        control("small-mask", "transformer", WIDE),
        control("balanced-concat", "tcn", NARROW),
        control("channels-last-input", "cnn", NARROW),
        control("minilm", "", Recipe.FP16),
        control("resnet50", "", WIDE.fitBiases()));
  }

  private static Subject control(String kind, String architecture, Recipe recipe) {
    return new Subject(kind, architecture, recipe, HTP, false);
  }

  /** The model, whose factory is written into the folder that holds cases.py. */
  Model model(Path folder, long seed) {
    if (architecture.isEmpty()) {
      return Layerscope.example(kind);
    }
    Path file = folder.resolve("subject.py");
    Io.writeText(
        file,
        "import cases\ndef build():\n    return cases.build('%s', '%s', %s)\n"
            .formatted(kind, architecture, seed));
    return Layerscope.model(file + ":build");
  }

  /** The causes that it has. */
  List<String> causes() {
    return faulty ? Splitter.on('+').splitToList(kind) : List.of();
  }

  /** Whether a layer has this cause. At a boundary, the quantize or the dequantize has it. */
  static boolean isGuilty(LayerInfo layer, String cause) {
    return cause.equals("boundary-type")
        ? OpKind.is(layer.op(), OpKind.PER_TENSOR)
        : layer.module().contains(cause.replace('-', '_'))
            && layer.module().endsWith(".guilty")
            && !OpKind.is(layer.op(), OpKind.RESHAPE);
  }
}
