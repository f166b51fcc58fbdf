package dev.layerscope.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ScriptTest {
  @TempDir Path folder;

  private Launch run(String script) throws IOException {
    return Launch.inProcess("run", Files.writeString(folder.resolve("s.jsh"), script).toString());
  }

  @Test
  void aLineMayGoOnWithTheOneBeforeAndCommentsAreIgnored() throws IOException {
    String script =
        """
        int twice(int n) { return later(n) * 2; }
        int later(int n) { return n; }
        var sum = 1 // one
            /* and */ + twice(2)
            - 1
        sum // printed
        sum; /* not printed */
        ++sum;
        sum > 0
            && sum < 3
            ? "small"
            : "large // $1"
        /*
        /exit 9
        */
        System.out.print(\"""
        /exit 8 // kept
        \""");
        /exit sum == 5 // done
            && '"' != '/' ? 3 : 4; // really
        not Java
        """;

    assertThat(run(script).expect(3)).isEqualTo("4\n\"large // $1\"\n/exit 8 // kept\n");
  }

  @Test
  void eachLineSeesTheDeclarationsThatCameBeforeIt() throws IOException {
    Launch launch =
        run(
            """
            int f() { return 1; }
            int a = f(), b = a + 1;
            b
            int f() { return 5; }
            var b = "again " + f();
            b
            record Point(int x) {}
            Point.class
            int early() { return late(); }
            early()
            int late() { return 0; }
            """);

    assertThat(launch.expect(2)).isEqualTo("2\n\"again 5\"\nclass Point\n");
    assertThat(launch.err())
        .contains("s.jsh:10: this uses a name that the script declares only later");
  }

  @ParameterizedTest
  @CsvSource({"/exit 0 // done,0", "/exit // 1,0", "/exit 256,2"})
  void exitGivesAStatusThatTheSystemCanHold(String script, int status) throws IOException {
    assertThat(run(script).expect(status)).isEmpty();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          int x = 1; int y = x\\n  + nothing;  | s.jsh:4: cannot find symbol
          void f() { nothing(); }              | s.jsh:3: f uses method nothing(), which the script
          /exit "one"                          | s.jsh:3: incompatible types
          /open other.jsh                      | s.jsh:3: of JShell's commands, a script can use /exit alone
          if (true) {                          | s.jsh:3: the script ends in the middle
          """)
  void nothingRunsUnlessAllCompiles(String end, String message) throws IOException {
    Launch launch = run("System.out.println(\"slow work\");\n\n" + end.translateEscapes());

    assertThat(launch.expect(2)).isEmpty();
    assertThat(launch.err()).contains(message);
  }
}
