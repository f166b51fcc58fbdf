package dev.layerscope.api;

import static java.util.stream.Collectors.joining;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A phone or a board behind an adb server. Nothing connects to it until a result is asked for. */
public final class Device extends Place {
  // Layerscope sets these flags of the runner itself.
  private static final Pattern OWN_FLAG =
      Pattern.compile(
          "--?(no)?(model_path|input_list_path|output_folder_path|etdump_path|debug_output_path|debug_buffer_size|dump_intermediate_outputs|method_index|domain_id)(=.*)?");

  /**
   * A device as plain data. What is absent comes from the environment, or is found out.
   *
   * @param serial as {@code adb devices} shows it
   * @param server the adb server, as {@code host} or {@code host:port}
   * @param build ExecuTorch's build folder for the device
   * @param direct its build folder for the DSP, in direct mode; an empty name for device-setup's
   * @param platform the SDK's folder of libraries for the device's system
   * @param folder the device's folder under which the workspace is
   * @param timeout how long the runner may take for one batch
   * @param flags further words for the runner
   */
  public record Options(
      Optional<String> serial,
      Optional<String> server,
      Optional<String> build,
      Optional<String> direct,
      Optional<String> platform,
      String folder,
      Duration timeout,
      List<String> flags) {
    public Options {
      flags = List.copyOf(flags);
    }
  }

  private final Options options;

  private Device(String expression, Options options) {
    super(expression);
    this.options = options;
  }

  /** The device with this serial; or, if that is empty, the only one. */
  public static Device of(String serial) {
    Optional<String> named = Optional.of(serial.strip()).filter(text -> !text.isEmpty());
    return new Device(
        "device(" + named.map(Device::quote).orElse("") + ")",
        new Options(
            named,
            Optional.empty(),
            Optional.empty(),
            Optional.empty(),
            Optional.empty(),
            "/data/local/tmp",
            Duration.ofMinutes(5),
            List.of()));
  }

  /** Asks the adb server at {@code host} or {@code host:port}. */
  public Device server(String address) {
    return with("server", quote(address), draft -> draft.server = Optional.of(address));
  }

  /** Takes the runner from this build folder of ExecuTorch, such as {@code build-android}. */
  public Device build(String folder) {
    return with("build", quote(folder), draft -> draft.build = Optional.of(folder));
  }

  /** Runs in direct mode, on the DSP itself, with what {@code device-setup --direct} has built. */
  public Device direct() {
    return with("direct", "", draft -> draft.direct = Optional.of(""));
  }

  /** Runs in direct mode, on the DSP itself, with ExecuTorch's {@code build-direct} folder. */
  public Device direct(String folder) {
    return with("direct", quote(folder), draft -> draft.direct = Optional.of(folder));
  }

  /**
   * Takes the libraries from this folder under the SDK's {@code lib}, such as {@code
   * aarch64-oe-linux-gcc9.3}.
   */
  public Device platform(String name) {
    return with("platform", quote(name), draft -> draft.platform = Optional.of(name));
  }

  /** Keeps the workspace, {@code layerscope}, under this folder of the device. */
  public Device under(String folder) {
    if (!folder.startsWith("/")) {
      throw new LayerscopeException(
          "The device's folder '%s' is not absolute. Give one such as /data/local/tmp."
              .formatted(folder));
    }
    return with("under", quote(folder), draft -> draft.folder = folder);
  }

  /** Treats the runner as hung if one batch takes longer than this. */
  public Device timeoutSeconds(long seconds) {
    if (seconds < 1) {
      throw new LayerscopeException(
          "A time-out of " + seconds + " s leaves no time to run. Give 1 or more.");
    }
    Duration timeout = Duration.ofSeconds(seconds);
    return with("timeoutSeconds", Long.toString(seconds), draft -> draft.timeout = timeout);
  }

  /** Passes further words to the runner, each as it is: {@code "--log_level", "3"}. */
  public Device flags(String... words) {
    for (String word : words) {
      if (OWN_FLAG.matcher(word).matches()) {
        throw new LayerscopeException(
            "Cannot pass %s to the runner: Layerscope sets that flag itself. Leave it out."
                .formatted(word));
      }
    }
    String arguments = Stream.of(words).map(Device::quote).collect(joining(", "));
    return with("flags", arguments, draft -> draft.flags.addAll(List.of(words)));
  }

  public Options options() {
    return options;
  }

  private static String quote(String text) {
    return "\"" + text + "\"";
  }

  private Device with(String method, String arguments, Consumer<Draft> change) {
    var draft = new Draft();
    change.accept(draft);
    return new Device(
        this + "." + method + "(" + arguments + ")",
        new Options(
            options.serial(),
            draft.server,
            draft.build,
            draft.direct,
            draft.platform,
            draft.folder,
            draft.timeout,
            draft.flags));
  }

  private final class Draft {
    Optional<String> server = options.server();
    Optional<String> build = options.build();
    Optional<String> direct = options.direct();
    Optional<String> platform = options.platform();
    String folder = options.folder();
    Duration timeout = options.timeout();
    final List<String> flags = new ArrayList<>(options.flags());
  }
}
