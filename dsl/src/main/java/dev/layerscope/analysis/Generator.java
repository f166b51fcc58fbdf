package dev.layerscope.analysis;

import com.google.common.base.Strings;
import com.google.common.collect.Lists;
import com.google.common.primitives.Doubles;
import com.google.common.primitives.Ints;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Side;
import dev.layerscope.cache.Scratch;
import dev.layerscope.compare.TokenChoices;
import dev.layerscope.compare.walk.HostRun;
import dev.layerscope.device.Feeding;
import dev.layerscope.graph.Feed;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.SampleSteps;
import dev.layerscope.graph.SomeSteps;
import dev.layerscope.graph.StoredTensor;
import dev.layerscope.io.Cancellation;
import dev.layerscope.io.Io;
import dev.layerscope.io.progress.Job;
import dev.layerscope.pipeline.Lowered;
import dev.layerscope.pipeline.Tokenizer;
import dev.layerscope.report.GeneratedText;
import dev.layerscope.run.CachedDumps;
import dev.layerscope.run.CheckedPlace;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.text.Numbers;
import dev.layerscope.worker.Torch;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Lets a stock language model write, in float and on the device. It does the host's part of both.
 */
public final class Generator {
  private static final int PREFILL = 0;
  private static final int DECODE = 1;

  private final Network network;
  private final List<SampleSteps.Call> example;
  private final Path scratch;
  private final int prefilled;
  private final int context;

  private Generator(Network network, Sample example, Path scratch) {
    this.network = network;
    this.example = network.graph().steps().split(example);
    this.scratch = scratch;
    prefilled = Math.toIntExact(example.inputs().getFirst().type().size());
    context = prefilled + network.graph().steps().count() - 1;
  }

  public static GeneratedText generate(ProgramRun run, String prompt, int count, Job job) {
    BuiltProgram program = run.requireBuilt("generate");
    Tokenizer tokenizer =
        program
            .tokenizer()
            .orElseThrow(
                () ->
                    new LayerscopeException(
                        "Cannot generate: that takes a tokenizer and the model's way of decoding, which only a model from llm(...) brings. report.tokens() compares your own steps."));
    List<Integer> given = tokenizer.encode(prompt);
    Lowered lowered = program.lowerExactly(job);
    Network network = lowered.network();
    CheckedPlace place = (CheckedPlace) run.dumpSource().orElseThrow();
    try (Scratch.Folder scratch = run.session().cache().newFolder();
        Torch torch = run.session().torch();
        CachedDumps device = place.open(run.outputsOnly(lowered, job), List.of())) {
      var generator = new Generator(network, program.plan().model().example(), scratch.path());
      generator.requireRoom(given.size(), count);
      List<HostRun> methods =
          Stream.of(PREFILL, DECODE)
              .map(step -> new HostRun(torch, SomeSteps.of(network, List.of(step), false)))
              .toList();
      List<Integer> floats =
          generator.write(
              given,
              count,
              call -> methods.get(call.step()).outputs(call.sample(), Side.FLOAT),
              job);
      List<Integer> onDevice = generator.write(given, count, device::outputs, job);
      int same =
          (int)
              IntStream.range(0, onDevice.size())
                  .takeWhile(i -> i < floats.size() && floats.get(i).equals(onDevice.get(i)))
                  .count();
      List<String> texts =
          tokenizer.decode(
              List.of(
                  given,
                  Stream.concat(given.stream(), floats.stream()).toList(),
                  Stream.concat(given.stream(), onDevice.stream()).toList()));
      // A character may take several tokens, so the texts are cut and not the tokens.
      String start = Strings.commonPrefix(texts.get(1), texts.get(2));
      String upToParting =
          Strings.commonPrefix(
              start,
              tokenizer
                  .decode(
                      List.of(Stream.concat(given.stream(), floats.stream().limit(same)).toList()))
                  .getFirst());
      return new GeneratedText(
          "%s, %s, on %s".formatted(program.model(), program.recipe(), run.ranOn().description()),
          prompt,
          upToParting.substring(Strings.commonPrefix(texts.getFirst(), upToParting).length()),
          same,
          texts.get(1).substring(upToParting.length()),
          texts.get(2).substring(upToParting.length()),
          !floats.equals(onDevice));
    }
  }

  private void requireRoom(int prompt, int count) {
    if (!network.placement().coded().isEmpty()) {
      throw new LayerscopeException("Cannot generate with integerIo(). Leave it out.");
    }
    if (prompt == 0 || count < 1) {
      throw new LayerscopeException(
          "Cannot generate %s after a prompt of %s. Give at least one of each."
              .formatted(Numbers.count(count, "token"), prompt));
    }
    if ((long) prompt + count > context) {
      throw new LayerscopeException(
          "Cannot generate %s after a prompt of %s: the context holds %s. Ask for fewer, or export with a longer context(...)."
              .formatted(Numbers.count(count, "token"), prompt, context));
    }
  }

  /** The new tokens. They end early if the logits have NaN. */
  private List<Integer> write(
      List<Integer> prompt, int count, Function<SampleSteps.Call, List<Tensor>> side, Job job) {
    var text = new ArrayList<>(prompt);
    var feeding = new Feeding();
    // A short prompt is padded. No earlier token sees the padding, and its rows are not kept.
    int first = Math.min(prompt.size(), prefilled);
    for (int at = first - 1; text.size() < prompt.size() + count; at++) {
      SampleSteps.Call call =
          at < first ? prefill(prompt) : decode(text.get(at), at, first, feeding);
      Cancellation.check();
      List<Tensor> outputs = side.apply(call);
      job.announce("generate: token %s of %s".formatted(text.size() - prompt.size() + 1, count));
      feeding.add(at - first + 1, Lists.transform(outputs, tensor -> () -> tensor));
      int token = TokenChoices.likeliest(outputs.getFirst(), at < first ? at : 0);
      if (token < 0) {
        break;
      }
      if (at + 1 == text.size()) {
        text.add(token);
      }
    }
    return text.subList(prompt.size(), text.size());
  }

  private SampleSteps.Call prefill(List<Integer> prompt) {
    int[] tokens = Arrays.copyOf(Ints.toArray(prompt), prefilled);
    return call(PREFILL, List.of(Tensor.of(tokens, 1, prefilled)));
  }

  /** {@code first} rows of the cache are from the prefill, and one from each step since. */
  private SampleSteps.Call decode(int token, int position, int first, Feeding feeding) {
    float hidden =
        (float) Doubles.min(example.get(DECODE).sample().inputs().get(2).read().toArray());
    var mask = new float[context];
    Arrays.fill(mask, position, context - 1, hidden);
    SampleSteps.Call given =
        call(
            DECODE,
            List.of(
                Tensor.of(new int[] {token}, 1, 1),
                Tensor.of(new int[] {position}, 1, 1),
                Tensor.of(mask, 1, 1, 1, context)));
    var feeds = new ArrayList<Feed>();
    for (Feed feed : network.graph().steps().all().get(DECODE).feeds()) {
      int output = feed.parts().getFirst().output();
      var parts = new ArrayList<>(List.of(new Feed.Part(PREFILL, output, 0, 0, first)));
      for (int row = first; row < position; row++) {
        parts.add(new Feed.Part(row - first + 1, output, 0, row, 1));
      }
      feeds.add(new Feed(feed.input(), feed.shape(), feed.axis(), parts));
    }
    return new SampleSteps.Call(
        DECODE, given.method(), feeding.inputs(given.sample(), feeds, newFile("state.bin")));
  }

  /** A step of the example, with others in place of its first inputs. */
  private SampleSteps.Call call(int step, List<Tensor> first) {
    Path file = newFile("inputs.bin");
    var inputs = new ArrayList<>(example.get(step).sample().inputs());
    for (int i = 0; i < first.size(); i++) {
      inputs.set(i, StoredTensor.append(first.get(i), file));
    }
    return new SampleSteps.Call(step, example.get(step).method(), new Sample(inputs, ""));
  }

  /** The worker may still have the last file of that name mapped, so it is not written over. */
  private Path newFile(String name) {
    Io.deleteQuietly(scratch.resolve(name));
    return scratch.resolve(name);
  }
}
