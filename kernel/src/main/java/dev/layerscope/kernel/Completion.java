package dev.layerscope.kernel;

import static java.util.stream.Collectors.joining;

import io.github.spencerpark.jupyter.messages.reply.CompleteReply;
import io.github.spencerpark.jupyter.messages.request.CompleteRequest;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import jdk.jshell.JShell;
import jdk.jshell.SourceCodeAnalysis;

/** JShell's completions, with the parameters of each method beside its name. */
final class Completion {
  private static final Set<String> OF_EVERY_OBJECT =
      Set.of("equals(", "getClass()", "hashCode()", "notify()", "notifyAll()", "wait(");
  private static final int MOST_DESCRIBED = 40;

  private final JShell shell;

  Completion(JShell shell) {
    this.shell = shell;
  }

  /** Jupyter counts code points, and Java counts halves of some. */
  CompleteReply of(CompleteRequest request) {
    String whole = request.getCode();
    String code =
        whole.substring(
            0,
            whole.offsetByCodePoints(
                0, Math.min(request.getCursorPos(), whole.codePointCount(0, whole.length()))));
    int[] start = {code.length()};
    List<String> names =
        ModelCell.isOne(whole)
            ? List.of()
            : shell.sourceCodeAnalysis().completionSuggestions(code, code.length(), start).stream()
                .sorted(Comparator.comparing(suggestion -> !suggestion.matchesType()))
                .map(SourceCodeAnalysis.Suggestion::continuation)
                .filter(name -> start[0] < code.length() || !OF_EVERY_OBJECT.contains(name))
                .distinct()
                .toList();
    int from = Math.max(0, start[0]);
    int position = code.codePointCount(0, from);
    List<Map<String, Object>> described =
        names.stream()
            .map(
                name -> {
                  String parameters =
                      names.size() <= MOST_DESCRIBED && name.endsWith("(")
                          ? parameters(code.substring(0, from) + name)
                          : "";
                  // JupyterLab shows the type beside the name, in lower case, and not the
                  // signature.
                  return Map.<String, Object>of(
                      "text",
                      name,
                      "start",
                      position,
                      "end",
                      request.getCursorPos(),
                      "signature",
                      parameters,
                      "type",
                      name.contains("(")
                          ? ("method "
                                  + parameters.replaceAll(
                                      "[\\w.\\[\\]]+(<[^()]*?>+)?\\.* (?=\\w+[,)])", ""))
                              .strip()
                          : "name");
                })
            .toList();
    return new CompleteReply(
        names, position, request.getCursorPos(), Map.of("_jupyter_types_experimental", described));
  }

  private String parameters(String call) {
    return shell.sourceCodeAnalysis().documentation(call, call.length(), false).stream()
        .map(SourceCodeAnalysis.Documentation::signature)
        .filter(signature -> signature.contains("("))
        .map(
            signature ->
                signature
                    .substring(signature.indexOf('('), signature.lastIndexOf(')') + 1)
                    .replaceAll("\\b([a-z]\\w*\\.)+(?=[A-Z])", ""))
        .distinct()
        .sorted(Comparator.comparingInt(String::length))
        .limit(2)
        .collect(joining(" or "));
  }
}
