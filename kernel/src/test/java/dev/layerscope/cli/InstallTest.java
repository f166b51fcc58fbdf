package dev.layerscope.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.layerscope.io.Io;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The ways in which people get Layerscope: the archive, a clone, and the library from Maven. */
@Tag("slow")
@Tag("large")
class InstallTest {
  private static final Path CHECKOUT = Launch.LAUNCHER.getParent();
  private static final String ENV = System.getenv("LAYERSCOPE_ENV");
  private static final String BUNDLE =
      CHECKOUT.resolve("dsl/src/test/saved/bundle-1.scope").toString();

  @TempDir static Path folder;
  private static Path unpacked;

  private static Launch run(Map<String, String> variables, String... command) {
    return Launch.of(folder, variables, "", List.of(command));
  }

  @BeforeAll
  static void unpack() throws IOException {
    String archive = Launch.of(folder, "package", "out").expect(0).strip();
    Path elsewhere = Files.createDirectory(folder.resolve("un dossier à part"));
    run(Map.of(), "tar", "-C", elsewhere.toString(), "-xf", archive).expect(0);
    unpacked = Io.list(elsewhere).getFirst();
  }

  @Test
  void theArchiveRunsTheDemo() {
    assertThat(run(Map.of(), unpacked.resolve("layerscope").toString(), "demo").expect(0))
        .contains("1. mask-constant", "Repaired: ");
    assertThat(unpacked.resolve("notebooks/results")).doesNotExist();
  }

  @Test
  void aCloneRunsTheDemo() {
    run(Map.of(), "git", "clone", "--quiet", CHECKOUT.toUri().toString(), "clone").expect(0);

    assertThat(run(Map.of(), folder.resolve("clone/layerscope").toString(), "demo").expect(0))
        .contains("1. mask-constant", "Repaired: ");
  }

  @Test
  void aBundleOpensWithJavaAlone() {
    Launch launch =
        run(
            Map.of(),
            "env",
            "-i",
            "PATH=/usr/bin:/bin",
            "HOME=" + folder.resolve("nobody"),
            "LC_ALL=C.UTF-8",
            "JAVA_HOME=" + ENV + "/lib/jvm",
            unpacked.resolve("layerscope").toString(),
            "open",
            BUNDLE,
            "--html",
            "page.html");

    assertThat(launch.expect(1)).contains("1. mask-constant", "Repaired: ");
    assertThat(launch.err()).isEmpty();
    assertThat(folder.resolve("page.html")).content().contains("mask-constant");
    assertThat(folder.resolve("nobody")).doesNotExist();
  }

  @Test
  void theLibraryIsAPlainMavenDependency() throws IOException {
    String version = unpacked.getFileName().toString().replace("layerscope-", "");
    Path artifacts = unpacked.resolve("maven/dev/layerscope/layerscope-dsl/" + version);
    Map.of("sources", "dev/layerscope/Report.java", "javadoc", "dev/layerscope/Report.html")
        .forEach(
            (kind, entry) ->
                assertThat(
                        run(
                                Map.of(),
                                ENV + "/bin/jar",
                                "tf",
                                artifacts
                                    .resolve("layerscope-dsl-%s-%s.jar".formatted(version, kind))
                                    .toString())
                            .expect(0))
                    .contains(entry));
    Files.writeString(
        folder.resolve("pom.xml"),
        """
        <project>
          <modelVersion>4.0.0</modelVersion>
          <groupId>a</groupId><artifactId>user</artifactId><version>1</version>
          <repositories><repository><id>layerscope</id><url>%s</url></repository></repositories>
          <dependencies><dependency>
            <groupId>dev.layerscope</groupId><artifactId>layerscope-dsl</artifactId><version>%s</version>
          </dependency></dependencies>
        </project>
        """
            .formatted("file://" + unpacked.resolve("maven"), version));
    Files.writeString(
        folder.resolve("User.java"),
        """
        import static dev.layerscope.Layerscope.*;
        import dev.layerscope.api.*;
        void main() {
          IO.println(example("topk").export().quantize(Recipe.A8W8).lower(htp(Soc.SM8850)).run(emulator()).compare());
        }
        """);
    // A repository of its own, so that no earlier copy of the library is found.
    run(
            Map.of("ROOT", CHECKOUT.toString()),
            "bash",
            "-c",
            """
        root=$ROOT env=$LAYERSCOPE_ENV; source "$root/scripts/setup.sh"
        maven -Dmaven.repo.local.tail="$LAYERSCOPE_HOME/maven" -Dmaven.repo.local=own -Dmdep.outputFile=path.txt \
          org.apache.maven.plugins:maven-dependency-plugin:3.11.0:build-classpath
        """)
        .expect(0);

    assertThat(
            run(
                    Map.of(),
                    "env",
                    "-u",
                    "LAYERSCOPE_ENV",
                    "-u",
                    "LAYERSCOPE_BRIDGE",
                    ENV + "/bin/java",
                    "-cp",
                    Files.readString(folder.resolve("path.txt")),
                    "User.java")
                .expect(0))
        .contains("topk, A8W8", "Nothing wrong");
  }
}
