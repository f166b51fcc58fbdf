package dev.layerscope.bench;

import dev.layerscope.cli.TopCommand;
import picocli.CommandLine.Command;

/** {@code layerscope bench}. */
@Command(
    name = "layerscope bench",
    description = "Runs a benchmark.",
    subcommands = {
      ModelsCommand.class,
      FaultsCommand.class,
      OperatorsCommand.class,
      AimetCommand.class,
      SpeedCommand.class,
      ScaleCommand.class
    })
public final class BenchCommand extends TopCommand {
  public static void main(String[] arguments) {
    new BenchCommand().runAndExit(arguments);
  }
}
