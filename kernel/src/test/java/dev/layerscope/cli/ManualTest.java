package dev.layerscope.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.layerscope.io.Io;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import jdk.jshell.JShell;
import jdk.jshell.Snippet;
import jdk.jshell.SnippetEvent;
import jdk.jshell.SourceCodeAnalysis.Completeness;
import jdk.jshell.SourceCodeAnalysis.CompletionInfo;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The README and the pages under docs/. */
class ManualTest {
  private static final Path ROOT = Path.of("..");
  private static final Pattern JAVA = Pattern.compile("(?ms)^ *```java\\n(.*?)^ *```");
  private static final Pattern LINK = Pattern.compile("]\\((?!https?:)([^)#\\s]*)(?:#([^)]+))?\\)");

  static Stream<Path> pages() throws IOException {
    return Stream.concat(
        Stream.of(ROOT.resolve("README.md")),
        Io.list(ROOT.resolve("docs")).stream().filter(file -> file.toString().endsWith(".md")));
  }

  /** Compiles each block as IJava would compile it in a cell, and runs nothing. */
  private static List<String> errors(String page) {
    List<String> blocks = JAVA.matcher(page).results().map(block -> block.group(1)).toList();
    var errors = new ArrayList<String>();
    if (!blocks.isEmpty()) {
      try (JShell shell =
          JShell.builder().executionEngine(new DeferredEngine(), Map.of()).build()) {
        Bundled.text(Bundled.IMPORTS).lines().forEach(shell::eval);
        shell.eval("void display(Object value) {}"); // In a notebook, IJava defines it.
        blocks.forEach(block -> compile(shell, block, errors));
      }
    }
    return errors;
  }

  private static void compile(JShell shell, String code, List<String> errors) {
    CompletionInfo next = shell.sourceCodeAnalysis().analyzeCompletion(code);
    if (next.completeness() == Completeness.EMPTY) {
      return;
    }
    if (next.source() == null) {
      errors.add("Incomplete: " + code);
      return;
    }
    for (SnippetEvent event : shell.eval(next.source())) {
      if (event.causeSnippet() == null && event.status() != Snippet.Status.VALID) {
        errors.add(
            next.source()
                + shell
                    .diagnostics(event.snippet())
                    .map(one -> one.getMessage(Locale.ROOT))
                    .toList());
      }
    }
    compile(shell, next.remaining(), errors);
  }

  @ParameterizedTest
  @MethodSource("pages")
  void everyJavaBlockCompiles(Path page) {
    assertThat(errors(Io.readText(page))).isEmpty();
  }

  @Test
  void aWrongBlockIsCaught() {
    assertThat(errors("```java\nvar a = A8W8;\n```\n```java\na.noSuchOption();\nA8W8\nA8W8\n```"))
        .hasSize(2);
  }

  @ParameterizedTest
  @MethodSource("pages")
  void everyLinkLeadsToAFileAndItsHeading(Path page) {
    assertThat(LINK.matcher(Io.readText(page)).results())
        .allSatisfy(
            link -> {
              Path target = link.group(1).isEmpty() ? page : page.resolveSibling(link.group(1));
              assertThat(Files.exists(target)).as(link.group()).isTrue();
              if (link.group(2) != null) {
                assertThat(anchors(target)).as(link.group()).contains(link.group(2));
              }
            });
  }

  private static Stream<String> anchors(Path page) {
    return Io.readText(page)
        .lines()
        .filter(line -> line.matches("#+ .*"))
        .map(
            line ->
                line.toLowerCase(Locale.ROOT).replaceAll("^#+ |[^\\w -]", "").replace(' ', '-'));
  }
}
