package dev.layerscope.cli;

import com.google.common.base.Throwables;
import dev.layerscope.api.LayerscopeException;
import picocli.CommandLine;

/** The command line. The launcher has set everything up by the time this runs. */
@CommandLine.Command(
    name = "layerscope",
    mixinStandardHelpOptions = false,
    subcommands = {
      CompareCommand.class,
      OpenCommand.class,
      DevicesCommand.class,
      DoctorCommand.class,
      BenchCommand.class,
      RunCommand.class,
      ShellCommand.class,
      InstallKernelCommand.class
    })
public final class Main {
  static final int NOTHING_WRONG = 0;
  static final int FINDINGS = 1;
  static final int FAILED = 2;

  @CommandLine.Option(
      names = {"-h", "--help"},
      usageHelp = true,
      scope = CommandLine.ScopeType.INHERIT,
      description = "Show this help.")
  boolean help;

  private Main() {}

  public static void main(String[] arguments) {
    int status = FAILED;
    try {
      status =
          new CommandLine(new Main())
              .setExpandAtFiles(false)
              .setCaseInsensitiveEnumValuesAllowed(true)
              .setUsageHelpWidth(100)
              .setParameterExceptionHandler(
                  (failure, _) -> fail(failure.getMessage() + "\nAdd --help for the options."))
              .setExecutionExceptionHandler((failure, _, _) -> fail(failure))
              .execute(arguments);
    } catch (Error failure) {
      status = fail(failure); // Java's own status for a crash is 1, which here means findings.
    } finally {
      System.exit(status);
    }
  }

  private static int fail(Throwable failure) {
    return fail(
        failure instanceof LayerscopeException
            ? String.valueOf(failure.getMessage())
            : Throwables.getStackTraceAsString(failure));
  }

  private static int fail(String message) {
    System.err.println("layerscope: " + message);
    return FAILED;
  }
}
