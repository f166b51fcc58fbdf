package dev.layerscope;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Lists;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Place;
import dev.layerscope.compare.SelfCheck;
import dev.layerscope.diagnose.Case;
import dev.layerscope.executorch.Binary;
import dev.layerscope.executorch.Environment;
import dev.layerscope.executorch.InputList;
import dev.layerscope.executorch.Pte;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.io.Digest;
import dev.layerscope.io.Io;
import dev.layerscope.io.Job;
import dev.layerscope.io.Json;
import dev.layerscope.toolchain.Demands;
import dev.layerscope.toolchain.Harmless;
import dev.layerscope.toolchain.Input;
import dev.layerscope.toolchain.Lowered;
import dev.layerscope.toolchain.NetworkReader;
import dev.layerscope.toolchain.Torch;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/** A folder that {@link Program#save} wrote. It needs no model, and no code of the user's. */
record SavedProgram(Workbench workbench, Path folder, Manifest manifest) implements Blueprint {
  /** The folder, if a path is one of a saved program or is the .pte in one. */
  static Optional<Path> folderOf(Path path) {
    boolean inside =
        path.endsWith(Lowered.PROGRAM) && Files.exists(path.resolveSibling(Manifest.FILE));
    return Optional.ofNullable(inside ? path.getParent() : Files.isDirectory(path) ? path : null);
  }

  static SavedProgram read(Workbench workbench, Path folder) {
    Path file = folder.resolve(Manifest.FILE);
    if (!Files.isRegularFile(file)) {
      throw new LayerscopeException(
          "Cannot read %s as a saved program: it has no %s. Name a folder that program.save(...) wrote, or a .pte."
              .formatted(folder, Manifest.FILE));
    }
    return Io.interpreting(
        () -> {
          JsonNode json = Json.read(file);
          if (json.path("format").asInt(0) > Manifest.FORMAT) {
            throw new LayerscopeException(
                "Cannot read %s: it has the format %s, from a later Layerscope. Update this one."
                    .formatted(folder, json.get("format")));
          }
          Manifest manifest = Json.MAPPER.treeToValue(json, Manifest.class);
          var _ = manifest.target();
          return new SavedProgram(workbench, folder, manifest);
        },
        failure -> damaged(folder, Manifest.FILE + " makes no sense (" + failure + ")"));
  }

  @Override
  public Blueprint uncached() {
    return new SavedProgram(workbench.uncached(), folder, manifest);
  }

  @Override
  public Samples samples() {
    return Samples.ofRawFor("the saved program", inputs -> listed(InputList.FILE, inputs));
  }

  @Override
  public Trial resolve(Place place, Samples samples, Job job) {
    Network network = network(job);
    if (Venue.environment(place) == Environment.ADSP && network.layout().taps().isEmpty()) {
      throw Blueprint.noDumpInDirectMode();
    }
    Portability portable = portability(place);
    Venue venue = Venue.of(workbench, place, manifest.target(), job);
    List<Input> inputs = Input.of(network.graph());
    List<List<StoredTensor>> listed = listed(Manifest.CALIBRATION, inputs);
    List<Sample> calibration =
        listed.isEmpty()
            ? List.of()
            : Samples.ofRaw("calibration", () -> listed).resolve(workbench.cache(), inputs, job);
    var origin =
        new Loaded(
            this,
            new Lowered(network, binary(Lowered.PROGRAM)),
            new Case.Making(manifest.recipe(), manifest.target(), calibration),
            portable.notes(workbench));
    return new Trial(origin, venue, samples.resolve(workbench.cache(), inputs, job));
  }

  @Override
  public Plain plain(Place place, Samples samples, Job job) {
    Network network = network(job);
    Portability portable = portability(place);
    Venue venue = Venue.of(workbench, place, manifest.target(), job);
    var _ = portable.notes(workbench);
    return new Plain(
        venue,
        Executable.plain(binary(Manifest.PLAIN), network),
        samples.resolve(workbench.cache(), Input.of(network.graph()), job));
  }

  @Override
  public Binary binary(Place place, Job job) {
    verify();
    var _ = portability(place);
    return binary(Manifest.PLAIN);
  }

  @Override
  public String title() {
    return manifest.model() + ", " + manifest.recipe() + ", " + manifest.target();
  }

  private Portability portability(Place place) {
    return new Portability(
        Pte.read(folder.resolve(Lowered.PROGRAM)), Optional.of(manifest.environment()), place);
  }

  private void verify() {
    if (!manifest
        .files()
        .keySet()
        .containsAll(List.of(Lowered.PROGRAM, Manifest.PLAIN, Lowered.GRAPH, Lowered.CONSTANTS))) {
      throw damaged(folder, Manifest.FILE + " does not list all of its files");
    }
    manifest
        .files()
        .forEach(
            (name, checksum) -> {
              if (!name.matches("[\\w.]+") || !Files.isRegularFile(folder.resolve(name))) {
                throw damaged(folder, "it has no " + name);
              }
              if (!Binary.of(folder.resolve(name)).sha256().equals(checksum)) {
                throw damaged(folder, name + " has changed since it was saved");
              }
            });
  }

  @Override
  public Network network(Job job) {
    verify();
    Network network =
        Io.interpreting(
            () -> NetworkReader.read(folder, Demands.isHalf(manifest.recipe())),
            failure -> damaged(folder, Lowered.GRAPH + " makes no sense (" + failure + ")"));
    Harmless.require(network, folder);
    return network;
  }

  private List<List<StoredTensor>> listed(String list, List<Input> inputs) {
    return InputList.readAll(folder.resolve(list), Lists.transform(inputs, Input::type));
  }

  private Binary binary(String name) {
    return new Binary(folder.resolve(name), requireNonNull(manifest.files().get(name)));
  }

  private static LayerscopeException damaged(Path folder, String finding) {
    return new LayerscopeException(
        "Cannot read the saved program %s: %s. Copy the whole folder again, or save it again."
            .formatted(folder, finding));
  }

  private record Loaded(
      SavedProgram saved, Lowered lowered, Case.Making making, List<String> warnings)
      implements Origin {
    @Override
    public Workbench workbench() {
      return saved.workbench();
    }

    @Override
    public String model() {
      return saved.manifest().model();
    }

    @Override
    public Lowered lower(Job job) {
      return lowered;
    }

    @Override
    public Optional<Binary> plain(Job job) {
      return Optional.of(saved.binary(Manifest.PLAIN));
    }

    @Override
    public Optional<String> key() {
      return Optional.of(
          Digest.of(
              saved.manifest(),
              Lists.transform(making.calibration(), Sample::digest),
              workbench().toolchain().versions()));
    }

    @Override
    public SelfCheck check(Torch torch, Lowered unused) {
      return new SelfCheck(
          saved.manifest().floatSqnr(),
          saved.manifest().quantizedSqnr(),
          OptionalDouble.empty(),
          Map.of());
    }

    @Override
    public List<String> notes() {
      return Stream.concat(saved.manifest().notes().stream(), warnings.stream()).toList();
    }
  }
}
