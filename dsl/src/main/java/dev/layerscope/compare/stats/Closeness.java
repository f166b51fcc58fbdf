package dev.layerscope.compare.stats;

import dev.layerscope.tensor.DType;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.text.Numbers;
import java.math.BigDecimal;
import java.math.MathContext;
import java.math.RoundingMode;
import java.util.Optional;

/** Tests {@code |actual - reference| <= atol + rtol * |reference|} on an output's samples. */
public final class Closeness {
  private static final MathContext ROUNDED_UP = new MathContext(3, RoundingMode.CEILING);

  private final double atol;
  private final double rtol;
  private long count;
  private long beyond;
  private long hopeless;
  private double largest;
  private double neededAtol;
  private double neededRtol;

  public Closeness(double atol, double rtol) {
    this.atol = atol;
    this.rtol = rtol;
  }

  /** If there is an {@code encoding}, {@code actual} holds its codes. */
  public void add(Tensor reference, Tensor actual, Optional<Encoding> encoding) {
    boolean exact = reference.dtype() == DType.BOOL || actual.dtype() == DType.BOOL;
    var window = new Window(reference.shape(), -1);
    while (window.advance()) {
      double[] expected = window.of(reference);
      double[] found = window.of(actual);
      for (int i = 0; i < window.count(); i++) {
        double value = encoding.isPresent() ? (float) encoding.get().value(found[i]) : found[i];
        if (value != expected[i]) {
          add(Math.abs(value - expected[i]), Math.abs(expected[i]), exact);
        }
      }
      count += window.count();
    }
  }

  private void add(double difference, double magnitude, boolean exact) {
    if (exact || !Double.isFinite(difference)) {
      hopeless++;
      return;
    }
    beyond += difference > atol + rtol * magnitude ? 1 : 0;
    largest = Math.max(largest, difference);
    neededAtol = Math.max(neededAtol, difference - rtol * magnitude);
    neededRtol =
        difference > atol ? Math.max(neededRtol, (difference - atol) / magnitude) : neededRtol;
  }

  public boolean holds() {
    return beyond + hopeless == 0;
  }

  /** What was found, and which tolerance would pass. */
  public String describe() {
    return "At atol %s and rtol %s: %s"
        .formatted(Numbers.brief(atol), Numbers.brief(rtol), outcome());
  }

  private String outcome() {
    String values = Numbers.count(count, "value");
    if (hopeless > 0) {
      return "%s of %s differ as booleans, by an infinity or by NaN, which no tolerance allows."
          .formatted(hopeless, values);
    }
    if (holds()) {
      return "%s are within. The largest difference is %s, and atol %s would do."
          .formatted(values, Numbers.brief(largest), roundedUp(neededAtol));
    }
    String withRtol =
        Double.isFinite(neededRtol)
            ? ", or with rtol " + roundedUp(neededRtol) + " at this atol"
            : "; no rtol helps where the reference is 0";
    return "%s of %s are beyond. The largest difference is %s. It would pass with atol %s at this rtol%s."
        .formatted(beyond, values, Numbers.brief(largest), roundedUp(neededAtol), withRtol);
  }

  private static String roundedUp(double tolerance) {
    // The margin is for the rounding of the test itself.
    return BigDecimal.valueOf(tolerance * (1 + 1e-9))
        .round(ROUNDED_UP)
        .stripTrailingZeros()
        .toPlainString();
  }
}
