package dev.layerscope.device;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.google.common.base.Splitter;
import com.google.common.net.HostAndPort;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.io.Cancellation;
import java.io.IOException;
import java.io.InputStream;
import java.net.Socket;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** An adb server, on this machine or another. Layerscope never starts one. */
public record AdbServer(String host, int port) {
  private static final int USUAL_PORT = 5037;
  private static final Duration TIMEOUT = Duration.ofSeconds(10);
  private static final String READY = "device";

  /** A line of {@code adb devices}. */
  public record Listed(String serial, String state) {
    public boolean isReady() {
      return state.equals(READY);
    }
  }

  /** The named server; or else the one in adb's environment variables; or else the local one. */
  public static AdbServer of(Optional<String> named, Map<String, String> variables) {
    String host = variables.getOrDefault("ANDROID_ADB_SERVER_ADDRESS", "localhost");
    String port = variables.getOrDefault("ANDROID_ADB_SERVER_PORT", "");
    String address =
        named.orElse(variables.getOrDefault("ADB_SERVER_SOCKET", host + ":" + port)).strip();
    try {
      HostAndPort parsed =
          HostAndPort.fromString(
              address.replaceFirst("^tcp:(\\d+)$", "localhost:$1").replaceFirst("^tcp:", ""));
      // Given the name localhost, dadb would start a server.
      return new AdbServer(
          parsed.getHost().matches("localhost|") ? "127.0.0.1" : parsed.getHost(),
          parsed.getPortOrDefault(USUAL_PORT));
    } catch (IllegalArgumentException e) {
      throw new LayerscopeException(
          "'" + address + "' is not the address of an adb server. Give host or host:port.", e);
    }
  }

  /** Every device, in any state. dadb's own list fails if one of them is not ready. */
  public List<Listed> devices() {
    try {
      return Deadline.within(TIMEOUT, this::ask)
          .lines()
          .map(line -> Splitter.on('\t').limit(2).splitToList(line))
          .filter(parts -> parts.size() == 2)
          .map(parts -> new Listed(parts.getFirst(), parts.getLast()))
          .sorted(Comparator.comparing(Listed::serial))
          .toList();
    } catch (IOException e) {
      throw new LayerscopeException(
          "No adb server answers at %s (%s). Run `adb start-server`; or, for a server on another machine, `adb -a server start` there."
              .formatted(this, e.getMessage()),
          e);
    }
  }

  private String ask() throws IOException {
    try (var socket = new Socket(host, port)) {
      socket.getOutputStream().write("000chost:devices".getBytes(UTF_8));
      InputStream in = socket.getInputStream();
      String head = new String(in.readNBytes(8), UTF_8);
      if (!head.matches("OKAY\\p{XDigit}{4}")) {
        throw new IOException("something else listens there");
      }
      return new String(in.readNBytes(Integer.parseInt(head.substring(4), 16)), UTF_8);
    }
  }

  /** The device with that serial, or the only one, if it is ready. */
  public Adb connect(Optional<String> serial) {
    List<Listed> all = devices();
    List<Listed> ready = all.stream().filter(Listed::isReady).toList();
    List<Listed> meant =
        serial
            .map(name -> all.stream().filter(one -> one.serial().equals(name)).toList())
            .orElse(ready.isEmpty() ? all : ready);
    String listing =
        all.isEmpty()
            ? "no device"
            : all.stream()
                .map(one -> one.serial() + " (" + one.state() + ")")
                .collect(joining(", "));
    if (meant.size() != 1) {
      throw new LayerscopeException(
          "Cannot %s: the adb server at %s has %s. %s"
              .formatted(
                  serial.map(name -> "find the device '" + name + "'").orElse("choose a device"),
                  this,
                  listing,
                  all.isEmpty()
                      ? "Plug one in, with USB debugging switched on."
                      : "Name one, as in device(\"" + all.getFirst().serial() + "\")."));
    }
    Listed chosen = meant.getFirst();
    if (!chosen.isReady()) {
      throw new LayerscopeException(
          "Cannot use " + chosen.serial() + ": " + trouble(chosen.state()) + ".");
    }
    return new Adb(this, chosen.serial());
  }

  /** What is the matter with a device that has stopped answering, if the server knows. */
  Optional<String> troubleWith(String serial) {
    try {
      String state =
          devices().stream()
              .filter(one -> one.serial().equals(serial))
              .findAny()
              .map(Listed::state)
              .orElse("disconnected");
      return state.equals(READY) ? Optional.empty() : Optional.of(trouble(state));
    } catch (LayerscopeException e) {
      Cancellation.rethrow(e);
      return Optional.of("the adb server at " + this + " is gone. Start it again");
    }
  }

  private static String trouble(String state) {
    String remedy =
        state.contains("authoriz")
            ? "Unlock it, and allow USB debugging in the dialog on its screen"
            : state.startsWith("no permissions")
                ? "Give your user access to it with a udev rule"
                : "Check its cable or its network, then run `adb reconnect`";
    return "it is " + state + ". " + remedy;
  }

  @Override
  public String toString() {
    return HostAndPort.fromParts(host, port).toString();
  }
}
