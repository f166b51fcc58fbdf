package dev.layerscope.cli;

import dev.layerscope.api.LayerscopeException;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import jdk.jshell.SourceCodeAnalysis;

/** Splits a script into the snippets that JShell takes one at a time. */
final class Statements {
  /** A literal is matched too, so that no comment is found inside it. */
  private static final Pattern LITERAL_OR_COMMENT =
      Pattern.compile(
          "\"\"\"(?:[^\"\\\\]++|\\\\.|\"(?!\"\"))*+\"\"\""
              + "|\"(?:[^\"\\\\\\n]++|\\\\.)*+\""
              + "|'(?:[^'\\\\\\n]++|\\\\.)*+'"
              + "|(?<comment>//[^\\n]*+|/\\*.*?\\*/)",
          Pattern.DOTALL);

  /** The start of a line that goes on with the line before: an operator, or a clause's keyword. */
  private static final Pattern CONTINUATION =
      Pattern.compile(
          "[&|^?:,*%=>\\[]|\\.(?!\\d)|\\+(?!\\+)|-(?!-)|!=|<(?![A-Z])|/(?![a-z])"
              + "|(else|catch|finally|instanceof)\\b");

  private static final Pattern COMMAND = Pattern.compile("/([a-z]\\w*)(.*)", Pattern.DOTALL);

  /**
   * A snippet without its comments.
   *
   * @param line where it starts, from 1
   * @param exits whether it stands for {@code /exit}, so that its value is the exit status
   */
  record Statement(String file, int line, String source, boolean exits) {
    String place() {
      return placeOf(0);
    }

    /** The file and the line of a position in {@code source}. */
    String placeOf(long position) {
      return file + ":" + (line + newlines(source, Math.clamp(position, 0, source.length())));
    }
  }

  private final String file;
  private final SourceCodeAnalysis analysis;
  private final List<Statement> statements = new ArrayList<>();

  /** The text that is not yet a statement, and the line at which it starts. */
  private String pending = "";

  private int start = 1;

  private Statements(String file, SourceCodeAnalysis analysis) {
    this.file = file;
    this.analysis = analysis;
  }

  /**
   * As in JShell, a snippet ends at the first line that completes it; but not if the next line goes
   * on with it. Nothing after {@code /exit} is read.
   */
  static List<Statement> of(String file, String source, SourceCodeAnalysis analysis) {
    return new Statements(file, analysis).split(withoutComments(source).lines().toList());
  }

  private static String withoutComments(String source) {
    return LITERAL_OR_COMMENT
        .matcher(source.replaceAll("\\r\\n?", "\n"))
        .replaceAll(
            found ->
                found.group("comment") == null ? "$0" : found.group().replaceAll("[^\\n]", " "));
  }

  private List<Statement> split(List<String> lines) {
    for (int i = 0; i < lines.size(); i++) {
      pending += lines.get(i) + "\n";
      if (!continues(lines.subList(i + 1, lines.size())) && takeComplete()) {
        return statements;
      }
    }
    if (!pending.isEmpty()) {
      throw new LayerscopeException(
          "%s:%s: the script ends in the middle of this statement.".formatted(file, start));
    }
    return statements;
  }

  private static boolean continues(List<String> following) {
    return following.stream()
        .filter(line -> !line.isBlank())
        .findFirst()
        .filter(line -> CONTINUATION.matcher(line.strip()).lookingAt())
        .isPresent();
  }

  /** Takes the complete statements from the pending text. Returns whether the last is an exit. */
  private boolean takeComplete() {
    while (true) {
      keep(pending.stripLeading());
      Matcher command = COMMAND.matcher(pending);
      if (command.matches()) {
        return takeExit(command.group(1), command.group(2));
      }
      SourceCodeAnalysis.CompletionInfo next = analysis.analyzeCompletion(pending);
      if (!isFinished(next)) {
        return false;
      }
      statements.add(new Statement(file, start, next.source(), false));
      keep(next.remaining());
    }
  }

  private boolean takeExit(String command, String argument) {
    if (!command.equals("exit")) {
      throw new LayerscopeException(
          "%s:%s: of JShell's commands, a script can use /exit alone. Leave out /%s."
              .formatted(file, start, command));
    }
    String status = argument.replace(';', ' ').isBlank() ? "0" : argument;
    SourceCodeAnalysis.CompletionInfo whole = analysis.analyzeCompletion("int $status =" + status);
    if (isFinished(whole)) {
      statements.add(new Statement(file, start, whole.source(), true));
    }
    return isFinished(whole);
  }

  /** What is not Java at all counts as finished, so that the compiler says what is wrong. */
  private static boolean isFinished(SourceCodeAnalysis.CompletionInfo info) {
    return switch (info.completeness()) {
      case COMPLETE, COMPLETE_WITH_SEMI, UNKNOWN -> true;
      case EMPTY, DEFINITELY_INCOMPLETE, CONSIDERED_INCOMPLETE -> false;
    };
  }

  /** Drops all but the given end of the pending text. */
  private void keep(String end) {
    start += newlines(pending, pending.length()) - newlines(end, end.length());
    pending = end;
  }

  private static int newlines(String text, int length) {
    return (int) text.chars().limit(length).filter(letter -> letter == '\n').count();
  }
}
