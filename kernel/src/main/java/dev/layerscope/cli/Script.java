package dev.layerscope.cli;

import static java.util.stream.Collectors.joining;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.cli.Statements.Statement;
import dev.layerscope.io.Io;
import dev.layerscope.io.OwnExceptions;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import jdk.jshell.DeclarationSnippet;
import jdk.jshell.Diag;
import jdk.jshell.JShell;
import jdk.jshell.Snippet;
import jdk.jshell.SnippetEvent;
import jdk.jshell.spi.ExecutionControl.ExecutionControlException;
import jdk.jshell.spi.ExecutionControl.ResolutionException;
import jdk.jshell.spi.ExecutionControl.UserException;

/** Runs a JShell script. The {@code jshell} tool would go on after a failure, and exit with 0. */
final class Script {
  private static final int HIGHEST_STATUS = 255;

  /** A compiled part of a statement. {@code printed} is whether its value is shown. */
  private record Step(Statement statement, DeferredEngine.Call call, boolean printed) {}

  private final DeferredEngine engine;
  private final JShell shell;

  private Script(DeferredEngine engine, JShell shell) {
    this.engine = engine;
    this.shell = shell;
  }

  /** Prints the value of each expression that does not end in a semicolon. Returns the status. */
  static int run(Path file) {
    String source = Io.readText(file);
    if (source.contains("\uFFFD")) {
      throw new LayerscopeException(
          "Cannot read " + file + ": it is not UTF-8. Save it again with that encoding.");
    }
    var engine = new DeferredEngine();
    try (JShell shell = JShell.builder().executionEngine(engine, Map.of()).build()) {
      Bundled.text(Bundled.IMPORTS).lines().forEach(shell::eval);
      var script = new Script(engine, shell);
      String name = String.valueOf(file.getFileName());
      return script.run(script.compile(Statements.of(name, source, shell.sourceCodeAnalysis())));
    }
  }

  private int run(List<Step> steps) {
    for (Step step : steps) {
      Statement statement = step.statement();
      String value;
      try {
        value = engine.run(step.call());
      } catch (ExecutionControlException e) {
        throw new LayerscopeException(statement.place() + ": " + describe(e, statement), e);
      }
      if (statement.exits()) {
        return status(Integer.parseInt(value), statement);
      }
      if (step.printed()) {
        System.out.println(value);
      }
    }
    return Main.NOTHING_WRONG;
  }

  /** Finds the compiler's errors in the whole script, before its first line does any slow work. */
  private List<Step> compile(List<Statement> statements) {
    var steps = new ArrayList<Step>();
    var unresolved = new LinkedHashMap<DeclarationSnippet, Statement>();
    for (Statement statement : statements) {
      List<Snippet> snippets = compile(statement);
      boolean printed = snippets.stream().anyMatch(Script::isPrinted);
      engine.takeCalls().forEach(call -> steps.add(new Step(statement, call, printed)));
      for (Snippet snippet : snippets) {
        if (snippet instanceof DeclarationSnippet declaration) {
          unresolved.put(declaration, statement);
        }
      }
      unresolved.keySet().removeIf(snippet -> shell.status(snippet) == Snippet.Status.VALID);
    }
    unresolved.forEach(this::requireResolved);
    return steps;
  }

  private List<Snippet> compile(Statement statement) {
    List<Snippet> snippets =
        shell.eval(statement.source()).stream()
            .filter(event -> event.causeSnippet() == null)
            .map(SnippetEvent::snippet)
            .toList();
    for (Snippet snippet : snippets) {
      if (shell.status(snippet) == Snippet.Status.REJECTED) {
        requireNoErrors(snippet, statement);
        throw new LayerscopeException(statement.place() + ": JShell rejects this statement.");
      }
    }
    return snippets;
  }

  /** JShell accepts a declaration that uses unknown names, since a later one may declare them. */
  private void requireResolved(DeclarationSnippet snippet, Statement statement) {
    if (shell.status(snippet).isActive()) {
      requireNoErrors(snippet, statement);
      throw new LayerscopeException(
          "%s: %s uses %s, which the script does not declare."
              .formatted(
                  statement.place(),
                  snippet.name(),
                  shell.unresolvedDependencies(snippet).collect(joining(", "))));
    }
  }

  private void requireNoErrors(Snippet snippet, Statement statement) {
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

  private static String describe(ExecutionControlException failure, Statement statement) {
    if (failure instanceof ResolutionException) {
      return "this uses a name that the script declares only later. Move the declaration up.";
    }
    String type =
        failure instanceof UserException thrown ? thrown.causeExceptionClass() : "JShell failed";
    if (failure.getMessage() == null) {
      return type + "\nin: " + statement.source().strip();
    }
    boolean ours = OwnExceptions.includes(type);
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
