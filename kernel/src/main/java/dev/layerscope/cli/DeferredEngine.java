package dev.layerscope.cli;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import jdk.jshell.execution.LocalExecutionControl;
import jdk.jshell.spi.ExecutionControl;
import jdk.jshell.spi.ExecutionControlProvider;
import jdk.jshell.spi.ExecutionEnv;

/** JShell's engine for this process, except that a snippet is not run until it is asked for. */
final class DeferredEngine extends LocalExecutionControl implements ExecutionControlProvider {
  /** The class that JShell wraps a snippet in. It leaves that out of the values that it shows. */
  private static final Pattern WRAPPER = Pattern.compile("REPL\\.\\$JShell\\$\\d+[A-Z]*[$.]?");

  /** The method that runs a snippet. */
  record Call(String className, String method) {}

  private final List<Call> calls = new ArrayList<>();

  @Override
  public String name() {
    return "deferred";
  }

  @Override
  public ExecutionControl generate(ExecutionEnv environment, Map<String, String> parameters) {
    return this;
  }

  @Override
  public String invoke(String className, String method) {
    calls.add(new Call(className, method));
    return "";
  }

  /** The calls that JShell has asked for since the last time. */
  List<Call> takeCalls() {
    List<Call> taken = List.copyOf(calls);
    calls.clear();
    return taken;
  }

  /** Runs a snippet, and returns its value as JShell would show it. */
  String run(Call call) throws ExecutionControlException {
    return WRAPPER.matcher(super.invoke(call.className(), call.method())).replaceAll("");
  }
}
