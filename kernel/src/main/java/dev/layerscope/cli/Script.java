package dev.layerscope.cli;

import static java.util.stream.Collectors.joining;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.io.Io;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import jdk.jshell.Diag;
import jdk.jshell.EvalException;
import jdk.jshell.JShell;
import jdk.jshell.Snippet;
import jdk.jshell.SnippetEvent;
import jdk.jshell.SourceCodeAnalysis;

/** Runs a JShell script. The {@code jshell} tool would go on after a failure, and exit with 0. */
final class Script {
  private static final Pattern EXIT = Pattern.compile("(?m)^[ \\t]*/exit\\b(.*)$");

  private final JShell shell;

  private Script(JShell shell) {
    this.shell = shell;
  }

  /** Prints the value of each expression that does not end in a semicolon. Returns the status. */
  static int run(Path file) {
    String source = Io.readText(file);
    if (source.contains("\uFFFD")) {
      throw new LayerscopeException(
          "Cannot read " + file + ": it is not UTF-8. Save it again with that encoding.");
    }
    String name = String.valueOf(file.getFileName());
    Matcher exit = EXIT.matcher(source);
    boolean exits = exit.find();
    try (JShell shell = JShell.builder().executionEngine("local").build()) {
      var script = new Script(shell);
      script.evaluate(Bundled.IMPORTS, Bundled.text(Bundled.IMPORTS));
      script.evaluate(name, exits ? source.substring(0, exit.start()) : source);
      return exits && !exit.group(1).isBlank()
          ? script.status(exit.group(1), name)
          : Main.NOTHING_WRONG;
    }
  }

  private int status(String expression, String name) {
    SnippetEvent event = shell.eval("int $status = " + expression + ";").getFirst();
    report(event, name + ": /exit");
    return Integer.parseInt(event.value());
  }

  /** As in JShell, a snippet ends at the first line that completes it, unless it is continued. */
  private void evaluate(String name, String source) {
    List<String> lines = source.lines().toList();
    String pending = "";
    int start = 0;
    for (int i = 0; i < lines.size(); i++) {
      start = pending.isEmpty() ? i : start;
      pending += lines.get(i) + "\n";
      if (!continues(lines, i + 1)) {
        pending = evaluateComplete(pending, name + ":" + (start + 1));
      }
    }
    if (!pending.isEmpty()) {
      throw new LayerscopeException(
          "%s:%s: the script ends in the middle of this statement.".formatted(name, start + 1));
    }
  }

  private static boolean continues(List<String> lines, int next) {
    return lines.stream()
        .skip(next)
        .map(String::strip)
        .filter(line -> !line.isEmpty() && !line.startsWith("//"))
        .findFirst()
        .filter(line -> line.matches("(\\.[A-Za-z]|else\\b|catch\\b|finally\\b).*"))
        .isPresent();
  }

  /** Evaluates the complete snippets at the head of {@code text}, and returns the rest. */
  private String evaluateComplete(String text, String place) {
    String rest = text;
    while (true) {
      SourceCodeAnalysis.CompletionInfo next = shell.sourceCodeAnalysis().analyzeCompletion(rest);
      switch (next.completeness()) {
        case EMPTY -> {
          return "";
        }
        case DEFINITELY_INCOMPLETE, CONSIDERED_INCOMPLETE -> {
          return rest;
        }
        case COMPLETE, COMPLETE_WITH_SEMI, UNKNOWN ->
            shell.eval(next.source()).forEach(event -> report(event, place));
      }
      rest = next.remaining();
    }
  }

  private void report(SnippetEvent event, String place) {
    Snippet snippet = event.snippet();
    if (event.causeSnippet() != null) {
      return;
    }
    if (event.status() == Snippet.Status.REJECTED) {
      Stream<Diag> diagnostics = shell.diagnostics(snippet).filter(Diag::isError);
      String errors =
          diagnostics.map(error -> error.getMessage(Locale.ROOT)).collect(joining("\n"));
      throw new LayerscopeException(place + ": " + errors + "\nin: " + snippet.source().strip());
    }
    if (event.exception() != null) {
      String type =
          event.exception() instanceof EvalException thrown
              ? thrown.getExceptionClassName()
              : "an unresolved reference";
      boolean ours = type.equals(LayerscopeException.class.getName());
      throw new LayerscopeException(
          place + ": " + (ours ? "" : type + ": ") + event.exception().getMessage());
    }
    boolean expression =
        snippet.subKind() == Snippet.SubKind.TEMP_VAR_EXPRESSION_SUBKIND
            || snippet.subKind() == Snippet.SubKind.VAR_VALUE_SUBKIND;
    if (expression && !snippet.source().replaceAll("(?m)//[^\"]*$", "").strip().endsWith(";")) {
      System.out.println(event.value());
    }
  }
}
