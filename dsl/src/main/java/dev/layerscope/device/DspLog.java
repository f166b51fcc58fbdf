package dev.layerscope.device;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Ascii;
import java.io.IOException;
import java.util.List;
import java.util.regex.Pattern;

/**
 * What a DSP and FastRPC, which loads its libraries, said during a run. They write to Android's
 * log, and never to the runner's output.
 */
record DspLog(List<String> lines) {
  private static final Pattern OF_A_DSP = Pattern.compile("(?i)[ac]dsprpc|fastrpc|[ac]DSP:|QnnDsp");
  private static final Pattern ERROR = Pattern.compile("^[EF]/|(?i)error|fail|unable|invalid");
  private static final Pattern SIGNATURE = Pattern.compile("(?i)signature|testsig|not signed");
  // ExecuTorch's code on the DSP only logs these, and its runner may still exit with status 0.
  private static final Pattern LOAD_FAILED =
      Pattern.compile(
          "Failed to (parse model file|set (input|output) tensor)|Loading of method .* failed");
  private static final int QUOTED_LINES = 5;

  /** The shell that notes the device's time in a new {@code file}, as logcat takes it. */
  static String markingStart(String file) {
    return Shell.script("[ -e %1$s ] || date '+%%m-%%d %%H:%%M:%%S.000' > %1$s; ", file);
  }

  /** The lines since the time in {@code file}. A device without logcat gives none. */
  static DspLog since(Workspace workspace, String file) throws IOException {
    String script = "exec 2>/dev/null; start=$(cat %s) && logcat -d -v brief -t \"$start\"; true";
    return new DspLog(
        workspace.ask(Shell.script(script, file)).lines().filter(OF_A_DSP.asPredicate()).toList());
  }

  boolean saysLoadingFailed() {
    return lines.stream().anyMatch(LOAD_FAILED.asPredicate());
  }

  /** The first errors, since the later ones follow from them; or nothing if there are none. */
  String errors() {
    List<String> errors = lines.stream().filter(ERROR.asPredicate()).distinct().toList();
    if (errors.isEmpty()) {
      return "";
    }
    return errors.stream()
            .limit(QUOTED_LINES)
            .map(line -> "\n  " + Ascii.truncate(line, 300, "..."))
            .collect(joining("", "\nThe DSP says, in logcat:", ""))
        + (errors.stream().anyMatch(SIGNATURE.asPredicate())
            ? "\nThe DSP refuses a library's signature. LPAI takes a development device, `adb root`, and libraries that ./layerscope device-setup --lpai has signed."
            : "");
  }
}
