package dev.layerscope.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Splitter;
import dev.layerscope.worker.Installation;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The launcher's guarantees, with small builds in place of the real ones. */
class SetUpTest {
  @TempDir Path folder;

  private Launch bash(String script) {
    String prelude = "set -euo pipefail; root=$PWD; LAYERSCOPE_HOME=$PWD/home; source \"$1\"\n";
    String setup = Launch.LAUNCHER.resolveSibling("scripts/setup.sh").toString();
    return Launch.of(folder, Map.of(), "", List.of("bash", "-c", prelude + script, "bash", setup));
  }

  @Test
  void withoutCondaItSaysSo() throws IOException {
    Path tools = Files.createDirectory(folder.resolve("bin"));
    for (String tool :
        Splitter.on(' ')
            .split(
                "bash uname dirname readlink realpath locale find sort xargs sha256sum cut getconf")) {
      Path real =
          Stream.of("/usr/bin", "/bin")
              .map(bin -> Path.of(bin, tool))
              .filter(Files::exists)
              .findFirst()
              .orElseThrow();
      Files.createSymbolicLink(tools.resolve(tool), real);
    }
    var variables =
        Map.of(
            "PATH", tools.toString(), "LAYERSCOPE_HOME", "home", "MAMBA_EXE", "", "CONDA_EXE", "");

    Launch launch = Launch.of(folder, variables, "", List.of(Launch.LAUNCHER.toString(), "demo"));

    launch.expect(2);
    assertThat(launch.err()).startsWith("layerscope: set-up needs micromamba, mamba or conda");
    assertThat(folder.resolve("home")).doesNotExist();
  }

  @Test
  void concurrentSetUpsBuildOnce() {
    assertThat(
            bash("""
        build() { echo built >>count; sleep 0.5; mkdir "$1"; echo whole >"$1/part"; }
        for _ in 1 2 3; do (provide "$LAYERSCOPE_HOME/x" x build; echo "$(<home/x/part)") & done
        wait
        cat count
        """)
                .expect(0))
        .isEqualTo("whole\nwhole\nwhole\nbuilt\n");
  }

  @Test
  void aKilledSetUpStartsAfresh() {
    assertThat(
            bash("""
        dies() { mkdir "$1"; touch "$1/half"; kill -9 "$victim"; }
        works() { mkdir "$1"; touch "$1/whole"; }
        (victim=$BASHPID; provide "$LAYERSCOPE_HOME/x" x dies) || ls home/x
        provide "$LAYERSCOPE_HOME/x" x works
        ls home/x
        """)
                .expect(0))
        .isEqualTo("half\nready\nwhole\n");
  }

  @Test
  void aFailedStepStopsTheBuildAndShowsItsLog() {
    Launch launch =
        bash(
            """
        fails() { mkdir "$1"; echo 'no network'; false; echo 'went on'; }
        provide "$LAYERSCOPE_HOME/x" 'the part' fails
        """);

    launch.expect(2);
    assertThat(launch.err())
        .contains("no network", "could not build the part")
        .doesNotContain("went on");
    assertThat(folder.resolve("home/x/ready")).doesNotExist();
  }

  @Test
  void sourcesAreKnownByContentNotByTime() {
    List<String> prints =
        bash("""
        mkdir src; echo a >src/one; fingerprint src
        touch -d yesterday src/one; fingerprint src
        echo b >src/one; fingerprint src
        mv src/one src/two; fingerprint src
        """)
            .expect(0)
            .lines()
            .toList();

    assertThat(prints.get(1)).isEqualTo(prints.get(0));
    assertThat(prints.subList(1, 4)).doesNotHaveDuplicates();
  }

  /**
   * The launcher needs the folder before there is any Java, and the library also runs without the
   * launcher.
   */
  @ParameterizedTest
  @ValueSource(strings = {"HOME", "XDG_CACHE_HOME", "LAYERSCOPE_HOME"})
  void theLibraryAndTheLauncherAgreeOnTheHomeFolder(String variable) throws IOException {
    Map<String, String> variables = Map.of(variable, folder.toRealPath().toString());
    String script =
        """
        unset XDG_CACHE_HOME LAYERSCOPE_HOME
        %s=$PWD root=$(dirname "$1")/..
        locate
        mkdir -p "$LAYERSCOPE_HOME"/current-{env,bridge} && echo "$LAYERSCOPE_HOME"
        """
            .formatted(variable);

    assertThat(bash(script).expect(0).strip())
        .isEqualTo(Installation.from(variables).home().toString());
  }
}
