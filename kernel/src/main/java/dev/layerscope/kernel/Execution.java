package dev.layerscope.kernel;

import com.google.common.collect.Maps;
import com.google.common.util.concurrent.Uninterruptibles;
import io.github.spencerpark.jupyter.channels.JupyterConnection;
import io.github.spencerpark.jupyter.channels.JupyterSocket;
import io.github.spencerpark.jupyter.channels.ShellChannel;
import io.github.spencerpark.jupyter.channels.ShellReplyEnvironment;
import io.github.spencerpark.jupyter.kernel.display.mime.MIMEType;
import io.github.spencerpark.jupyter.messages.Message;
import io.github.spencerpark.jupyter.messages.MessageType;
import io.github.spencerpark.jupyter.messages.publish.PublishError;
import io.github.spencerpark.jupyter.messages.publish.PublishExecuteInput;
import io.github.spencerpark.jupyter.messages.publish.PublishExecuteResult;
import io.github.spencerpark.jupyter.messages.reply.ErrorReply;
import io.github.spencerpark.jupyter.messages.reply.ExecuteReply;
import io.github.spencerpark.jupyter.messages.request.ExecuteRequest;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.zeromq.ZMQ;

/** Runs cells for Jupyter. A failure cancels the cells that wait behind it, as in "Run All". */
final class Execution {
  /** Time for requests that were sent with the failed one to arrive. */
  private static final int GRACE_MILLISECONDS = 100;

  private final JupyterConnection connection;
  private final IJava ijava;
  private final Cells cells;
  private int count;

  Execution(JupyterConnection connection, IJava ijava, Cells cells) {
    this.connection = connection;
    this.ijava = ijava;
    this.cells = cells;
  }

  void handle(ShellReplyEnvironment cell, Message<ExecuteRequest> message) {
    ExecuteRequest request = message.getContent();
    // Front ends ask silently for their own purposes. That shows nothing, and is not counted.
    boolean shown = !request.isSilent();
    int number = shown && request.shouldStoreHistory() ? ++count : count;
    cell.setBusyDeferIdle();
    ijava.kernel().getCommManager().setMessageContext(message);
    if (shown) {
      cell.publish(new PublishExecuteInput(request.getCode(), number));
      ijava.attach(cell, request.isStdinEnabled());
    }
    try {
      cells
          .run(request.getCode())
          .filter(_ -> shown)
          .ifPresent(value -> cell.publish(new PublishExecuteResult(number, value)));
      Map<String, String> expressions = Objects.requireNonNullElse(request.getUserExpr(), Map.of());
      Map<String, ?> values = Map.copyOf(Maps.transformValues(expressions, this::valueOf));
      cell.defer()
          .reply(
              replyTo(
                  message,
                  Map.of("status", "ok", "execution_count", number, "user_expressions", values)));
    } catch (Exception e) {
      Failure failure = Failure.of(e, ijava.kernel());
      if (shown) {
        cell.publish(new PublishError(failure.name(), failure.message(), failure.lines()));
      }
      // Before the reply, so that no request which answers the failure is among them.
      List<Message<?>> waiting =
          shown && request.shouldStopOnError() ? waiting(cell.getShell()) : List.of();
      var reply = new ErrorReply(failure.name(), failure.message(), failure.lines());
      reply.setExecutionCount(number);
      cell.replyError(ExecuteReply.MESSAGE_TYPE.error(), reply);
      cell.resolveDeferrals();
      waiting.forEach(next -> cancel((ShellChannel) cell.getShell(), next));
    }
  }

  /** One of the expressions that a front end may ask for beside a cell. */
  private Map<String, Object> valueOf(String expression) {
    try {
      Object text =
          cells.run(expression).map(value -> value.getData(MIMEType.TEXT_PLAIN)).orElse("");
      return Map.of("status", "ok", "data", Map.of("text/plain", text), "metadata", Map.of());
    } catch (Exception e) {
      Failure failure = Failure.of(e, ijava.kernel());
      return Map.of(
          "status",
          "error",
          "ename",
          failure.name(),
          "evalue",
          failure.message(),
          "traceback",
          failure.lines());
    }
  }

  /** The library's own class can say neither "aborted" nor the status of an expression. */
  @SuppressWarnings("unchecked")
  private static Message<Object> replyTo(Message<?> request, Map<String, Object> content) {
    var type = (MessageType<Object>) (MessageType<?>) ExecuteReply.MESSAGE_TYPE;
    return new Message<>(request, type, content);
  }

  private static List<Message<?>> waiting(JupyterSocket shell) {
    var waiting = new ArrayList<Message<?>>();
    Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(GRACE_MILLISECONDS));
    while ((shell.getEvents() & ZMQ.Poller.POLLIN) != 0) {
      waiting.add(shell.readMessage());
    }
    return waiting;
  }

  /** Requests of other kinds are answered as usual. */
  private <T> void cancel(ShellChannel shell, Message<T> message) {
    ShellReplyEnvironment reply = connection.prepareReplyEnv(shell, message);
    if (message.getContent() instanceof ExecuteRequest) {
      reply.setBusyDeferIdle();
      reply.reply(replyTo(message, Map.of("status", "aborted", "execution_count", count)));
    } else {
      Optional.ofNullable(connection.getHandler(message.getHeader().getType()))
          .ifPresent(handler -> handler.handle(reply, message));
    }
    reply.resolveDeferrals();
  }
}
