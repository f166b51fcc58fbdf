package dev.layerscope.device;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.io.ByteSource;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dadb.AdbShellPacket;
import dadb.AdbShellStream;
import dadb.Dadb;
import dadb.SyncResult;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.io.Io;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.OutputStream;
import java.net.SocketException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import okio.Okio;
import org.jspecify.annotations.Nullable;

/** One device's shell and files. */
public final class Adb {
  private static final Duration TIMEOUT = Duration.ofMinutes(1);
  // Transfers may be this slow before they count as hung.
  private static final long SLOWEST_BYTES_A_SECOND = 100_000;
  private static final int EXECUTABLE = 0b111_101_101;

  private final AdbServer server;
  private final String serial;
  private @Nullable Dadb client;

  Adb(AdbServer server, String serial) {
    this.server = server;
    this.serial = serial;
  }

  String serial() {
    return serial;
  }

  private Dadb client() {
    if (client == null) {
      client =
          dadb.adbserver.AdbServer.createDadb(
              server.host(), server.port(), "host:transport:" + serial, 0, 0);
    }
    return client;
  }

  /** What a command prints. If it fails, that is an error. */
  @CanIgnoreReturnValue
  String ask(String command) throws IOException {
    var out = new ByteArrayOutputStream();
    require(command, out, 0);
    return out.toString(UTF_8);
  }

  /** Writes what a command prints, which is about {@code bytes} long, into a file. */
  void pull(String command, Path file, long bytes) throws IOException {
    try (OutputStream out = Files.newOutputStream(file)) {
      require(command, out, bytes);
    }
  }

  private void require(String command, OutputStream out, long bytes) throws IOException {
    var errors = new ByteArrayOutputStream();
    int status = run(command, out, errors, timeout(bytes));
    if (status != 0) {
      throw new IOException(
          errors.size() == 0
              ? "a command exited with status " + status
              : errors.toString(UTF_8).strip());
    }
  }

  /** Runs a command, passes on what it prints as it comes, and returns its status. */
  int run(String command, OutputStream out, OutputStream errors, Duration limit)
      throws IOException {
    return Deadline.within(
        limit,
        () -> {
          try (AdbShellStream shell = client().openShell(command)) {
            while (true) {
              switch (shell.read()) {
                case AdbShellPacket.Exit exit -> {
                  return Byte.toUnsignedInt(exit.getPayload()[0]);
                }
                case AdbShellPacket.StdError text -> errors.write(text.getPayload());
                case AdbShellPacket.StdOut text -> out.write(text.getPayload());
              }
            }
          }
        });
  }

  void push(ByteSource content, String path) throws IOException {
    SyncResult result =
        Deadline.within(
            timeout(content.size()),
            () -> {
              try (okio.Source source = Okio.source(content.openStream())) {
                // The device's clock decides which files are old, so they are touched there.
                return client().push(source, path, EXECUTABLE, 0);
              }
            });
    if (result instanceof SyncResult.Failure failure) {
      throw new IOException(failure.getReason());
    }
  }

  private static Duration timeout(long bytes) {
    return TIMEOUT.plusSeconds(bytes / SLOWEST_BYTES_A_SECOND);
  }

  /** Why something failed: the device's state if that explains it, or else the failure itself. */
  String explain(IOException failure) {
    boolean broke = failure instanceof EOFException || failure instanceof SocketException;
    String otherwise =
        broke
            ? "the connection broke. Check the device's cable or its network"
            : String.valueOf(failure.getMessage());
    return server.troubleWith(serial).orElse(otherwise);
  }

  /** Does work on the device. {@code doing} completes "Cannot ... on the device". */
  <T> T doing(String doing, Io.Source<T> work) {
    try {
      return work.get();
    } catch (IOException e) {
      throw new LayerscopeException("Cannot %s on %s: %s.".formatted(doing, serial, explain(e)), e);
    }
  }
}
