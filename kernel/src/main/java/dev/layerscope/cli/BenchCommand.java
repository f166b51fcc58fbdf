package dev.layerscope.cli;

import dev.layerscope.bench.FaultsCommand;
import dev.layerscope.bench.ModelsCommand;
import dev.layerscope.bench.OperatorsCommand;
import dev.layerscope.bench.ScaleCommand;
import dev.layerscope.bench.SpeedCommand;
import picocli.CommandLine.Command;

/** {@code layerscope bench}. */
@Command(
    name = "bench",
    description = "Runs a benchmark.",
    subcommands = {
      ModelsCommand.class,
      FaultsCommand.class,
      OperatorsCommand.class,
      SpeedCommand.class,
      ScaleCommand.class
    })
final class BenchCommand {}
