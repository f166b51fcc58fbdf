package dev.layerscope;

import dev.layerscope.api.Device;
import dev.layerscope.api.Recipe;
import dev.layerscope.io.Io;
import dev.layerscope.pipeline.ModelSource;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;

/**
 * Tests that share one phone, and each start with it healthy and with a folder of their own on it.
 */
@Tag("adb")
abstract class OnPhone {
  static Phone phone;
  static Program small;

  Path storage;
  Device device;

  @BeforeAll
  static void plugIn() throws IOException {
    if (phone == null) {
      phone = new Phone();
      Runtime.getRuntime()
          .addShutdownHook(new Thread(() -> Io.run("put the phone away", phone::close)));
      small =
          model(Tools.PYTHON_SOURCES.resolve("models.py") + ":small")
              .quantize(Recipe.A8W8)
              .lower(Tools.HTP);
    }
  }

  static Exported model(String source) {
    return new Model(() -> phone.session, ModelSource.parse(source)).export();
  }

  @BeforeEach
  void reset() throws IOException {
    storage = phone.reset();
    // Another system is another device, none of whose dumps are cached.
    phone.set("ro.build.fingerprint", storage.toString());
    device = Layerscope.device().under(storage.toString());
  }
}
