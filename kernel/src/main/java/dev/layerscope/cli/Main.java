package dev.layerscope.cli;

import dev.layerscope.io.OwnCode;
import picocli.CommandLine;
import tech.tablesaw.api.Table;

/** The command line. The launcher has set everything up by the time this runs. */
@CommandLine.Command(
    name = "layerscope",
    versionProvider = Main.Release.class,
    subcommands = {
      CompareCommand.class,
      SweepCommand.class,
      OpenCommand.class,
      DevicesCommand.class,
      DeviceSetupCommand.class,
      DoctorCommand.class,
      RunCommand.class,
      ShellCommand.class,
      InstallKernelCommand.class
    })
public final class Main extends TopCommand {
  static final int NOTHING_WRONG = 0;
  static final int FINDINGS = 1;
  static final int FAILED = 2;

  @CommandLine.Option(
      names = {"-V", "--version"},
      versionHelp = true,
      description = "Show the version.")
  boolean version;

  /** The launcher prints the same line, without Java. */
  static final class Release implements CommandLine.IVersionProvider {
    @Override
    public String[] getVersion() {
      return new String[] {"Layerscope " + OwnCode.release()};
    }
  }

  public static void main(String[] arguments) {
    // Tablesaw looks through the class path when it is first used, which a report would wait for.
    Thread.ofPlatform().daemon().start(Table::create);
    new Main().runAndExit(arguments);
  }
}
