package dev.layerscope.cli;

import picocli.CommandLine;

/** The command line. The launcher has set everything up by the time this runs. */
@CommandLine.Command(
    name = "layerscope",
    subcommands = {
      CompareCommand.class,
      OpenCommand.class,
      DevicesCommand.class,
      DoctorCommand.class,
      RunCommand.class,
      ShellCommand.class,
      InstallKernelCommand.class
    })
public final class Main extends TopCommand {
  static final int NOTHING_WRONG = 0;
  static final int FINDINGS = 1;
  static final int FAILED = 2;

  public static void main(String[] arguments) {
    new Main().runAndExit(arguments);
  }
}
