package dev.layerscope.kernel;

import dev.layerscope.Layerscope;
import dev.layerscope.api.Soc;
import dev.layerscope.io.Json;
import io.github.spencerpark.jupyter.channels.JupyterConnection;
import io.github.spencerpark.jupyter.kernel.KernelConnectionProperties;
import io.github.spencerpark.jupyter.messages.Message;
import io.github.spencerpark.jupyter.messages.publish.PublishExecuteResult;

/**
 * Does what a kernel does at its start, without Jupyter, so that the JDK can record the classes
 * that it needs.
 */
public final class AotTrainingRun {
  private AotTrainingRun() {}

  public static void main(String[] arguments) throws Exception {
    var cells = new Cells(new IJava());
    var frame =
        cells
            .run("var sample = Table.create(\"\", DoubleColumn.create(\"dB\", 1.0));\nsample")
            .orElseThrow();
    var connection =
        new JupyterConnection(
            KernelConnectionProperties.parse(
                "{\"key\": \"rehearsal\", \"signature_scheme\": \"hmac-sha256\"}"));
    connection
        .getIOPub()
        .sendMessage(
            new Message<>(
                null, PublishExecuteResult.MESSAGE_TYPE, new PublishExecuteResult(1, frame)));
    var _ =
        Json.MAPPER.readTree(
            Json.object("target", Layerscope.htp(Soc.SM8850).toString()).toString());
    System.exit(0);
  }
}
