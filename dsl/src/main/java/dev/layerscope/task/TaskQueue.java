package dev.layerscope.task;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterators;
import dev.layerscope.api.Cluster;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.cache.Cache;
import dev.layerscope.cache.Scratch;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Sample;
import dev.layerscope.io.Cancellation;
import dev.layerscope.io.Digest;
import dev.layerscope.io.Io;
import dev.layerscope.io.progress.Job;
import dev.layerscope.samples.GivenSample;
import dev.layerscope.samples.Input;
import dev.layerscope.session.Session;
import java.nio.file.Files;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Runs tasks side by side, and hands their results over in the order in which they were added. Each
 * result goes into the cache as soon as it is there, and a task whose result is there does not run.
 */
public final class TaskQueue implements AutoCloseable {
  private static final String KIND = "task";
  // Results wait for a slow task before them, and their samples stay on the disk meanwhile.
  private static final int MOST_WAITING_FOR_EACH_RUNNING = 8;

  private static final class Item {
    final Session session;
    final Task task;
    final Consumer<Cache.Entry> onResult;
    final Consumer<LayerscopeException> onFailure;
    @Nullable Runnable delivery;

    Item(
        Session session,
        Task task,
        Consumer<Cache.Entry> onResult,
        Consumer<LayerscopeException> onFailure) {
      this.session = session;
      this.task = task;
      this.onResult = onResult;
      this.onFailure = onFailure;
    }
  }

  private record Running(Item item, Scratch.Folder result) {}

  private final Session session;
  private final Job job;
  private final Supplier<TaskRunner> start;
  private final Deque<Item> items = new ArrayDeque<>();
  private final Map<Long, Running> running = new HashMap<>();
  private final Scratch.Folder chunks;
  private @Nullable TaskRunner runner;
  private long ids;
  private String stage = "";
  private long done;
  private long total;
  private boolean ofRows;

  /**
   * Without a cluster, at most {@code most} tasks run at once, and only as many as the memory has
   * room for at {@code bytesEach}.
   */
  public TaskQueue(Session session, Optional<Cluster> cluster, long bytesEach, int most, Job job) {
    this.session = session;
    this.job = job;
    chunks = session.cache().newFolder();
    start =
        () ->
            cluster.isPresent()
                ? job.stage("start Spark", () -> new SparkRunner(session, cluster.get(), job))
                : new LocalRunner(bytesEach, most);
  }

  /** A queue for a cluster. */
  public TaskQueue(Session session, Cluster cluster, Job job) {
    this(session, Optional.of(cluster), 1, 1, job);
  }

  /**
   * Names the progress of the tasks that follow. {@code units} is about how many samples they have,
   * or 0 if that is not known.
   */
  public void begin(String name, long units) {
    stage = name;
    done = 0;
    total = units;
    ofRows = false;
  }

  /** As {@link #begin}, for tasks that are each about a row of a sweep, and not about samples. */
  public void beginRows(String name, int rows) {
    begin(name, rows);
    ofRows = true;
  }

  /**
   * Adds a task, which runs in {@code own} unless it goes to a cluster. It waits while there is no
   * room.
   */
  public void add(
      Session own,
      Task task,
      Consumer<Cache.Entry> onResult,
      Consumer<LayerscopeException> onFailure) {
    Cancellation.check();
    var item = new Item(own, task, onResult, onFailure);
    own.cache()
        .find(KIND, key(task))
        .ifPresent(entry -> item.delivery = () -> onResult.accept(entry));
    if (item.delivery == null) {
      TaskRunner started = runner == null ? start.get() : runner;
      runner = started;
      while (running.size() >= started.room()) {
        awaitOne();
      }
      Scratch.Folder result = own.cache().newFolder();
      running.put(++ids, new Running(item, result));
      started.start(ids, own, task, result.path());
    }
    items.add(item);
    deliver();
    while (runner != null && items.size() >= MOST_WAITING_FOR_EACH_RUNNING * runner.room()) {
      awaitOne();
    }
  }

  /**
   * Adds a task for each chunk of the samples. A chunk's file is deleted once it has been handed
   * over.
   */
  public void addChunks(
      Session own,
      List<Input> inputs,
      Iterator<GivenSample> samples,
      int longest,
      Function<Chunk, Optional<Task>> task,
      BiConsumer<Chunk, Cache.Entry> onResult,
      Consumer<LayerscopeException> onFailure) {
    for (int first = 0; samples.hasNext(); ) {
      var folder =
          new Scratch.Folder(
              Io.get("create a folder", () -> Files.createTempDirectory(chunks.path(), "")));
      Chunk chunk = Chunk.write(folder.path(), inputs, samples, first, longest);
      first = chunk.end();
      Consumer<Cache.Entry> deleting =
          entry -> {
            try (folder) {
              onResult.accept(chunk, entry);
            }
          };
      task.apply(chunk).ifPresentOrElse(one -> add(own, one, deleting, onFailure), folder::close);
    }
  }

  /**
   * As {@link #addChunks}, for stored samples whose failure ends the call. Then it waits for them.
   */
  public void runChunks(
      Network network,
      List<Sample> samples,
      Function<Chunk, Optional<Task>> task,
      BiConsumer<Chunk, Cache.Entry> onResult) {
    Iterator<GivenSample> given = Iterators.transform(samples.iterator(), GivenSample::of);
    addChunks(
        session,
        Input.of(network.graph()),
        given,
        Chunk.longest(network),
        task,
        onResult,
        TaskQueue::rethrow);
    finish();
  }

  public static void rethrow(LayerscopeException failure) {
    throw failure;
  }

  /** Waits until every result has been handed over. */
  public void finish() {
    while (!items.isEmpty()) {
      awaitOne();
    }
  }

  private void awaitOne() {
    Supplier<TaskRunner.Finished> next = requireNonNull(runner)::next;
    if (ofRows) {
      job.announce("%s, row %s of %s".formatted(stage, done + 1, total));
    }
    TaskRunner.Finished finished =
        ofRows
            ? next.get()
            : job.stage(stage, done, total == 0 ? 0 : Math.max(total, done + 1), next);
    Running ended = requireNonNull(running.remove(finished.id()));
    Item item = ended.item();
    try (Scratch.Folder result = ended.result()) {
      if (finished.failure().isPresent()) {
        item.delivery = () -> item.onFailure.accept(finished.failure().orElseThrow());
      } else {
        Cache.Entry entry = item.session.cache().publish(KIND, key(item.task), result);
        item.delivery = () -> item.onResult.accept(entry);
      }
    }
    deliver();
  }

  private void deliver() {
    while (!items.isEmpty() && items.getFirst().delivery != null) {
      Item item = items.removeFirst();
      done += item.task.units();
      requireNonNull(item.delivery).run();
    }
  }

  private static String key(Task task) {
    return Digest.of(task.getClass().getName(), task.key(), Parcel.ownBuild());
  }

  @Override
  public void close() {
    try (chunks;
        TaskRunner _ = runner) {
      runner = null;
    } finally {
      running.values().forEach(one -> one.result().close());
    }
  }
}
