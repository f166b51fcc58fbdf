package dev.layerscope.kernel;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import jdk.jshell.JShell;
import jdk.jshell.Snippet;
import jdk.jshell.SnippetEvent;
import jdk.jshell.VarSnippet;

/**
 * Variables whose initializer failed or was interrupted. JShell leaves them null, so their next use
 * would be a NullPointerException. They are dropped instead, and the compiler's error is explained.
 */
final class UnassignedVariables {
  private static final Pattern UNKNOWN_NAME =
      Pattern.compile(
          "symbol: +variable ([\\w$]+)|package ([\\w$]+)\\S* does not exist",
          Pattern.UNICODE_CHARACTER_CLASS);

  private final JShell shell;
  private final List<VarSnippet> failed = new ArrayList<>();
  private final Set<String> names = new HashSet<>();

  UnassignedVariables(JShell shell) {
    this.shell = shell;
    shell.onSnippetEvent(this::note);
  }

  private void note(SnippetEvent event) {
    if (event.causeSnippet() == null
        && event.status().isDefined()
        && event.snippet() instanceof VarSnippet variable
        && variable.subKind() != Snippet.SubKind.TEMP_VAR_EXPRESSION_SUBKIND) {
      if (event.exception() == null) {
        names.remove(variable.name());
      } else {
        names.add(variable.name());
        failed.add(variable);
      }
    }
  }

  /** Call it between cells. */
  void drop() {
    failed.stream().filter(one -> shell.status(one).isActive()).forEach(shell::drop);
    failed.clear();
  }

  /** What to tell the user, if these errors of the compiler are about such a variable. */
  Optional<String> explain(String errors) {
    return UNKNOWN_NAME
        .matcher(errors)
        .results()
        .map(found -> found.group(found.group(1) == null ? 2 : 1))
        .filter(names::contains)
        .findFirst()
        .map(
            "The variable %s has no value, because the cell that defines it failed or was interrupted. Run that cell again."
                ::formatted);
  }
}
