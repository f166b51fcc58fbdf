package dev.layerscope.io;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.disk.Destination;
import dev.layerscope.disk.Format;
import dev.layerscope.disk.WholeFile;
import java.nio.file.Files;
import java.nio.file.Path;

/** A {@link Destination} whose failures read well. Each method that writes returns its path. */
public record OutputFile(Destination destination) {
  /** Fails now, and not after a long run, if the output cannot or must not be written there. */
  @CanIgnoreReturnValue
  public static OutputFile of(String name, Format format) {
    String doing = "write " + (name.isEmpty() ? "''" : name);
    return new OutputFile(Io.get(doing, () -> Destination.of(name, format)));
  }

  @CanIgnoreReturnValue
  public Path write(WholeFile.Content content) {
    Io.run("write " + destination.path(), () -> destination.write(content));
    return destination.path();
  }

  @CanIgnoreReturnValue
  public Path writeText(String text) {
    return write(out -> out.write(text.getBytes(UTF_8)));
  }

  @CanIgnoreReturnValue
  public Path copy(Path from) {
    return write(out -> Files.copy(from, out));
  }
}
