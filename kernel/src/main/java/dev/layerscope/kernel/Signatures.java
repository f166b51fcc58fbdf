package dev.layerscope.kernel;

import static java.util.stream.Collectors.joining;

import io.github.spencerpark.jupyter.kernel.display.DisplayData;
import io.github.spencerpark.jupyter.messages.reply.InspectReply;
import io.github.spencerpark.jupyter.messages.request.InspectRequest;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import jdk.jshell.JShell;
import jdk.jshell.Snippet;
import jdk.jshell.SourceCodeAnalysis;

/** What JShell knows of a name or a call. Shift+Tab shows it, also among the call's arguments. */
record Signatures(JShell shell) {
  InspectReply inspect(InspectRequest request) {
    Typing typing = Typing.of(request.getCode(), request.getCursorPos());
    String text =
        IntStream.concat(typing.call().stream().map(at -> at + 1), IntStream.of(typing.endOfName()))
            .filter(_ -> !ModelCell.isOne(typing.code()))
            .mapToObj(
                end -> String.join("\n", at(withoutDeclarations(typing.code().substring(0, end)))))
            .filter(found -> !found.isEmpty())
            .findFirst()
            .orElse("");
    return new InspectReply(!text.isEmpty(), new DisplayData(text));
  }

  /**
   * The two shortest lists of parameters of the call that {@code code} ends by opening. The code
   * must be {@link #withoutDeclarations}.
   */
  String parameters(String code) {
    return at(code).stream()
        .filter(signature -> signature.contains("("))
        .map(one -> one.substring(one.indexOf('('), one.lastIndexOf(')') + 1))
        .distinct()
        .sorted(Comparator.comparingInt(String::length))
        .limit(2)
        .collect(joining(" or "));
  }

  /**
   * JShell reads unfinished code as the body of a method, and understands nothing after an import
   * or a method. This puts spaces in their place, so that all positions stay the same.
   */
  String withoutDeclarations(String code) {
    SourceCodeAnalysis analysis = shell.sourceCodeAnalysis();
    SourceCodeAnalysis.CompletionInfo first = analysis.analyzeCompletion(code);
    if (!first.completeness().isComplete() || first.remaining().isBlank()) {
      return code;
    }
    String statement = code.substring(0, code.length() - first.remaining().length());
    boolean declares =
        analysis.sourceToSnippets(first.source()).stream()
            .anyMatch(
                one -> one.kind() == Snippet.Kind.IMPORT || one.kind() == Snippet.Kind.METHOD);
    return (declares ? " ".repeat(statement.length()) : statement)
        + withoutDeclarations(first.remaining());
  }

  /** The signatures of what {@code code} ends in, without the names of packages. */
  private List<String> at(String code) {
    return shell.sourceCodeAnalysis().documentation(code, code.length(), false).stream()
        .map(SourceCodeAnalysis.Documentation::signature)
        .map(signature -> signature.replaceAll("\\b([a-z]\\w*\\.)+(?=[A-Z])", ""))
        .distinct()
        .toList();
  }
}
