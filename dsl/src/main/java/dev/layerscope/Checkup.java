package dev.layerscope;

import dev.layerscope.check.Check;
import dev.layerscope.view.CheckViews;
import dev.layerscope.view.html.Html;
import java.util.List;
import tech.tablesaw.api.Table;

/**
 * The checks of the doctor, of a verification or of a program's stages, each with what it found or
 * what to do.
 */
public final class Checkup {
  private final List<Check> checks;

  Checkup(List<Check> checks) {
    this.checks = List.copyOf(checks);
  }

  /** Whether no check failed. A warning marks something that cannot be done yet. */
  public boolean passed() {
    return checks.stream().noneMatch(Check::hasFailed);
  }

  /** Throws an {@link AssertionError} that lists the checks, if one failed. */
  public void assertPassed() {
    if (!passed()) {
      throw new AssertionError(toString());
    }
  }

  /** The columns {@code check}, {@code status} and {@code found}. */
  public Table table() {
    return CheckViews.table(checks);
  }

  /** A fragment of HTML. */
  public String toHtml() {
    return Html.checks(checks);
  }

  @Override
  public String toString() {
    return CheckViews.text(checks);
  }
}
