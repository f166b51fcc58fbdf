package dev.layerscope.compare;

import dev.layerscope.api.DeviceError;
import dev.layerscope.compare.stats.Residual;
import dev.layerscope.graph.OneOp;
import dev.layerscope.graph.OpKind;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.text.Numbers;
import java.util.ArrayList;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** How much own error a healthy layer has on the HTP emulator. docs/method.md gives the table. */
public final class Limits {
  // The limits that each step of an allowance gives.
  static final double RMS_PER_STEP = 1.5;
  static final double MAX_PER_STEP = 4;
  private static final int LEAST_VALUES = 256;

  private record Test(String what, double measured, double limit) {
    boolean fails() {
      return Double.isNaN(measured) || Math.abs(measured) > limit;
    }

    String alarm() {
      return what.formatted(Numbers.brief(measured)) + " (limit " + Numbers.brief(limit) + ")";
    }
  }

  private static final Pattern ON_GAIN_OR_MEAN =
      Pattern.compile("(gain|mean|a channel's mean) off by \\S+?(%| steps) \\(limit (\\S+)\\)");

  private Limits() {}

  /** The limit that an alarm is about, if that is one on a gain or a mean. */
  public static Optional<OneOp.Limit> onGainOrMean(String alarm, int channelAxis) {
    Matcher found = ON_GAIN_OR_MEAN.matcher(alarm);
    if (!found.lookingAt()) {
      return Optional.empty();
    }
    double limit = Double.parseDouble(found.group(3));
    return Optional.of(new OneOp.Limit(found.group(1), found.group(2).strip(), limit, channelAxis));
  }

  static DeviceError judge(String op, Residual residual) {
    return judge(op, residual, Allowance.NONE);
  }

  public static DeviceError judge(String op, Residual residual, Allowance allowance) {
    double sqnr = residual.sqnr();
    Encoding encoding = residual.encoding().orElse(null);
    if (encoding == null) {
      Optional<String> alarm =
          sqnr >= allowance.leastDb()
              ? Optional.empty()
              : Optional.of(
                  "SQNR %s (limit %s)"
                      .formatted(Numbers.decibels(sqnr), Numbers.decibels(allowance.leastDb())));
      return new DeviceError(
          sqnr, Optional.empty(), alarm, false, Optional.empty(), residual.axes());
    }
    // Softmax is as exact as a range of 0..1 allows, however small the range of its encoding is.
    boolean softmax = OpKind.is(op, OpKind.SOFTMAX) && !OpKind.is(op, OpKind.LOG_SOFTMAX);
    boolean product = OpKind.is(op, OpKind.CONVOLUTION, OpKind.LINEAR, OpKind.MATRIX_PRODUCT);
    double unit = softmax ? Math.min(1, Math.scalb(encoding.scale(), encoding.bits())) : 1;
    boolean narrow = encoding.bits() <= 8;
    boolean many = residual.unclipped() >= LEAST_VALUES;
    var steps = new DeviceError.Steps(residual.rms() * unit, residual.max() * unit);

    double dropped = allowance.steps();
    var tests = new ArrayList<Test>();
    double rmsLimit = Math.max(narrow ? 1 : 64, RMS_PER_STEP * dropped);
    tests.add(new Test("RMS %s steps", steps.rms(), rmsLimit));
    if (!softmax) {
      double limit = Math.max(narrow ? 4 : 1024, MAX_PER_STEP * dropped);
      tests.add(new Test("maximum %s steps", steps.max(), limit));
    }
    if (many && residual.deviation() >= 4) {
      tests.add(new Test("gain off by %s%%", 100 * residual.gain() * unit, 1));
    }
    if (narrow || product) {
      double limit = Math.max(narrow ? 2 : allowance.inexactWeights() ? 128 : 32, 3 * dropped);
      tests.add(new Test("a channel's mean off by %s steps", residual.channelMean() * unit, limit));
    }
    if (many && narrow) {
      double limit = Math.max(1, 1.5 * dropped);
      tests.add(new Test("mean off by %s steps", residual.mean() * unit, limit));
    }
    if (many && !narrow && product) {
      double limit = Math.max(allowance.inexactWeights() ? 32 : 4, dropped);
      tests.add(new Test("gain off by %s steps", residual.gain() * residual.deviation(), limit));
    }
    Optional<String> alarm = tests.stream().filter(Test::fails).findFirst().map(Test::alarm);
    Optional<DeviceError.Line> line =
        alarm.flatMap(_ -> residual.line().explanation(narrow ? 0.7 : 4));
    return new DeviceError(sqnr, Optional.of(steps), alarm, false, line, residual.axes());
  }
}
