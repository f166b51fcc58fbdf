package dev.layerscope.cli;

import dev.layerscope.bench.FaultsCommand;
import picocli.CommandLine.Command;

/** {@code layerscope bench}. */
@Command(name = "bench", description = "Runs a benchmark.", subcommands = FaultsCommand.class)
final class BenchCommand {}
