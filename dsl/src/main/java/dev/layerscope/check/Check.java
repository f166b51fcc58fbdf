package dev.layerscope.check;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.io.Cancellation;
import java.util.function.Supplier;

/**
 * One thing that a run needs.
 *
 * @param subject what was checked
 * @param status how that went
 * @param found what was found and, if it is not as it should be, what to do
 */
public record Check(String subject, Status status, String found) {
  /** How a check went. A warning does not stop a run. */
  public enum Status {
    OK,
    WARNING,
    FAILED
  }

  public static Check ok(String subject, String found) {
    return new Check(subject, Status.OK, found);
  }

  public static Check failed(String subject, String found) {
    return new Check(subject, Status.FAILED, found);
  }

  /** Passes with what {@code work} finds, or fails with its error. */
  public static Check of(String subject, Supplier<String> work) {
    return orFailed(subject, () -> ok(subject, work.get()));
  }

  /** The check that {@code work} makes, or a failure with its error. */
  public static Check orFailed(String subject, Supplier<Check> work) {
    try {
      return work.get();
    } catch (LayerscopeException e) {
      Cancellation.rethrow(e);
      return failed(subject, String.valueOf(e.getMessage()));
    }
  }

  /** This check, where its failure stops nothing. */
  public Check asWarning() {
    return hasFailed() ? new Check(subject, Status.WARNING, found) : this;
  }

  public boolean hasFailed() {
    return status == Status.FAILED;
  }
}
