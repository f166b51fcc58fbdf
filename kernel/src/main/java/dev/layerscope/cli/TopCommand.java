package dev.layerscope.cli;

import com.google.common.base.Throwables;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.layerscope.api.LayerscopeException;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import picocli.CommandLine;

/** What the launcher's programs share: the help option, and how a failure is reported. */
public abstract class TopCommand {
  private static final Duration TIME_TO_REPORT = Duration.ofMillis(500);

  @CommandLine.Option(
      names = {"-h", "--help"},
      usageHelp = true,
      scope = CommandLine.ScopeType.INHERIT,
      description = "Show this help.")
  boolean help;

  protected final void runAndExit(String[] arguments) {
    var reported = new CountDownLatch(1);
    Runtime.getRuntime().addShutdownHook(new Thread(() -> awaitCancelledCall(reported)));
    int status = Main.FAILED;
    try {
      status = run(arguments);
    } finally {
      reported.countDown();
      System.exit(status);
    }
  }

  /** After Ctrl-C, gives the call that it has cancelled the time to say so. */
  private static void awaitCancelledCall(CountDownLatch reported) {
    var _ = Uninterruptibles.awaitUninterruptibly(reported, TIME_TO_REPORT);
  }

  /** Returns the exit status. */
  final int run(String... arguments) {
    try {
      return new CommandLine(this)
          .setExpandAtFiles(false)
          .setCaseInsensitiveEnumValuesAllowed(true)
          .setUsageHelpWidth(100)
          .setParameterExceptionHandler(
              (failure, _) -> fail(failure.getMessage() + "\nAdd --help for the options."))
          .setExecutionExceptionHandler((failure, _, _) -> fail(failure))
          .execute(arguments);
    } catch (Error failure) {
      return fail(failure); // Java's own status for a crash is 1, which here means findings.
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
    return Main.FAILED;
  }
}
