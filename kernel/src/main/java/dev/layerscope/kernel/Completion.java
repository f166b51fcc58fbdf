package dev.layerscope.kernel;

import static java.util.stream.Collectors.joining;

import io.github.spencerpark.jupyter.messages.reply.CompleteReply;
import io.github.spencerpark.jupyter.messages.request.CompleteRequest;
import java.util.ArrayList;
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

  /** Answers a request. Jupyter's positions count code points, and Java's count UTF-16 units. */
  CompleteReply of(CompleteRequest request) {
    String whole = request.getCode();
    int cursor = request.getCursorPos();
    int length = whole.codePointCount(0, whole.length());
    String code = whole.substring(0, whole.offsetByCodePoints(0, Math.min(cursor, length)));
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
    var described = new ArrayList<Map<String, Object>>();
    for (String name : names) {
      boolean hasParameters = names.size() <= MOST_DESCRIBED && name.endsWith("(");
      String parameters = hasParameters ? parameters(code.substring(0, from) + name) : "";
      // JupyterLab shows the type beside the name, in lower case, and not the signature.
      String untyped = parameters.replaceAll("[\\w.\\[\\]]+(<[^()]*?>+)?\\.* (?=\\w+[,)])", "");
      String type = name.contains("(") ? ("method " + untyped).strip() : "name";
      described.add(
          Map.ofEntries(
              Map.entry("text", name),
              Map.entry("start", position),
              Map.entry("end", cursor),
              Map.entry("signature", parameters),
              Map.entry("type", type)));
    }
    return new CompleteReply(
        names, position, cursor, Map.of("_jupyter_types_experimental", described));
  }

  private String parameters(String call) {
    return shell.sourceCodeAnalysis().documentation(call, call.length(), false).stream()
        .map(SourceCodeAnalysis.Documentation::signature)
        .filter(signature -> signature.contains("("))
        .map(
            signature ->
                signature.substring(signature.indexOf('('), signature.lastIndexOf(')') + 1))
        .map(list -> list.replaceAll("\\b([a-z]\\w*\\.)+(?=[A-Z])", ""))
        .distinct()
        .sorted(Comparator.comparingInt(String::length))
        .limit(2)
        .collect(joining(" or "));
  }
}
