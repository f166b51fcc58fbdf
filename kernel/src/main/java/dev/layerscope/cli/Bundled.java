package dev.layerscope.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.io.Resources;
import dev.layerscope.io.Io;

/** Text files in this jar. */
final class Bundled {
  /** The imports that every notebook, script and shell starts with. */
  static final String IMPORTS = "imports.jsh";

  private Bundled() {}

  static String text(String name) {
    return Io.get("read " + name, () -> Resources.toString(Resources.getResource(name), UTF_8));
  }
}
