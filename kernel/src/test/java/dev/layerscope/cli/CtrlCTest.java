package dev.layerscope.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("slow")
@Timeout(600)
class CtrlCTest {
  /** Runs a command, and sends SIGINT to its whole group, as a terminal does. */
  private static final String TERMINAL =
      """
      import os, signal, subprocess, sys, time
      signal.signal(signal.SIGINT, signal.default_int_handler)
      command = subprocess.Popen(sys.argv[1:], start_new_session=True)
      while not os.path.exists("started") and command.poll() is None:
          time.sleep(0.05)
      os.killpg(command.pid, signal.SIGINT)
      sys.exit(command.wait())
      """;

  @TempDir Path folder;

  @ParameterizedTest
  @ValueSource(strings = {"run slow.jsh", "compare slow.py:build"})
  void ctrlCIsAnInterruptAndNoCrash(String command) throws Exception {
    Files.writeString(
        folder.resolve("slow.py"),
        "import time\ndef build(): open('started', 'w').close(); time.sleep(600)\n");
    Files.writeString(
        folder.resolve("slow.jsh"),
        "model(\"slow.py:build\").export().quantize(A8W8).compare(htp(SM8850))\n");
    String python = System.getenv("LAYERSCOPE_ENV") + "/bin/python";
    String[] words = command.split(" ", 2);

    Launch launch =
        Launch.of(
            folder,
            Map.of(),
            "",
            List.of(python, "-c", TERMINAL, Launch.LAUNCHER.toString(), words[0], words[1]));

    launch.expect(130);
    assertThat(launch.err()).contains("Interrupted.").doesNotContain("signal", "memory");
  }
}
