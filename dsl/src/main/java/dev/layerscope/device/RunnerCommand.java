package dev.layerscope.device;

import dev.layerscope.executorch.Engine;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * One start of ExecuTorch's runner.
 *
 * @param on the device
 * @param program the program's name in the workspace
 * @param methodIndex which of its methods runs
 * @param run how the names of this run's files start
 * @param bufferBytes the size of the debug buffer; 0 if the program does not dump
 * @param more the words that the program or the task adds
 */
record RunnerCommand(
    Deployment on,
    String program,
    int methodIndex,
    String run,
    long bufferBytes,
    List<String> more) {
  private static final int ADSP = 0;
  private static final int CDSP = 3;

  /** How often the user's flags have the runner execute each sample. */
  static long executions(List<String> flags) {
    return Math.max(1, number(flags, "iteration", 1) + number(flags, "warm_up", 0));
  }

  private static long number(List<String> flags, String name, long absent) {
    return Pattern.compile("(?:^| )--?" + name + "[= ](\\d{1,9})(?= |$)")
        .matcher(String.join(" ", flags))
        .results()
        .map(found -> Long.valueOf(found.group(1)))
        .reduce((_, later) -> later)
        .orElse(absent);
  }

  /**
   * The runner and its arguments. Inputs are named as in ExecuTorch's tests, which a DSP can open.
   */
  List<String> words() {
    var words =
        new ArrayList<>(
            List.of(
                "./" + runner(),
                "--model_path",
                program,
                "--input_list_path",
                file("input_list.txt"),
                "--output_folder_path",
                path("outputs"),
                "--etdump_path",
                path("etdump.etdp"),
                "--method_index",
                Integer.toString(methodIndex)));
    words.addAll(
        on.isDirect()
            ? List.of(
                "--domain_id", Integer.toString(on.payload().engine() == Engine.LPAI ? ADSP : CDSP))
            : List.of("--performance_output_path", path("inference_speed.txt")));
    if (bufferBytes > 0) {
      words.addAll(
          List.of(
              "--dump_intermediate_outputs",
              "--debug_output_path",
              path("debug_output.bin"),
              "--debug_buffer_size",
              Long.toString(bufferBytes)));
    }
    words.addAll(on.options().flags());
    words.addAll(more);
    return words;
  }

  RunnerCommand with(List<String> words) {
    return new RunnerCommand(
        on,
        program,
        methodIndex,
        run,
        bufferBytes,
        Stream.concat(more.stream(), words.stream()).toList());
  }

  /** The whole command. The runner takes the shell's place, so that its number is known. */
  String script() {
    return on.workspace()
        .inside(
            Shell.script(
                    "rm -rf %1$s %2$s && mkdir %1$s && chmod +x %3$s && echo 0x0C > %4$s && echo $$ > %5$s && export LD_LIBRARY_PATH=. ADSP_LIBRARY_PATH=. && exec ",
                    file("outputs"), file("etdump.etdp"), runner(), runner() + ".farf", file("pid"))
                + Shell.words(words()));
  }

  /** Ends this run's runner, if it still runs, and no other process that has its number by now. */
  String kill() {
    return on.workspace()
        .inside(
            Shell.script(
                "pid=$(cat %s) && grep -qF -e %s \"/proc/$pid/cmdline\" && kill -9 \"$pid\"; true",
                file("pid"), run));
  }

  String file(String name) {
    return run + "-" + name;
  }

  String path(String name) {
    return on.workspace().path(file(name));
  }

  private String runner() {
    return String.valueOf(on.payload().runner().getFileName());
  }
}
