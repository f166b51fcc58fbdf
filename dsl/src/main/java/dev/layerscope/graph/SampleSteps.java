package dev.layerscope.graph;

import com.google.common.collect.LinkedHashMultimap;
import com.google.common.collect.Lists;
import com.google.common.collect.SetMultimap;
import com.google.common.primitives.Ints;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;

/**
 * The calls of a program's methods that make up one sample.
 *
 * <p>A network holds the graphs of all steps, one after another. Where there are several, each name
 * ends in its step, and the numbers of instructions and partitions are {@link #number}'s.
 *
 * @param all the steps, in order
 * @param stateful whether the program keeps buffers from one step to the next
 */
public record SampleSteps(List<Step> all, boolean stateful) {
  /**
   * One call, and how many inputs and outputs it has.
   *
   * @param feeds its inputs that hold what earlier steps returned
   * @param runs false if {@link SomeSteps} has left it out
   * @param hidden the positions of its outputs that are only state, and no outputs of the network
   */
  public record Step(
      String method,
      int inputs,
      int outputs,
      List<Feed> feeds,
      boolean runs,
      List<Integer> hidden) {
    public Step(String method, int inputs, int outputs, List<Feed> feeds) {
      this(method, inputs, outputs, feeds, true, List.of());
    }
  }

  /** One call with its inputs. */
  public record Call(int step, String method, Sample sample) {}

  /** One call that takes the whole sample, and leaves nothing behind. */
  public static SampleSteps of(String method) {
    return of(method, false);
  }

  /** One call that takes the whole sample. */
  public static SampleSteps of(String method, boolean stateful) {
    return new SampleSteps(
        List.of(new Step(method, Integer.MAX_VALUE, Integer.MAX_VALUE, List.of())), stateful);
  }

  /** The step of a node or a value. */
  public static int indexOf(String name) {
    int at = name.lastIndexOf('@');
    return at < 0 ? 0 : Objects.requireNonNullElse(Ints.tryParse(name.substring(at + 1)), 0);
  }

  /** A name as its method's edge graph has it. */
  public static String plain(String name) {
    return name.replaceFirst("@\\d+$", "");
  }

  public int count() {
    return all.size();
  }

  public boolean isOneCall() {
    return count() == 1 && !stateful;
  }

  public List<String> methods() {
    return all.stream().map(Step::method).distinct().toList();
  }

  public String methodOf(String name) {
    return all.get(count() == 1 ? 0 : indexOf(name)).method();
  }

  /** Whether no earlier step has called the same method. */
  public boolean isFirstOfItsMethod(int step) {
    return Lists.transform(all, Step::method).indexOf(all.get(step).method()) == step;
  }

  public String name(String plain, int step) {
    return count() == 1 ? plain : plain + "@" + step;
  }

  /** A number for a step's instruction or partition that no other step has. */
  public int number(int own, int step) {
    return Math.addExact(Math.multiplyExact(own, count()), step);
  }

  /** The inverse of {@link #number}: the instruction or the partition within its method. */
  public int own(int number) {
    return Math.floorDiv(number, count());
  }

  public List<Call> split(Sample sample) {
    var calls = new ArrayList<Call>();
    List<StoredTensor> left = sample.inputs();
    for (int number : running()) {
      Step step = all.get(number);
      int own = Math.min(step.inputs(), left.size());
      calls.add(new Call(number, step.method(), new Sample(left.subList(0, own), sample.digest())));
      left = left.subList(own, left.size());
    }
    return calls;
  }

  /** The numbers of the steps that run. */
  public List<Integer> running() {
    return IntStream.range(0, count()).filter(number -> all.get(number).runs()).boxed().toList();
  }

  /** For each method, the positions of its outputs that a later step is fed. */
  SetMultimap<String, Integer> fedOutputs() {
    SetMultimap<String, Integer> fed = LinkedHashMultimap.create();
    all.stream()
        .flatMap(step -> step.feeds().stream())
        .flatMap(feed -> feed.parts().stream())
        .forEach(part -> fed.put(all.get(part.step()).method(), part.output()));
    return fed;
  }
}
