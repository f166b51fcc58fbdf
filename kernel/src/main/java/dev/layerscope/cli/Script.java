package dev.layerscope.cli;

import static java.util.stream.Collectors.joining;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.cli.Statements.Statement;
import dev.layerscope.io.Io;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import jdk.jshell.DeclarationSnippet;
import jdk.jshell.Diag;
import jdk.jshell.EvalException;
import jdk.jshell.JShell;
import jdk.jshell.JShellException;
import jdk.jshell.Snippet;
import jdk.jshell.SnippetEvent;

/** Runs a JShell script. The {@code jshell} tool would go on after a failure, and exit with 0. */
final class Script {
  private static final int HIGHEST_STATUS = 255;

  private Script() {}

  /** Prints the value of each expression that does not end in a semicolon. Returns the status. */
  static int run(Path file) {
    String source = Io.readText(file);
    if (source.contains("\uFFFD")) {
      throw new LayerscopeException(
          "Cannot read " + file + ": it is not UTF-8. Save it again with that encoding.");
    }
    List<Statement> statements = compile(String.valueOf(file.getFileName()), source);
    try (JShell shell = withImports(JShell.builder().executionEngine("local"))) {
      for (Statement statement : statements) {
        for (SnippetEvent event : evaluate(shell, statement)) {
          if (statement.exits()) {
            return status(Integer.parseInt(event.value()), statement);
          }
          if (isPrinted(event.snippet())) {
            System.out.println(event.value());
          }
        }
      }
      return Main.NOTHING_WRONG;
    }
  }

  /** Finds the compiler's errors in the whole script, before its first line does any slow work. */
  private static List<Statement> compile(String name, String source) {
    try (JShell shell =
        withImports(JShell.builder().executionEngine(new CompileOnly(), Map.of()))) {
      List<Statement> statements = Statements.of(name, source, shell.sourceCodeAnalysis());
      var unresolved = new LinkedHashMap<DeclarationSnippet, Statement>();
      for (Statement statement : statements) {
        for (SnippetEvent event : evaluate(shell, statement)) {
          if (event.snippet() instanceof DeclarationSnippet declaration) {
            unresolved.put(declaration, statement);
          }
        }
        unresolved.keySet().removeIf(snippet -> shell.status(snippet) == Snippet.Status.VALID);
      }
      unresolved.forEach((snippet, statement) -> requireResolved(shell, snippet, statement));
      return statements;
    }
  }

  /** JShell accepts a declaration that uses unknown names, since a later one may declare them. */
  private static void requireResolved(
      JShell shell, DeclarationSnippet snippet, Statement statement) {
    if (shell.status(snippet).isActive()) {
      requireNoErrors(shell, snippet, statement);
      throw new LayerscopeException(
          "%s: %s uses %s, which the script does not declare."
              .formatted(
                  statement.place(),
                  snippet.name(),
                  shell.unresolvedDependencies(snippet).collect(joining(", "))));
    }
  }

  private static JShell withImports(JShell.Builder builder) {
    JShell shell = builder.build();
    Bundled.text(Bundled.IMPORTS).lines().forEach(shell::eval);
    return shell;
  }

  /** Returns an event for each snippet of the statement, or fails as the statement did. */
  private static List<SnippetEvent> evaluate(JShell shell, Statement statement) {
    List<SnippetEvent> events =
        shell.eval(statement.source()).stream()
            .filter(event -> event.causeSnippet() == null)
            .toList();
    for (SnippetEvent event : events) {
      if (event.status() == Snippet.Status.REJECTED) {
        requireNoErrors(shell, event.snippet(), statement);
        throw new LayerscopeException(statement.place() + ": JShell rejects this statement.");
      }
      if (event.exception() != null) {
        throw new LayerscopeException(
            statement.place() + ": " + describe(event.exception(), statement));
      }
    }
    return events;
  }

  private static void requireNoErrors(JShell shell, Snippet snippet, Statement statement) {
    List<Diag> errors = shell.diagnostics(snippet).filter(Diag::isError).toList();
    if (!errors.isEmpty()) {
      throw new LayerscopeException(
          "%s: %s\nin: %s"
              .formatted(
                  statement.placeOf(errors.getFirst().getPosition()),
                  errors.stream()
                      .map(error -> error.getMessage(Locale.ROOT))
                      .collect(joining("\n")),
                  statement.source().strip()));
    }
  }

  private static String describe(JShellException failure, Statement statement) {
    String type =
        failure instanceof EvalException thrown
            ? thrown.getExceptionClassName()
            : "an unresolved reference";
    if (failure.getMessage() == null) {
      return type + "\nin: " + statement.source().strip();
    }
    boolean ours = type.equals(LayerscopeException.class.getName());
    return (ours ? "" : type + ": ") + failure.getMessage();
  }

  private static boolean isPrinted(Snippet snippet) {
    boolean expression =
        snippet.subKind() == Snippet.SubKind.TEMP_VAR_EXPRESSION_SUBKIND
            || snippet.subKind() == Snippet.SubKind.VAR_VALUE_SUBKIND;
    return expression && !snippet.source().strip().endsWith(";");
  }

  /** The system keeps only the lowest byte, so 256 would pass for success. */
  private static int status(int status, Statement exit) {
    if (status < 0 || status > HIGHEST_STATUS) {
      throw new LayerscopeException(
          "%s: /exit was given %s. Give a status from 0 to %s."
              .formatted(exit.place(), status, HIGHEST_STATUS));
    }
    return status;
  }
}
