package dev.layerscope.executorch;

import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * One measurement of an execution's profile.
 *
 * @param instruction the instruction during which it arose
 * @param name QNN's name for it, which ends in its unit; or the runtime's
 * @param value QNN's number, or the runtime's nanoseconds
 * @param delegated whether QNN measured it, and not the runtime
 */
public record ProfileEvent(int instruction, String name, double value, boolean delegated) {
  private static final Pattern OPERATOR = Pattern.compile("(.*):OpId_\\d+ \\((cycles|us)\\)");

  /** The events of each execution in an ETDump. */
  public static List<List<ProfileEvent>> read(Path etDump) {
    return EtDump.runs(etDump).stream()
        .filter(run -> run.string(0).equals("Execute"))
        .map(run -> run.tables(3).stream().flatMap(event -> event.table(0).stream()))
        .map(events -> events.map(ProfileEvent::of).toList())
        .toList();
  }

  private static ProfileEvent of(FlatTable event) {
    String qnnName = event.string(4);
    return new ProfileEvent(
        event.i32(2, -1),
        qnnName.isEmpty() ? event.string(0) : qnnName,
        (double) (event.i64(7) - event.i64(6)),
        !qnnName.isEmpty());
  }

  /** Each event's mean over some executions. Those of one name and instruction add up. */
  public static List<ProfileEvent> mean(List<List<ProfileEvent>> executions) {
    var sums = new LinkedHashMap<ProfileEvent, Double>();
    executions.stream()
        .flatMap(List::stream)
        .forEach(event -> sums.merge(event.with(event.instruction, 0), event.value, Double::sum));
    return sums.entrySet().stream()
        .map(sum -> sum.getKey().with(sum.getKey().instruction, sum.getValue() / executions.size()))
        .toList();
  }

  public ProfileEvent with(int otherInstruction, double otherValue) {
    return new ProfileEvent(otherInstruction, name, otherValue, delegated);
  }

  /** The name of QNN's operator, if this is the cost of one. */
  public Optional<String> operator() {
    Matcher parts = OPERATOR.matcher(name);
    return delegated && parts.matches() ? Optional.of(parts.group(1)) : Optional.empty();
  }

  public boolean isCycles() {
    return name.endsWith("(cycles)");
  }

  /** Whether it is the time of one kernel on the CPU. */
  public boolean isKernel() {
    return !delegated && name.startsWith("native_call_");
  }
}
