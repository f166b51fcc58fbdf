package dev.layerscope.device;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * One start of ExecuTorch's runner.
 *
 * @param program the program's name in the workspace
 * @param methodIndex which of its methods runs
 * @param run the prefix of the names of this run's files
 * @param bufferBytes the size of the debug buffer; 0 if the program does not dump
 * @param more further arguments that the program or the task needs
 */
record RunnerCommand(
    Deployment device,
    String program,
    int methodIndex,
    String run,
    long bufferBytes,
    List<String> more) {
  private static final Pattern NOT_IN_DIRECT_MODE =
      Pattern.compile(
          "--?(iteration|warm_up|log_level|profile_level|htp_performance_mode|lpai_\\w+|(input_shape|output_shape|performance_output|heap_profiling)_path)(=.*)?");

  /** Those of the user's flags that only the usual runner has, and not that of direct mode. */
  static List<String> unknownInDirectMode(List<String> flags) {
    return flags.stream().filter(NOT_IN_DIRECT_MODE.asMatchPredicate()).toList();
  }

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
    var words = new ArrayList<>(List.of("./" + runner(), "--model_path", program));
    words.addAll(List.of("--input_list_path", file("input_list.txt")));
    words.addAll(List.of("--output_folder_path", path("outputs")));
    words.addAll(List.of("--etdump_path", path("etdump.etdp")));
    words.addAll(List.of("--method_index", Integer.toString(methodIndex)));
    int domain = RunnerBuilds.domainOf(device.payload().engine());
    words.addAll(
        device.isDirect()
            ? List.of("--domain_id", Integer.toString(domain))
            : List.of("--performance_output_path", path("inference_speed.txt")));
    if (bufferBytes > 0) {
      words.add("--dump_intermediate_outputs");
      words.addAll(List.of("--debug_output_path", path("debug_output.bin")));
      words.addAll(List.of("--debug_buffer_size", Long.toString(bufferBytes)));
    }
    words.addAll(device.options().flags());
    words.addAll(more);
    return words;
  }

  RunnerCommand with(String... words) {
    List<String> all = Stream.concat(more.stream(), Stream.of(words)).toList();
    return new RunnerCommand(device, program, methodIndex, run, bufferBytes, all);
  }

  /** The whole command. The runner replaces the shell, so that its process ID is known. */
  String script() {
    String setUp =
        Shell.script(
            "rm -rf %1$s %2$s && mkdir %1$s && chmod +x %3$s && echo 0x0C > %4$s && echo $$ > %5$s && export LD_LIBRARY_PATH=. ADSP_LIBRARY_PATH=. && exec ",
            file("outputs"), file("etdump.etdp"), runner(), runner() + ".farf", file("pid"));
    return workspace().inside(DspLog.markingStart(file("start")) + setUp + Shell.words(words()));
  }

  /** What the DSP has logged since this batch's first {@link #script} began. */
  DspLog dspLog() throws IOException {
    return DspLog.since(workspace(), file("start"));
  }

  /** Ends this run's runner if it still runs, but no other process that has reused its ID. */
  String kill() {
    String script =
        "pid=$(cat %s) && grep -qF -e %s \"/proc/$pid/cmdline\" && kill -9 \"$pid\"; true";
    return workspace().inside(Shell.script(script, file("pid"), run));
  }

  Workspace workspace() {
    return device.workspace();
  }

  String file(String name) {
    return run + "-" + name;
  }

  String path(String name) {
    return workspace().path(file(name));
  }

  private String runner() {
    return String.valueOf(device.payload().runner().getFileName());
  }
}
