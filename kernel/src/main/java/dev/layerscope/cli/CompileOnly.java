package dev.layerscope.cli;

import java.util.Map;
import jdk.jshell.execution.DirectExecutionControl;
import jdk.jshell.spi.ExecutionControl;
import jdk.jshell.spi.ExecutionControlProvider;
import jdk.jshell.spi.ExecutionEnv;

/** An engine with which JShell compiles each snippet, and neither loads nor runs it. */
final class CompileOnly extends DirectExecutionControl implements ExecutionControlProvider {
  @Override
  public String name() {
    return "compile-only";
  }

  @Override
  public ExecutionControl generate(ExecutionEnv environment, Map<String, String> parameters) {
    return this;
  }

  @Override
  public void load(ClassBytecodes[] classes) {}

  @Override
  public String invoke(String className, String methodName) {
    return "";
  }
}
