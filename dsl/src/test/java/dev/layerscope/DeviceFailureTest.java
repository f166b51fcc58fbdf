package dev.layerscope;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.layerscope.api.Device;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.Soc;
import dev.layerscope.executorch.Engine;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Each failure gives a clear error with the runner's log, and loses no finished sample. */
class DeviceFailureTest extends OnPhone {
  private static final String AFTER_THREE =
      """
      if [ $(wc -l < "$list") -le 3 ]; then real "$@"; exit; fi
      head -n 3 "$list" > "$list.3" && real "$@" --input_list_path "$list.3"
      echo last words >&2
      """;

  /**
   * Requires an error, and then that a healthy device runs only the samples that were not finished.
   */
  private void assertFailsAndResumes(Device on, int finished, String... words) throws IOException {
    assertThatThrownBy(() -> small.run(on).compare())
        .isInstanceOf(LayerscopeException.class)
        .hasMessageContaining("Cannot run sample " + finished)
        .hasMessageContainingAll(words)
        .hasMessageContaining("Log: ");
    phone.reset();

    Report report = small.run(on).compare();

    assertThat(phone.batches().getFirst()).isEqualTo(8 - finished);
    assertThat(report.results().layers())
        .isEqualTo(small.run(Layerscope.emulator()).compare().results().layers());
  }

  private void finishTwo() {
    assertThat(small.run(device, small.samples().first(2)).compare().results().samples())
        .isEqualTo(2);
  }

  @Test
  void aCrashedRunner() throws IOException {
    phone.behave(AFTER_THREE + "kill -SEGV $$");
    assertFailsAndResumes(
        device, 3, "crashed with signal 11", "3 samples before it are kept", "last words");
  }

  @Test
  void aHungRunner() throws IOException {
    phone.behave(AFTER_THREE + "echo $$ > \"$control/hung\"; while :; do sleep 1; done");
    assertFailsAndResumes(
        device.timeoutSeconds(8), 3, "hung, and was ended after 8 s", "last words");
    assertThat(
            ProcessHandle.of(
                    Long.parseLong(Files.readString(phone.root.resolve("control/hung")).strip()))
                .flatMap(process -> process.info().command()))
        .isEmpty();
  }

  @Test
  void aPulledCable() throws IOException {
    finishTwo();
    phone.behave("echo last words; sleep 1; " + phone.unplug());
    assertFailsAndResumes(device, 2, "cable", "2 samples before it are kept", "last words");
  }

  @ParameterizedTest
  @ValueSource(strings = {"debug_output.bin", "etdump.etdp", "outputs/output_1_0.raw"})
  void aShortPull(String file) throws IOException {
    finishTwo();
    phone.behave("real \"$@\"; echo last words; truncate -s 12 run-*-" + file);
    assertFailsAndResumes(device, 2, "arrived short", "last words");
  }

  @Test
  void aFullDisk() throws IOException {
    phone.shell("mount -t tmpfs -o size=16m,mode=777 none \"$1\"", storage.toString());
    try {
      finishTwo();
      phone.behave("cat /dev/zero > ../../filler; real \"$@\"; echo last words");
      assertThatThrownBy(() -> small.run(device).compare())
          .hasMessageContainingAll(
              "Cannot run sample 2", "its disk is full", "are kept", "last words");
      assertThatThrownBy(() -> small.run(device).compare())
          .hasMessageContainingAll("its disk is full", "under(...)");
      assertThat(storage.resolve("filler")).exists();
    } finally {
      phone.shell("umount --lazy \"$1\"", storage.toString());
    }
  }

  @Test
  void anOfflineDevice() throws IOException {
    phone.shell(phone.unplug());
    phone.await(Phone.SERIAL, "offline");

    assertThatThrownBy(() -> small.run(device).compare())
        .hasMessageContainingAll(Phone.SERIAL + ": it is offline", "adb reconnect");
  }

  /** Debian's adbd never asks for a key, so this device is one that asks for ever. */
  @Test
  void anUnauthorizedDevice() throws IOException {
    String serial = "127.0.0.1:15557";
    try (var listener = new ServerSocket(15557, 1, InetAddress.getLoopbackAddress())) {
      Thread.ofVirtual().start(() -> askForAKey(listener));
      phone.adb("connect", serial);
      phone.await(serial, "unauthorized");

      assertThatThrownBy(() -> small.run(Layerscope.device(serial)).compare())
          .hasMessageContainingAll("it is unauthorized", "allow USB debugging");
      assertThat(Layerscope.devices(Phone.SERVER).stringColumn("state").asList())
          .containsExactly("device", "unauthorized");
      assertThat(small.run(device).outputs()).hasSize(8);
    } finally {
      phone.adb("disconnect", serial);
    }
  }

  private static void askForAKey(ServerSocket listener) {
    int auth = 0x48545541;
    byte[] token =
        ByteBuffer.allocate(44)
            .order(ByteOrder.LITTLE_ENDIAN)
            .putInt(auth)
            .putInt(1)
            .putInt(0)
            .putInt(20)
            .putInt(0)
            .putInt(~auth)
            .array();
    try (Socket socket = listener.accept()) {
      InputStream in = socket.getInputStream();
      for (byte[] head = in.readNBytes(24); head.length == 24; head = in.readNBytes(24)) {
        ByteBuffer message = ByteBuffer.wrap(head).order(ByteOrder.LITTLE_ENDIAN);
        in.skipNBytes(message.getInt(12));
        boolean offersItsKey = message.getInt(0) == auth && message.getInt(4) == 3;
        if (!offersItsKey) {
          socket.getOutputStream().write(token);
        }
      }
    } catch (IOException e) {
      // The test is over.
    }
  }

  @Test
  void whatCanBeKnownIsSaidBeforeAnySlowWork() throws IOException {
    Program program = model("topk").quantize(Recipe.A8W8).lower(Tools.HTP);
    phone.set("ro.soc.model", "SM8750");

    Set<String> stages =
        Tools.stagesOf(
            () -> {
              assertThatThrownBy(() -> program.run(device.build("nowhere")).compare())
                  .hasMessageContainingAll(
                      "is for SM8850", "has a SM8750", "There is no nowhere/examples");
              assertThatThrownBy(() -> program.run(device.platform("aarch64-other")).compare())
                  .hasMessageContaining("aarch64-other/libQnnHtp.so");
              assertThatThrownBy(() -> program.run(Layerscope.device("other")).compare())
                  .hasMessageContainingAll("find the device 'other'", Phone.SERIAL);
              assertThatThrownBy(() -> program.run(device.server("127.0.0.1:15038")).compare())
                  .hasMessageContaining("No adb server answers at 127.0.0.1:15038");
            });

    assertThat(stages).containsExactly("check device");
    assertThat(storage).isEmptyDirectory();
  }

  @Test
  void lpaiNeedsRootAndASignedSkel() throws IOException {
    phone.set("user", "2000");
    Path skel = phone.root.resolve("sdk/lib/lpai-v6/signed/libQnnLpaiSkel.so");
    Path aside = Files.move(skel, phone.root.resolve("aside"));
    try {
      assertThatThrownBy(() -> phone.session.preflight(device, Engine.LPAI, Soc.SM8850).require())
          .hasMessageContainingAll("adb root", "device-setup --lpai", "retail phone");
    } finally {
      Files.move(aside, skel);
    }
  }

  @Test
  void inputsAreCheckedOnTheHost() throws IOException {
    assertThatThrownBy(() -> small.run(device, Layerscope.samples(new float[7])).compare())
        .hasMessageContaining("takes [1, 3, 10, 8]");
    assertThat(phone.batches()).isEmpty();
  }
}
