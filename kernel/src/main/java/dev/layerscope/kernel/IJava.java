package dev.layerscope.kernel;

import io.github.spencerpark.jupyter.channels.ShellReplyEnvironment;
import io.github.spencerpark.jupyter.kernel.BaseKernel;
import io.github.spencerpark.jupyter.kernel.JupyterIO;
import java.io.InputStream;
import java.io.PrintStream;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import jdk.jshell.JShell;
import org.jspecify.annotations.Nullable;

/** IJava's kernel. Its jar is not in Maven's repository, so it is reached by reflection. */
final class IJava {
  private static final String PACKAGE = "io.github.spencerpark.ijava.";

  private final BaseKernel kernel;
  private final JShell shell;

  IJava() throws ReflectiveOperationException {
    kernel =
        Class.forName(PACKAGE + "JavaKernel")
            .asSubclass(BaseKernel.class)
            .getConstructor()
            .newInstance();
    // Its display(...) and its magics find the kernel here.
    field(Class.forName(PACKAGE + "IJava"), "kernel").set(null, kernel);
    Object evaluator = field(kernel.getClass(), "evaluator").get(kernel);
    shell = (JShell) evaluator.getClass().getMethod("getShell").invoke(evaluator);
  }

  private static java.lang.reflect.Field field(Class<?> owner, String name)
      throws NoSuchFieldException {
    var field = owner.getDeclaredField(name);
    field.setAccessible(true);
    return field;
  }

  BaseKernel kernel() {
    return kernel;
  }

  JShell shell() {
    return shell;
  }

  /** The value of a cell of Java and magics, before it is rendered. */
  @Nullable Object evaluate(String code) throws Exception {
    try {
      return kernel.getClass().getMethod("evalRaw", String.class).invoke(kernel, code);
    } catch (InvocationTargetException wrapped) {
      throw wrapped.getCause() instanceof Exception failure ? failure : wrapped;
    }
  }

  /** Sends displays and the standard streams to a cell, until its reply is sent. */
  void attach(ShellReplyEnvironment cell, boolean withInput) {
    JupyterIO io = kernel.getIO();
    call("setEnv", ShellReplyEnvironment.class, cell);
    call("setJupyterInEnabled", boolean.class, withInput);
    PrintStream out = System.out;
    PrintStream err = System.err;
    InputStream in = System.in;
    System.setOut(io.out);
    System.setErr(io.err);
    System.setIn(io.in);
    cell.defer(
        () -> {
          io.out.flush();
          io.err.flush();
          System.setOut(out);
          System.setErr(err);
          System.setIn(in);
          call("retractEnv", ShellReplyEnvironment.class, cell);
        });
  }

  private void call(String name, Class<?> type, Object argument) {
    try {
      Method method = JupyterIO.class.getDeclaredMethod(name, type);
      method.setAccessible(true);
      method.invoke(kernel.getIO(), argument);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("This is not IJava 1.4.0", e);
    }
  }
}
