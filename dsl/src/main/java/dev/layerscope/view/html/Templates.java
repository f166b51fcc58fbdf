package dev.layerscope.view.html;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.io.Resources;
import dev.layerscope.io.Io;
import dev.layerscope.view.Overview;
import dev.layerscope.view.chart.Palette;
import io.pebbletemplates.pebble.PebbleEngine;
import io.pebbletemplates.pebble.extension.AbstractExtension;
import io.pebbletemplates.pebble.loader.ClasspathLoader;
import java.io.StringReader;
import java.io.StringWriter;
import java.util.Locale;
import java.util.Map;

/** Renders the Pebble templates of this package, which escape all text unless it is marked raw. */
final class Templates {
  private static final PebbleEngine ENGINE =
      new PebbleEngine.Builder()
          .strictVariables(true)
          .loader(
              new ClasspathLoader() {
                // Line breaks and indentation are for readers, and stay out of notebooks.
                @Override
                public java.io.Reader getReader(String name) {
                  return new StringReader(resource(name + ".peb").replaceAll("\n *", ""));
                }
              })
          .extension(
              new AbstractExtension() {
                @Override
                public Map<String, Object> getGlobalVariables() {
                  return Map.of(
                      "goodColour", Palette.GREEN,
                      "badColour", Palette.ALARM,
                      "codeMark", Overview.CODE);
                }
              })
          .build();

  private Templates() {}

  static String render(String template, Map<String, Object> values) {
    var html = new StringWriter();
    Io.run(
        "render " + template,
        () -> ENGINE.getTemplate(template).evaluate(html, values, Locale.ROOT));
    return html.toString();
  }

  /** A browser takes the carriage returns out of a script before it hashes it, so this does too. */
  static String resource(String name) {
    return Io.get(
            "read " + name,
            () -> Resources.toString(Resources.getResource(Templates.class, name), UTF_8))
        .replace("\r", "");
  }
}
