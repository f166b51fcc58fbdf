package dev.layerscope.device;

import com.google.common.collect.Lists;
import dev.layerscope.executorch.ProfileEvent;
import dev.layerscope.graph.Feed;
import dev.layerscope.graph.Sample;
import dev.layerscope.graph.SampleSteps;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/**
 * The time of one sample, and its profile.
 *
 * @param milliseconds the mean time of an inference, with profiling off
 * @param events the mean of each event, with profiling on
 * @param heap the DSP's heap in bytes, before the program was loaded and after it was freed; or
 *     nothing
 */
public record Timed(double milliseconds, List<ProfileEvent> events, List<Long> heap) {
  /** How often to execute: first without measuring, and then with it. */
  public record Rounds(int warmUp, int iterations) {}

  /** Times each step alone, and adds them up. */
  static Timed of(
      SampleSteps steps, Sample sample, Path scratch, Function<SampleSteps.Call, Timed> timer) {
    List<Timed> each =
        steps.split(sample).stream()
            .map(call -> timer.apply(withWholeShapes(steps, call, scratch)))
            .toList();
    var events = new ArrayList<ProfileEvent>();
    for (int step = 0; step < each.size(); step++) {
      for (ProfileEvent event : each.get(step).events()) {
        events.add(event.with(steps.number(event.instruction(), step), event.value()));
      }
    }
    double milliseconds = each.stream().mapToDouble(Timed::milliseconds).sum();
    return new Timed(milliseconds, List.copyOf(events), each.getFirst().heap());
  }

  /** The time does not depend on what a state holds, so nothing is fed back. */
  private static SampleSteps.Call withWholeShapes(
      SampleSteps steps, SampleSteps.Call call, Path scratch) {
    List<Feed> feeds =
        Lists.transform(steps.all().get(call.step()).feeds(), feed -> feed.from(List.of()));
    Sample inputs = new Feeding().inputs(call.sample(), feeds, scratch.resolve("state.bin"));
    return new SampleSteps.Call(call.step(), call.method(), inputs);
  }
}
