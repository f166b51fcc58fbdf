package dev.layerscope.importer;

import com.google.common.base.Suppliers;
import com.google.common.collect.Lists;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.executorch.Dump;
import dev.layerscope.executorch.InputList;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.io.Cancellation;
import dev.layerscope.io.Io;
import dev.layerscope.samples.GivenSample;
import dev.layerscope.samples.Input;
import dev.layerscope.samples.InputListReader;
import dev.layerscope.samples.SampleFiles;
import dev.layerscope.samples.SampleStore;
import dev.layerscope.session.Session;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.worker.Torch;
import java.lang.foreign.Arena;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Finds the inputs of each recorded execution: in the dump, or else in the files beside it. */
final class InputSearch {
  private static final String RECOVERED =
      "No file has the inputs of this run, so the reference starts from the dump's first copies of them, without the loss of making those.";

  private final Session session;
  private final RunFiles run;
  private final Network network;
  private final List<Input> inputs;
  private final Supplier<List<Sample>> candidates;
  private int next;
  private boolean recovered;

  InputSearch(
      Session session,
      RunFiles run,
      Network network,
      Path folder,
      Supplier<List<Sample>> modelsOwn) {
    this.session = session;
    this.run = run;
    this.network = network;
    inputs = Input.of(network.graph());
    candidates =
        Suppliers.memoize(() -> Stream.concat(inFiles(folder), modelsOwn.get().stream()).toList());
  }

  DumpImporter.Found find() {
    var samples = new ArrayList<List<Tensor>>();
    try (Torch torch = session.torch();
        Arena arena = Arena.ofConfined()) {
      for (Dump dump : run.dumps()) {
        List<Tensor> sample = of(dump, torch, arena);
        if (sample.size() < inputs.size()) {
          String note =
              "The inputs of execution %s are not in the dump, and no file has inputs that lead to it. Add the runner's %s with its files, or an .npz; the program takes %s."
                  .formatted(samples.size(), InputList.FILE, Input.describe(inputs));
          return new DumpImporter.Found(List.of(), List.of(note));
        }
        samples.add(sample);
      }
      List<Sample> stored = SampleStore.store(session.cache(), inputs, samples, "Sample");
      return new DumpImporter.Found(stored, recovered ? List.of(RECOVERED) : List.of());
    }
  }

  /** As many of an execution's inputs as can be found. */
  private List<Tensor> of(Dump dump, Torch torch, Arena arena) {
    Map<Integer, StoredTensor> logged = run.program().orElseThrow().loggedInputs(dump);
    var traces = new InputTraces(torch, network, dump);
    for (int tried = 0; logged.size() < inputs.size() && tried < candidates.get().size(); tried++) {
      int index = (next + tried) % candidates.get().size();
      List<StoredTensor> candidate = candidates.get().get(index).inputs();
      if (agrees(candidate, logged, arena) && traces.follow(candidate)) {
        next = index + 1;
        return candidate.stream().map(tensor -> tensor.map(arena)).toList();
      }
    }
    recovered |= logged.size() < inputs.size();
    var found = new ArrayList<Tensor>();
    for (int index = 0; index < inputs.size(); index++) {
      StoredTensor tensor = logged.get(index);
      if (tensor != null) {
        found.add(tensor.map(arena));
      } else {
        traces.recover(inputs.get(index).name()).ifPresent(found::add);
      }
    }
    return found;
  }

  /** Whether a candidate has the same bytes as each input that the dump logged. */
  private static boolean agrees(
      List<StoredTensor> candidate, Map<Integer, StoredTensor> logged, Arena arena) {
    for (var input : logged.entrySet()) {
      Tensor expected = input.getValue().map(arena);
      if (expected.bytes().mismatch(candidate.get(input.getKey()).map(arena).bytes()) >= 0) {
        return false;
      }
    }
    return true;
  }

  private Stream<Sample> inFiles(Path folder) {
    List<Path> files = Io.get("list " + folder, () -> Io.list(folder));
    var sources = new ArrayList<Supplier<List<List<Tensor>>>>();
    for (Path list : ending(files, ".txt")) {
      sources.add(() -> inList(list));
    }
    for (Path archive : ending(files, ".npz")) {
      sources.add(
          () -> Lists.transform(SampleFiles.read(inputs, List.of(archive)), GivenSample::inputs));
    }
    for (List<Path> arrays : Lists.partition(ending(files, ".npy"), Math.max(1, inputs.size()))) {
      sources.add(() -> Lists.transform(SampleFiles.read(inputs, arrays), GivenSample::inputs));
    }
    sources.add(this::inEtRecord);
    return sources.stream().flatMap(this::fitting);
  }

  private static List<Path> ending(List<Path> files, String end) {
    return files.stream()
        .filter(file -> file.toString().toLowerCase(Locale.ROOT).endsWith(end))
        .sorted(Comparator.comparingInt(file -> file.toString().length()))
        .toList();
  }

  private List<List<Tensor>> inList(Path list) {
    return Lists.transform(
        InputListReader.candidates(list, inputs),
        sample -> Lists.transform(sample, StoredTensor::read));
  }

  private List<List<Tensor>> inEtRecord() {
    Supplier<Path> folder = () -> session.cache().inHeldFolder(held -> held);
    return run.graph().orElseThrow().inputs().stream()
        .filter(sample -> sample.size() == inputs.size())
        .map(sample -> Lists.transform(sample, tensor -> tensor.stored(folder).read()))
        .toList();
  }

  /** The folder is the user's, and may hold arrays of any kind. */
  private Stream<Sample> fitting(Supplier<List<List<Tensor>>> source) {
    try {
      return SampleStore.store(session.cache(), inputs, source.get(), "Sample").stream();
    } catch (LayerscopeException e) {
      Cancellation.rethrow(e);
      return Stream.empty();
    }
  }
}
