package dev.layerscope.kernel;

import io.github.spencerpark.jupyter.messages.reply.CompleteReply;
import io.github.spencerpark.jupyter.messages.request.CompleteRequest;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.UnaryOperator;
import jdk.jshell.SourceCodeAnalysis;

/** What Tab offers: JShell's names with their parameters, and in a string the names of layers. */
final class Completion {
  private static final Set<String> OF_EVERY_OBJECT =
      Set.of("equals(", "getClass()", "hashCode()", "notify()", "notifyAll()", "wait(");
  private static final int MOST_DESCRIBED = 40;

  private final IJava ijava;

  Completion(IJava ijava) {
    this.ijava = ijava;
  }

  CompleteReply of(CompleteRequest request) {
    Typing typing = Typing.of(request.getCode(), request.getCursorPos());
    if (ModelCell.isOne(typing.code())) {
      return reply(typing, typing.cursor(), List.of(), _ -> "");
    }
    OptionalInt string = typing.startOfString();
    return string.isPresent() ? inString(typing, string.getAsInt()) : inJava(typing);
  }

  private CompleteReply inString(Typing typing, int from) {
    String typed = typing.beforeCursor().substring(from);
    List<String> names =
        new ArgumentNames(ijava)
            .of(typing).stream()
                .map(name -> name.replace("\\", "\\\\").replace("\"", "\\\"").replace("\n", "\\n"))
                .filter(name -> name.contains(typed))
                .toList();
    return reply(typing, from, names, _ -> "");
  }

  private CompleteReply inJava(Typing typing) {
    var signatures = new Signatures(ijava.shell());
    String code = signatures.withoutDeclarations(typing.beforeCursor());
    int[] start = {code.length()};
    List<String> names =
        ijava
            .shell()
            .sourceCodeAnalysis()
            .completionSuggestions(code, code.length(), start)
            .stream()
            .sorted(Comparator.comparing(suggestion -> !suggestion.matchesType()))
            .map(SourceCodeAnalysis.Suggestion::continuation)
            .filter(name -> start[0] < code.length() || !OF_EVERY_OBJECT.contains(name))
            .distinct()
            .toList();
    int from = Math.max(0, start[0]);
    return reply(
        typing,
        from,
        names,
        name ->
            names.size() <= MOST_DESCRIBED && name.endsWith("(")
                ? signatures.parameters(code.substring(0, from) + name)
                : "");
  }

  /** Offers names in place of the text between {@code from} and the cursor. */
  private static CompleteReply reply(
      Typing typing, int from, List<String> names, UnaryOperator<String> parameters) {
    int start = typing.code().codePointCount(0, from);
    int end = typing.code().codePointCount(0, typing.cursor());
    List<Map<String, Object>> described =
        names.stream().map(name -> describe(name, parameters.apply(name), start, end)).toList();
    return new CompleteReply(names, start, end, Map.of("_jupyter_types_experimental", described));
  }

  private static Map<String, Object> describe(String name, String parameters, int start, int end) {
    // JupyterLab shows the type beside the name, in lower case, and not the signature.
    String untyped = parameters.replaceAll("[\\w.\\[\\]]+(<[^()]*?>+)?\\.* (?=\\w+[,)])", "");
    String type = name.contains("(") ? ("method " + untyped).strip() : "name";
    return Map.of("text", name, "start", start, "end", end, "signature", parameters, "type", type);
  }
}
