package dev.layerscope.program;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Lists;
import dev.layerscope.align.NetworkReader;
import dev.layerscope.align.OperatorAllowlist;
import dev.layerscope.analysis.ProgramRun;
import dev.layerscope.analysis.ResolvedProgram;
import dev.layerscope.analysis.ShippedProgram;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Place;
import dev.layerscope.compare.SelfCheck;
import dev.layerscope.executorch.Binary;
import dev.layerscope.executorch.Environment;
import dev.layerscope.executorch.InputList;
import dev.layerscope.executorch.Pte;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.importer.FolderInputs;
import dev.layerscope.io.Digest;
import dev.layerscope.io.Io;
import dev.layerscope.io.Json;
import dev.layerscope.io.progress.Job;
import dev.layerscope.options.Precision;
import dev.layerscope.pipeline.BuildSpec;
import dev.layerscope.pipeline.Lowered;
import dev.layerscope.run.CheckedPlace;
import dev.layerscope.run.Executable;
import dev.layerscope.run.PlainRun;
import dev.layerscope.samples.Input;
import dev.layerscope.samples.InputListReader;
import dev.layerscope.samples.SampleSource;
import dev.layerscope.session.Session;
import dev.layerscope.worker.Torch;
import dev.layerscope.worker.Worker;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/** A folder that {@code Program.save} wrote. It needs no model, and no code of the user's. */
public record SavedProgram(Session session, Path folder, Manifest manifest)
    implements ProgramSource {
  /** The folder, if a path is one of a saved program or is the .pte in one. */
  public static Optional<Path> folderOf(Path path) {
    boolean inside =
        path.endsWith(Lowered.PROGRAM) && Files.exists(path.resolveSibling(Manifest.FILE));
    return Optional.ofNullable(inside ? path.getParent() : Files.isDirectory(path) ? path : null);
  }

  public static SavedProgram read(Session session, Path folder) {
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
          FolderInputs.protectSaved(file, manifest.files().keySet(), Manifest.CALIBRATION);
          return new SavedProgram(session, folder, manifest);
        },
        failure -> damaged(folder, Manifest.FILE + " makes no sense (" + failure + ")"));
  }

  @Override
  public ProgramSource uncached() {
    return new SavedProgram(session.uncached(), folder, manifest);
  }

  @Override
  public SampleSource samples() {
    return SampleSource.ofRawFor("the saved program", inputs -> listed(InputList.FILE, inputs));
  }

  @Override
  public ProgramRun resolve(Place place, SampleSource samples, Job job) {
    Network network = network();
    if (CheckedPlace.environment(place) == Environment.ADSP && network.layout().taps().isEmpty()) {
      throw ProgramSource.noDumpInDirectMode();
    }
    Portability portable = portability(place);
    CheckedPlace checked = CheckedPlace.of(session, place, manifest.target(), job);
    List<Input> inputs = Input.of(network.graph());
    List<List<StoredTensor>> listed = listed(Manifest.CALIBRATION, inputs);
    List<Sample> calibration =
        listed.isEmpty()
            ? List.of()
            : SampleSource.ofRaw("calibration", () -> listed).resolve(session.cache(), inputs, job);
    var program =
        new Loaded(
            this,
            new Lowered(network, binary(Lowered.PROGRAM)),
            new BuildSpec(manifest.recipe(), manifest.target(), calibration),
            portable.notes(session));
    return new ProgramRun(program, checked, samples.resolve(session.cache(), inputs, job));
  }

  @Override
  public PlainRun plain(Place place, SampleSource samples, Job job) {
    Network network = network();
    Portability portable = portability(place);
    CheckedPlace checked = CheckedPlace.of(session, place, manifest.target(), job);
    var _ = portable.notes(session);
    return new PlainRun(
        checked,
        Executable.plain(binary(Manifest.PLAIN), network),
        samples.resolve(session.cache(), Input.of(network.graph()), job));
  }

  @Override
  public ShippedProgram shipped(Place place, Job job) {
    var lowered = new Lowered(network(), binary(Manifest.PLAIN));
    var spec = new BuildSpec(manifest.recipe(), manifest.target(), List.of());
    return new ShippedProgram(
        new Loaded(this, lowered, spec, portability(place).notes(session)),
        lowered,
        CheckedPlace.of(session, place, manifest.target(), job),
        Input.of(lowered.network().graph()));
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
    List<String> required =
        List.of(Lowered.PROGRAM, Manifest.PLAIN, NetworkReader.GRAPH, NetworkReader.CONSTANTS);
    if (!manifest.files().keySet().containsAll(required)) {
      throw damaged(folder, Manifest.FILE + " does not list all of its files");
    }
    for (Map.Entry<String, String> checksum : manifest.files().entrySet()) {
      String name = checksum.getKey();
      if (!name.matches("[\\w.]+") || !Files.isRegularFile(folder.resolve(name))) {
        throw damaged(folder, "it has no " + name);
      }
      if (!Binary.of(folder.resolve(name)).sha256().equals(checksum.getValue())) {
        throw damaged(folder, name + " has changed since it was saved");
      }
    }
  }

  @Override
  public Partitioned partitioned(Job job) {
    return new Partitioned(network(), manifest.recipe(), manifest.target());
  }

  private Network network() {
    verify();
    Network network =
        Io.interpreting(
            () -> NetworkReader.read(folder, Precision.of(manifest.recipe().precision()).isHalf()),
            failure -> damaged(folder, NetworkReader.GRAPH + " makes no sense (" + failure + ")"));
    OperatorAllowlist.require(network, folder);
    return network;
  }

  private List<List<StoredTensor>> listed(String list, List<Input> inputs) {
    return InputListReader.read(folder.resolve(list), inputs);
  }

  private Binary binary(String name) {
    return new Binary(folder.resolve(name), requireNonNull(manifest.files().get(name)));
  }

  private static LayerscopeException damaged(Path folder, String problem) {
    return new LayerscopeException(
        "Cannot read the saved program %s: %s. Copy the whole folder again, or save it again."
            .formatted(folder, problem));
  }

  private record Loaded(SavedProgram saved, Lowered lowered, BuildSpec spec, List<String> warnings)
      implements ResolvedProgram {
    @Override
    public Session session() {
      return saved.session();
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
      List<String> samples = Lists.transform(spec.calibration(), Sample::digest);
      return Optional.of(
          Digest.of(
              saved.manifest(), samples, session().toolchain().versions(), Worker.codeDigest()));
    }

    @Override
    public void requirePortable() {}

    @Override
    public SelfCheck check(Torch torch, Lowered unused, Job job) {
      Manifest manifest = saved.manifest();
      return new SelfCheck(
          manifest.floatSqnr(), manifest.quantizedSqnr(), OptionalDouble.empty(), Map.of());
    }

    @Override
    public List<String> notes() {
      return Stream.concat(saved.manifest().notes().stream(), warnings.stream()).toList();
    }
  }
}
