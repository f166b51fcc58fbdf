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
import dev.layerscope.samples.Input;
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
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Finds the inputs of each execution in a recording: in the dump itself, or else in the files
 * beside it.
 */
final class InputSearch {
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
          return new DumpImporter.Found(
              List.of(),
              List.of(
                  "The inputs of execution %s are not in the dump, and no file has inputs that lead to it. Add the runner's %s with its files, or an .npz; the program takes %s."
                      .formatted(samples.size(), InputList.FILE, Input.describe(inputs))));
        }
        samples.add(sample);
      }
      return new DumpImporter.Found(
          SampleStore.store(session.cache(), inputs, samples, "Sample"),
          recovered
              ? List.of(
                  "No file has the inputs of this run, so the reference starts from the dump's first copies of them, without the loss of making those.")
              : List.of());
    }
  }

  /** As many of an execution's inputs as can be found. */
  private List<Tensor> of(Dump dump, Torch torch, Arena arena) {
    Map<Integer, StoredTensor> logged = run.program().orElseThrow().loggedInputs(dump);
    var traces = new InputTraces(torch, network, dump);
    for (int tried = 0; logged.size() < inputs.size() && tried < candidates.get().size(); tried++) {
      int index = (next + tried) % candidates.get().size();
      List<StoredTensor> candidate = candidates.get().get(index).inputs();
      if (logged.entrySet().stream()
              .allMatch(
                  input ->
                      input
                              .getValue()
                              .map(arena)
                              .bytes()
                              .mismatch(candidate.get(input.getKey()).map(arena).bytes())
                          < 0)
          && traces.follow(candidate)) {
        next = index + 1;
        return candidate.stream().map(tensor -> tensor.map(arena)).toList();
      }
    }
    recovered |= logged.size() < inputs.size();
    return IntStream.range(0, inputs.size())
        .boxed()
        .flatMap(
            index ->
                Optional.ofNullable(logged.get(index))
                    .map(tensor -> tensor.map(arena))
                    .or(() -> traces.recover(inputs.get(index).name()))
                    .stream())
        .toList();
  }

  private Stream<Sample> inFiles(Path folder) {
    List<Path> files = Io.get("list " + folder, () -> Io.list(folder));
    Function<String, List<Path>> ending =
        end ->
            files.stream()
                .filter(file -> file.toString().toLowerCase(Locale.ROOT).endsWith(end))
                .sorted(Comparator.comparingInt(file -> file.toString().length()))
                .toList();
    var sources = new ArrayList<Supplier<List<List<Tensor>>>>();
    for (Path list : ending.apply(".txt")) {
      sources.add(
          () ->
              Lists.transform(
                  InputList.read(list, Lists.transform(inputs, Input::type)),
                  sample -> Lists.transform(sample, StoredTensor::read)));
    }
    ending
        .apply(".npz")
        .forEach(archive -> sources.add(() -> SampleFiles.read(inputs, List.of(archive))));
    Lists.partition(ending.apply(".npy"), Math.max(1, inputs.size()))
        .forEach(arrays -> sources.add(() -> SampleFiles.read(inputs, arrays)));
    sources.add(
        () ->
            run.graph().orElseThrow().inputs().stream()
                .filter(sample -> sample.size() == inputs.size())
                .map(
                    sample ->
                        Lists.transform(
                            sample,
                            tensor ->
                                tensor.stored(() -> session.cache().newFolder().path()).read()))
                .toList());
    return sources.stream().flatMap(this::fitting);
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
