package dev.layerscope.kernel;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import java.lang.reflect.Field;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import jdk.jshell.JShell;
import jdk.jshell.Snippet;
import jdk.jshell.VarSnippet;
import org.jspecify.annotations.Nullable;

/**
 * Lets go of the results that no cell can name any more, so that the cache can evict their files.
 * JShell keeps each variable in a static field, even after it is declared again, and also puts the
 * value of each expression into a variable such as {@code $12}.
 */
final class StaleVariables {
  private final IJava ijava;
  private final JShell shell;
  private final Set<String> cleared = new HashSet<>();
  private @Nullable ClassLoader loader;

  StaleVariables(IJava ijava) {
    this.ijava = ijava;
    shell = ijava.shell();
  }

  /** Call it between cells. Variables whose types are not Layerscope's are left alone. */
  void clear() throws Exception {
    Set<String> named = named().map(this::classOf).collect(toSet());
    List<VarSnippet> all =
        shell.snippets().filter(VarSnippet.class::isInstance).map(VarSnippet.class::cast).toList();
    for (VarSnippet variable : all) {
      Snippet.Status status = shell.status(variable);
      if (status != Snippet.Status.REJECTED
          && !named.contains(classOf(variable))
          && cleared.add(variable.id())) {
        clear(variable);
      }
    }
  }

  private Stream<VarSnippet> named() {
    return shell
        .variables()
        .filter(variable -> variable.subKind() != Snippet.SubKind.TEMP_VAR_EXPRESSION_SUBKIND);
  }

  private String classOf(VarSnippet variable) {
    return shell.sourceCodeAnalysis().wrapper(variable).fullClassName();
  }

  private void clear(VarSnippet variable) throws Exception {
    Field field;
    try {
      field = Class.forName(classOf(variable), false, loader()).getDeclaredField(variable.name());
    } catch (ClassNotFoundException | NoSuchFieldException _) {
      return; // Its type was never defined, so it has never had a value.
    }
    if (field.getGenericType().getTypeName().contains("dev.layerscope.")) {
      field.setAccessible(true);
      field.set(null, null);
      if (shell.status(variable).isActive()) {
        shell.drop(variable);
      }
    }
  }

  private ClassLoader loader() throws Exception {
    if (loader == null) {
      Object found = ijava.evaluate("new Object() {}.getClass().getClassLoader()");
      loader = (ClassLoader) requireNonNull(found);
    }
    return loader;
  }
}
