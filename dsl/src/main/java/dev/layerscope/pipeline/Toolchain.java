package dev.layerscope.pipeline;

import com.google.common.collect.Lists;
import com.google.common.primitives.Doubles;
import com.google.common.util.concurrent.Striped;
import dev.layerscope.align.NetworkReader;
import dev.layerscope.api.DynamicAxis;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.cache.Cache;
import dev.layerscope.cache.Holds;
import dev.layerscope.cache.Scratch;
import dev.layerscope.executorch.Binary;
import dev.layerscope.executorch.CompiledEncoding;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.graph.TensorType;
import dev.layerscope.io.Cancellation;
import dev.layerscope.io.Digest;
import dev.layerscope.io.Io;
import dev.layerscope.io.Json;
import dev.layerscope.io.process.Child;
import dev.layerscope.io.progress.Job;
import dev.layerscope.options.Precision;
import dev.layerscope.samples.GivenLabel;
import dev.layerscope.samples.GivenSample;
import dev.layerscope.samples.Input;
import dev.layerscope.samples.SampleStore;
import dev.layerscope.samples.SampleStream;
import dev.layerscope.text.Numbers;
import dev.layerscope.worker.Sdk;
import dev.layerscope.worker.UsersCode;
import dev.layerscope.worker.Worker;
import java.lang.foreign.Arena;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.locks.Lock;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** ExecuTorch's export, quantization and lowering, each cached by the content of its inputs. */
public final class Toolchain {
  private static final String REPLY = "reply.json";
  private static final String OBSTACLE = "obstacle.json";
  private static final double COPIES_OF_WEIGHTS = 2.5;

  private static final Striped<Lock> QUANTIZING = Striped.lazyWeakLock(1 << 20);

  private final Worker worker;
  private final Sdk sdk;
  private final Cache cache;

  public Toolchain(Worker worker, Sdk sdk, Cache cache) {
    this.worker = worker;
    this.sdk = sdk;
    this.cache = cache;
  }

  /**
   * Always runs the model's code: nothing else tells what it imports, reads or downloads. The
   * result's content is then the key of all that follows. The code has a process of its own. What
   * it changes there reaches no later stage, unless {@link ExportedModel#code} says so.
   */
  public ExportedModel export(ModelSource source, List<DynamicAxis> dynamic) {
    return Holds.during(
        () -> {
          ExportedModel model = exportAndStore(source, dynamic);
          Holds.keepFor(model);
          return model;
        });
  }

  private ExportedModel exportAndStore(ModelSource source, List<DynamicAxis> dynamic) {
    JsonNode versions = worker.versions();
    try (Scratch.Folder draft = cache.newFolder();
        Scratch.Folder raw = cache.newFolder();
        Arena arena = Arena.ofConfined();
        Worker.Connection connection = worker.connectIsolated()) {
      String failure = "Cannot export " + source;
      ObjectNode arguments = source.toJson().set("dynamic", Json.tree(dynamic));
      arguments.put("folder", draft.path().toString());
      arguments.put("samples_file", raw.path().resolve("samples.bin").toString());
      JsonNode reply = connection.call(failure, "export", arguments);
      List<Input> inputs = inputs(reply);
      Function<String, SampleStream> given = set -> samples(reply, set, raw.path(), arena);
      List<Sample> calibration =
          SampleStore.store(cache, inputs, given.apply("calibration"), "Calibration sample");
      List<Sample> evaluation =
          reply.has("evaluation")
              ? SampleStore.store(cache, inputs, given.apply("evaluation"), "Evaluation sample")
              : List.of();
      List<String> changes = changesToTools(reply);
      Optional<UsersCode> code =
          changes.isEmpty()
              ? Optional.empty()
              : Optional.of(new UsersCode("run_factory", source.toJson()));
      String key =
          Digest.of(
              reply.path("hashes"),
              reply.path("tokenizer"),
              Io.get("read the outputs", () -> Digest.ofFile(draft.path().resolve("outputs.bin"))),
              calibration.getFirst().digest(),
              versions,
              Worker.codeDigest(),
              code.map(UsersCode::id));
      Optional<Cache.Entry> known = cache.find("export", key);
      if (known.isEmpty()) {
        connection.call(failure, "finish", Json.object());
      }
      code.ifPresent(connection::reuseFor);
      Path folder = known.orElseGet(() -> cache.publish("export", key, draft)).folder();
      return new ExportedModel(
          key,
          folder,
          inputs,
          StoredTensor.listFromJson(reply.path("outputs"), folder),
          calibration,
          evaluation,
          notes(reply, changes),
          Json.list(reply.path("steps"), step -> step.path("method").asString()),
          Json.list(reply.path("state"), JsonNode::asString),
          strings(reply.path("hashes")),
          reply.path("seed").asLong(),
          Digest.of(versions),
          code,
          reply.path("quantized").asBoolean(false),
          reply.has("tokenizer"));
    } catch (LayerscopeException failure) {
      throw KnownFailures.addToExport(failure);
    }
  }

  private static SampleStream samples(JsonNode reply, String set, Path folder, Arena arena) {
    IntFunction<GivenSample> sample =
        index ->
            new GivenSample(
                Json.list(
                    reply.path(set).get(index),
                    tensor -> StoredTensor.fromJson(tensor, folder).map(arena)),
                GivenLabel.fromJson(reply.path("labels").path(set).path(index), folder));
    int count = reply.path(set).size();
    return new SampleStream(
        count, true, IntStream.range(0, count).mapToObj(sample).iterator(), () -> {});
  }

  /** What the model's code has patched, and the operators of its graph that it has defined. */
  private List<String> changesToTools(JsonNode exported) {
    var changes = new ArrayList<>(Json.list(exported.path("operators"), JsonNode::asString));
    if (!changes.isEmpty()) {
      changes.removeAll(
          new Toolchain(worker.clean(), sdk, cache).positionalArguments(changes).keySet());
    }
    changes.addAll(Json.list(exported.path("patched"), JsonNode::asString));
    return changes;
  }

  private static List<String> notes(JsonNode reply, List<String> changes) {
    var notes = new ArrayList<String>();
    Function<String, String> listed =
        key -> String.join(", ", Json.list(reply.path(key), JsonNode::asString));
    if (reply.path("wasTraining").asBoolean(false)) {
      notes.add("The model was in training mode, and was switched to eval().");
    }
    if (!reply.path("floatTypes").isEmpty()) {
      notes.add(
          "The model was in %s, and was converted to float32, which is what ExecuTorch quantizes. F is the float32 model."
              .formatted(listed.apply("floatTypes")));
    }
    if (!reply.path("dropped").isEmpty()) {
      notes.add(
          "The model also returns objects that are no tensors (%s). They are left out of the program."
              .formatted(listed.apply("dropped")));
    }
    if (reply.path("labelled").asBoolean(false)) {
      notes.add(
          "Each sample has an element that is no input of the model. It was taken as a label.");
    }
    List<String> fed = fedInputs(reply);
    if (!fed.isEmpty() && !reply.has("tokenizer")) {
      notes.add(
          "The samples pass earlier outputs back in, as %s. So that is taken as state, and F, Q and D each get their own."
              .formatted(Numbers.some(fed)));
    }
    if (!changes.isEmpty()) {
      notes.add(
          "The model's code defines or patches %s. That applies to this model alone, and its stages are never taken from an earlier export."
              .formatted(Numbers.some(changes)));
    }
    return List.copyOf(notes);
  }

  private static List<String> fedInputs(JsonNode reply) {
    var names = new LinkedHashSet<String>();
    for (int step = 0; step < reply.path("steps").size(); step++) {
      JsonNode inputs = reply.path("steps").path(step).path("inputs");
      reply
          .path("feeds")
          .path(step)
          .forEach(feed -> names.add(inputs.path(feed.path("input").asInt()).asString()));
    }
    return List.copyOf(names);
  }

  /** The tokenizer of a stock language model. */
  public Tokenizer tokenizer(ExportedModel model) {
    return new Tokenizer(worker, model.folder());
  }

  /**
   * Whether the worker has the tool versions that a model's key names. It does not if it was
   * started after they changed.
   */
  public boolean hasToolsOf(ExportedModel model) {
    return model.tools().equals(Digest.of(worker.versions()));
  }

  private static List<Input> inputs(JsonNode reply) {
    JsonNode steps = reply.path("steps");
    JsonNode dynamic = reply.path("dynamic");
    var inputs = new ArrayList<Input>();
    for (int step = 0; step < steps.size(); step++) {
      for (JsonNode name : steps.get(step).path("inputs")) {
        int position = inputs.size();
        String fullName = name.asString() + (steps.size() == 1 ? "" : "@" + step);
        TensorType type = TensorType.fromJson(reply.path("calibration").path(0).get(position));
        List<Integer> dynamicAxes =
            dynamic
                .valueStream()
                .filter(axis -> axis.get(0).asInt() == position)
                .map(axis -> axis.get(1).asInt())
                .toList();
        inputs.add(new Input(fullName, type, dynamicAxes));
      }
    }
    return List.copyOf(inputs);
  }

  public Lowered lower(Plan plan, Plan.Purpose purpose, Job job) {
    Limitations.checkBefore(plan, purpose);
    if (purpose != Plan.Purpose.INSPECTION) {
      new SdkCheck(worker, sdk, cache).requireCompiler(plan.target());
    }
    Optional<Path> quantized =
        plan.recipe().isQuantized() && !plan.model().quantized()
            ? Optional.of(quantize(plan, job))
            : Optional.empty();
    boolean inspecting = purpose == Plan.Purpose.INSPECTION;
    String failure = "Cannot lower the model for " + plan.target();
    Cache.Entry entry =
        cached(
            "lower",
            plan.key(purpose),
            failure,
            folder ->
                job.stage(
                    inspecting ? "inspect" : "lower",
                    () ->
                        callOn(
                            plan,
                            failure,
                            inspecting ? "describe" : "lower",
                            Json.object(
                                "exported", plan.model().folder().toString(),
                                "quantized",
                                    quantized
                                        .map(statistics -> quantization(plan, statistics))
                                        .orElse(null),
                                "example", plan.model().example().toJson(),
                                "options", plan.loweringRequest(purpose),
                                "folder", folder.toString()))));
    worker.shed();
    Network network =
        NetworkReader.read(entry.folder(), Precision.of(plan.recipe().precision()).isHalf());
    if (!inspecting) {
      Limitations.checkAfter(plan, network);
    }
    JsonNode reply =
        quantized.map(folder -> Json.read(folder.resolve(REPLY))).orElseGet(Json::object);
    return new Lowered(
        network,
        quantized
            .map(folder -> StoredTensor.listFromJson(reply.path("outputs"), folder))
            .orElse(List.of()),
        Optional.ofNullable(entry.checksums().get(Lowered.PROGRAM))
            .map(sum -> new Binary(entry.file(Lowered.PROGRAM), sum)),
        quantized.flatMap(folder -> trained(reply, folder)));
  }

  /** The cache's entry for a plan's quantization, once that is done. */
  public Optional<Cache.Entry> quantization(Plan plan) {
    return cache.find("quantize", plan.quantizationKey());
  }

  /** Takes a plan's quantization from the files of an entry that another process made. */
  public void adoptQuantization(Plan plan, Map<String, Path> files) {
    if (!files.isEmpty()) {
      var _ =
          cache.get(
              "quantize",
              plan.quantizationKey(),
              folder -> files.forEach((name, file) -> Cache.link(file, folder.resolve(name))));
    }
  }

  /** Whether the cache has a plan's lowering, and that succeeded. */
  public boolean hasLowered(Plan plan, Plan.Purpose purpose) {
    return cache
        .find("lower", plan.key(purpose))
        .filter(entry -> !entry.checksums().containsKey(OBSTACLE))
        .isPresent();
  }

  /** A stage's entry. A failure at an operator is cached as well, since it would only recur. */
  private Cache.Entry cached(String stage, String key, String failure, Consumer<Path> fill) {
    Cache.Entry entry =
        cache.get(
            stage,
            key,
            folder -> {
              try {
                fill.accept(folder);
              } catch (LayerscopeException e) {
                Cancellation.rethrow(e);
                if (Child.wasKilled(e)) {
                  throw e;
                }
                Obstacle obstacle =
                    ObstacleReader.read(folder, failure, !stage.equals("lower"))
                        .orElseThrow(() -> e);
                Io.get("list " + folder, () -> Io.list(folder)).forEach(Io::deleteQuietly);
                Json.write(folder.resolve(OBSTACLE), obstacle);
              }
            });
    if (entry.checksums().containsKey(OBSTACLE)) {
      Obstacle obstacle = Json.MAPPER.readValue(entry.file(OBSTACLE), Obstacle.class);
      throw obstacle.error(obstacle.advice());
    }
    return entry;
  }

  /** What training leaves, if the plan has any. It takes no lowering. */
  public Optional<Lowered.Trained> train(Plan plan, Job job) {
    Limitations.checkBefore(plan, Plan.Purpose.INSPECTION);
    return plan.recipe()
        .options()
        .training()
        .map(_ -> quantize(plan, job))
        .flatMap(folder -> trained(Json.read(folder.resolve(REPLY)), folder));
  }

  private static Optional<Lowered.Trained> trained(JsonNode reply, Path folder) {
    if (!reply.has("losses")) {
      return Optional.empty();
    }
    List<Double> losses =
        Json.list(
            reply.path("losses"),
            loss -> Objects.requireNonNullElse(Doubles.tryParse(loss.asString()), Double.NaN));
    List<StoredTensor> outputs = StoredTensor.listFromJson(reply.path("trainedOutputs"), folder);
    return Optional.of(new Lowered.Trained(losses, outputs));
  }

  /** The encodings in a compiled program, which only QNN's own library can read. */
  public List<CompiledEncoding> encodings(Path program) {
    ObjectNode arguments = Json.object("program", program.toString());
    JsonNode found = call("Cannot read the compiled program's encodings", "encodings", arguments);
    return Json.list(found, one -> Json.MAPPER.treeToValue(one, CompiledEncoding.class));
  }

  /** For each operator that the worker knows, the names of the arguments that go by position. */
  public Map<String, List<String>> positionalArguments(List<String> operators) {
    var found = new HashMap<String, List<String>>();
    call("Cannot look up the graph's operators", "positional", Json.object("operators", operators))
        .forEachEntry(
            (operator, names) -> found.put(operator, Json.list(names, JsonNode::asString)));
    return found;
  }

  /** The versions of Python, of its packages and of QNN, by name. */
  public Map<String, String> versions() {
    return strings(worker.versions());
  }

  private static Map<String, String> strings(JsonNode object) {
    var strings = new LinkedHashMap<String, String>();
    object.forEachEntry((name, value) -> strings.put(name, value.asString()));
    return strings;
  }

  private Path quantize(Plan plan, Job job) {
    String failure = "Cannot quantize the model for " + plan.target();
    Consumer<Path> fill =
        folder -> {
          ObjectNode arguments = calibration(plan, folder);
          arguments.set("example", Json.tree(plan.model().example().toJson()));
          JsonNode reply =
              job.stage("quantize", () -> callOn(plan, failure, "quantize", arguments));
          Json.write(folder.resolve(REPLY), reply);
        };
    // Two targets may share a quantization, and the second then waits for the first.
    Lock lock = QUANTIZING.get(plan.quantizationKey());
    Cancellation.lock(lock);
    try {
      return cached("quantize", plan.quantizationKey(), failure, fill).folder();
    } finally {
      lock.unlock();
    }
  }

  /**
   * Quantizes a plan and runs it on the host. {@code tuned} is a folder that trials with the same
   * calibration share.
   */
  public TrialOutputs trial(Plan plan, TrialRequest request, Path tuned) {
    Cancellation.check();
    Limitations.checkBefore(plan, Plan.Purpose.INSPECTION);
    String failure = "Cannot quantize the model for " + plan.target();
    ObjectNode arguments =
        Json.object(
            "taps",
            request.taps(),
            "folds_relu",
            request.foldsRelu(),
            "ranking",
            request.ranking());
    String key = Digest.of(plan.quantizationKey(), Sample.digest(request.heldOut()), arguments);
    Consumer<Path> fill =
        folder -> {
          arguments.setAll(calibration(plan, folder)).put("tuned", tuned.toString());
          arguments.set("held_out", Json.tree(Lists.transform(request.heldOut(), Sample::toJson)));
          if (!plan.recipe().isQuantized()) {
            arguments.putNull("options");
          }
          JsonNode reply = callOn(plan, failure, "trial", arguments);
          Json.write(folder.resolve(REPLY), reply);
        };
    Path folder = cached("trial", key, failure, fill).folder();
    JsonNode reply = Json.read(folder.resolve(REPLY));
    Function<String, List<List<StoredTensor>>> bySample =
        name -> Json.list(reply.path(name), sample -> StoredTensor.listFromJson(sample, folder));
    return new TrialOutputs(
        bySample.apply("outputs"), bySample.apply("judged"), reply.path("sources"));
  }

  private static ObjectNode calibration(Plan plan, Path folder) {
    SampleStore.requireNoNan(plan.model().inputs(), plan.calibration());
    ObjectNode arguments = quantization(plan, folder);
    arguments.put("exported", plan.model().folder().toString());
    return arguments.set("samples", Json.tree(Lists.transform(plan.calibration(), Sample::toJson)));
  }

  /**
   * Checks the plan's files and the tools, and that the disk has room for the weights in float, as
   * codes and in a program. Then it calls the worker.
   */
  private JsonNode callOn(Plan plan, String failure, String function, ObjectNode arguments) {
    SampleStore.requireWhole(plan.model().isStored() && SampleStore.isWhole(plan.calibration()));
    if (!hasToolsOf(plan.model())) {
      throw new LayerscopeException(
          failure
              + ": ExecuTorch or the SDK has changed since this report was made. Run the comparison again.");
    }
    cache.requireRoom(
        Math.round(COPIES_OF_WEIGHTS * 1e6 * plan.model().megabytes()), function + " the model");
    return call(failure, function, arguments);
  }

  private JsonNode call(String failure, String function, ObjectNode arguments) {
    try {
      return worker.call(failure, function, arguments);
    } catch (LayerscopeException e) {
      throw KnownFailures.addTo(e);
    }
  }

  private static ObjectNode quantization(Plan plan, Path folder) {
    return Json.object("options", plan.quantizerRequest(), "folder", folder.toString());
  }
}
