package dev.layerscope.analysis;

import dev.layerscope.api.Cluster;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.compare.SelfCheck;
import dev.layerscope.executorch.Binary;
import dev.layerscope.io.progress.Job;
import dev.layerscope.io.progress.Pace;
import dev.layerscope.pipeline.BuildSpec;
import dev.layerscope.pipeline.Lowered;
import dev.layerscope.run.CheckedPlace;
import dev.layerscope.session.Session;
import dev.layerscope.task.TaskProgram;
import dev.layerscope.worker.Torch;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;

/** The program of a run, with what is known of how it was made. */
public interface ResolvedProgram {
  Session session();

  /** The model's name. */
  String model();

  BuildSpec spec();

  /** This program, if it can be built again with another recipe. */
  default Optional<BuiltProgram> built() {
    return Optional.empty();
  }

  /** The recipe, for titles. */
  default String recipe() {
    return spec().recipe().toString();
  }

  Lowered lower(Job job);

  /** The program without dumps or taps, if it can be had. */
  Optional<Binary> plain(Job job);

  /** The digest of all that decides the program, if results may be cached under it. */
  Optional<String> key();

  SelfCheck check(Torch torch, Lowered lowered, Job job);

  /** Whether a sample is one call that leaves nothing behind. */
  default boolean isOneCall(Job job) {
    return lower(job).network().graph().steps().isOneCall();
  }

  /** Fails unless Spark's executors can run it from the files of its lowering alone. */
  default void requirePortable() {
    throw notPortable("its graph is put together from several of your files");
  }

  static LayerscopeException notPortable(String reason) {
    return new LayerscopeException(
        "Cannot send this program to Spark: %s. Leave the cluster out, and it runs on this machine's cores."
            .formatted(reason));
  }

  /** This program for tasks, which go to {@code cluster} if there is one. */
  default TaskProgram forTasks(Lowered lowered, CheckedPlace place, Optional<Cluster> cluster) {
    if (cluster.isPresent()) {
      requirePortable();
    }
    return TaskProgram.of(
        key().orElseGet(() -> UUID.randomUUID().toString()), spec(), lowered, place);
  }

  /** Whether the constants are known as they were before quantization. */
  default boolean hasFloats() {
    return true;
  }

  List<String> notes();

  /** The digests of what the program was made from; or, if that is not known, of the program. */
  default Map<String, String> hashes(Job job) {
    return Map.of("program", lower(job).binary().orElseThrow().sha256());
  }

  default Pace pace() {
    return session().pace(model(), 0);
  }

  default Map<String, String> seeds() {
    return Map.of();
  }

  static LayerscopeException noFloats() {
    return new LayerscopeException(
        "This dump has no F: its files hold the weights only as they were quantized. Give the model too, as in open(folder, model(...)) or with --model; or use WEIGHTS.");
  }
}
