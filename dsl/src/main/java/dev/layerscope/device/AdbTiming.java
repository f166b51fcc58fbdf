package dev.layerscope.device;

import com.google.common.primitives.Doubles;
import dev.layerscope.executorch.ProfileEvent;
import dev.layerscope.text.Numbers;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;

/** The runner's flags for timing and profiling, and the files that it then leaves. */
record AdbTiming(RunnerCommand plain, Timed.Rounds rounds) {
  private static final String HEAP = "heap.txt";
  private static final Pattern HEAP_LINE = Pattern.compile("(?m)^DSP:.*,\\s*(\\d{1,18})\\s*$");

  RunnerCommand timing() {
    String warmUp = Integer.toString(rounds.warmUp());
    String iterations = Integer.toString(rounds.iterations());
    return plain.with("--warm_up", warmUp, "--iteration", iterations);
  }

  RunnerCommand profiling() {
    return timing().with("--profile_level", "2", "--heap_profiling_path", plain.path(HEAP));
  }

  /** The mean time, once {@link #timing} has run. The runner writes the sum over the iterations. */
  double milliseconds() throws IOException {
    String text = read("inference_speed.txt").strip();
    Double sum = Doubles.tryParse(text);
    if (sum == null) {
      throw new IOException(
          "the runner left '%s' for its time. Build it at the pinned version".formatted(text));
    }
    return sum / rounds.iterations();
  }

  /** The mean of each event, once {@link #profiling} has run. */
  List<ProfileEvent> events(Path folder) throws IOException {
    Path file = folder.resolve("etdump.etdp");
    plain.workspace().pull(Shell.script("cat %s", plain.file("etdump.etdp")), file, 0);
    List<List<ProfileEvent>> executions = ProfileEvent.read(file);
    if (executions.size() < rounds.iterations()) {
      throw new IOException(
          "the ETDump has the profile of %s. Build the runner with EXECUTORCH_ENABLE_EVENT_TRACER, as ExecuTorch's build.sh does"
              .formatted(Numbers.count(executions.size(), "execution")));
    }
    return ProfileEvent.mean(
        executions.subList(executions.size() - rounds.iterations(), executions.size()));
  }

  /** The heap's two sizes, once {@link #profiling} has run. Only HTP writes them. */
  List<Long> heap() throws IOException {
    List<Long> bytes =
        HEAP_LINE.matcher(read(HEAP)).results().map(line -> Long.valueOf(line.group(1))).toList();
    return bytes.size() == 2 ? bytes : List.of();
  }

  private String read(String name) throws IOException {
    return plain.workspace().ask(Shell.script("cat %s 2>/dev/null; true", plain.file(name)));
  }
}
