package dev.layerscope.device;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.executorch.Dump;
import dev.layerscope.executorch.EtDump;
import dev.layerscope.executorch.Pte;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.io.Cancellation;
import dev.layerscope.text.Numbers;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Pulls a batch's results from the device, with only the used part of the debug buffer. */
record Retrieval(RunnerCommand command, Pte program, Path folder) {
  /** A dump for each of the first samples. Their tensors are in {@link #folder}. */
  List<Dump> pull(int count) throws IOException {
    List<List<Dump.Entry>> outputs = outputs(count);
    List<Dump> logged =
        command.bufferBytes() == 0
            ? Collections.nCopies(count, new Dump(List.of()))
            : logged(count);
    // An ETDump leaves out fp16 outputs, so all of them come from the runner's files.
    var dumps = new ArrayList<Dump>();
    for (int sample = 0; sample < count; sample++) {
      Stream<Dump.Entry> inner =
          logged.get(sample).entries().stream().filter(entry -> entry.kind() != Dump.Kind.OUTPUT);
      dumps.add(new Dump(Stream.concat(inner, outputs.get(sample).stream()).toList()));
    }
    return dumps;
  }

  private List<List<Dump.Entry>> outputs(int count) throws IOException {
    var all = new ArrayList<List<Dump.Entry>>();
    for (int sample = 0; sample < count; sample++) {
      var entries = new ArrayList<Dump.Entry>();
      for (Pte.Argument output : program.outputs()) {
        String name = "output_" + sample + "_" + entries.size() + ".raw";
        Path file = pull("cat %s", command.file("outputs/" + name), output.type().bytes());
        var tensor = new StoredTensor(file, 0, output.type().inOrder(output.axes()));
        entries.add(new Dump.Entry(Dump.Kind.OUTPUT, 0, "", tensor, output.axes()));
      }
      all.add(entries);
    }
    return all;
  }

  private List<Dump> logged(int count) throws IOException {
    String name = command.file("etdump.etdp");
    Path file = folder.resolve(name);
    command.workspace().pull(Shell.script("cat %s", name), file, 0);
    EtDump dump;
    try {
      dump = EtDump.read(file);
    } catch (LayerscopeException e) {
      Cancellation.rethrow(e);
      throw new IOException(
          "the ETDump arrived short or damaged, with %s bytes. Check the device's cable and its storage"
              .formatted(Files.size(file)),
          e);
    }
    long each = RunnerCommand.executions(command.device().options().flags());
    if (dump.executions().size() != count * each) {
      throw new IOException(
          "the ETDump has the tensors of %s, and not of %s. Build the runner with EXECUTORCH_ENABLE_EVENT_TRACER, as ExecuTorch's build.sh does"
              .formatted(Numbers.count(dump.executions().size(), "execution"), count * each));
    }
    // BusyBox may be built without head's -c.
    String reader =
        "head -c N %1$s 2>/dev/null || dd if=%1$s bs=N count=1"
            .replace("N", Long.toString(dump.usedBytes()));
    List<Dump> executions =
        dump.in(pull(reader, command.file("debug_output.bin"), dump.usedBytes()));
    return IntStream.rangeClosed(1, count)
        .mapToObj(sample -> executions.get((int) (sample * each - 1)))
        .toList();
  }

  private Path pull(String reader, String name, long bytes) throws IOException {
    Path file = folder.resolve(Path.of(name).getFileName());
    command.workspace().pull(Shell.script(reader, name), file, bytes);
    long size = Files.size(file);
    if (size != bytes) {
      throw new IOException(
          "%s arrived %s, with %s of %s bytes. Check the device's cable and its storage"
              .formatted(file.getFileName(), size < bytes ? "short" : "too long", size, bytes));
    }
    return file;
  }
}
