package dev.layerscope.disk;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.attribute.PosixFilePermission.OWNER_WRITE;

import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;

/**
 * Where a user has asked for an output: a file, which is replaced whole, or a stream, which is
 * added to.
 *
 * @param path as the user named it
 * @param target what all names of the destination lead to
 */
public record Destination(Path path, Path target, Format format) {
  private static final Path STANDARD_OUTPUT = Path.of("/dev/fd/1");
  private static final Path STANDARD_ERROR = Path.of("/dev/fd/2");
  private static final Pattern DESCRIPTOR = Pattern.compile("(/dev|/proc/\\d+)/fd/\\d+");

  /** Fails if the output cannot be written there, or would replace a file that must stay. */
  public static Destination of(String name, Format format) throws IOException {
    Path path = expand(name);
    if (name.equals("-")) {
      return new Destination(path, STANDARD_OUTPUT, format);
    }
    if (name.isEmpty()) {
      throw new IOException("the name is empty. Name a file, or - for standard output");
    }
    if (!Files.isDirectory(path) && name.replace(File.separatorChar, '/').matches(".*/\\.{0,2}")) {
      throw new IOException("that is a folder's name. Add the name of a file");
    }
    var destination = new Destination(path, target(path), format);
    if (!destination.isStream()) {
      WholeFile.requireWritable(destination.target);
      UsedFiles.requireReplaceable(destination.target, format);
    } else if (!destination.isStandard() && !isOpenForWriting(destination.target)) {
      throw new IOException("it is not open for writing. Name another file");
    }
    return destination;
  }

  /** A path as users type it, where {@code ~/} is their home. */
  public static Path expand(String name) {
    return Path.of(
        name.startsWith("~/") ? System.getProperty("user.home") + name.substring(1) : name);
  }

  /** Follows links, but not from a descriptor to the file that the shell has opened for it. */
  private static Path target(Path path) throws IOException {
    List<Path> links = WholeFile.links(path);
    Path target =
        links.stream().filter(Destination::isDescriptor).findFirst().orElse(links.getLast());
    for (Path standard : List.of(STANDARD_OUTPUT, STANDARD_ERROR)) {
      boolean same =
          isDescriptor(target)
              ? target.equals(WholeFile.links(standard).getFirst())
              : Files.isRegularFile(target)
                  && Files.exists(standard)
                  && Files.isSameFile(target, standard);
      if (same) {
        return standard;
      }
    }
    return target;
  }

  private static boolean isDescriptor(Path path) {
    return DESCRIPTOR.matcher(path.toString()).matches();
  }

  /** A descriptor's link has the mode in which it was opened. Java opens its own jars to read. */
  private static boolean isOpenForWriting(Path stream) throws IOException {
    return Files.isWritable(stream)
        && (!isDescriptor(stream)
            || Files.getPosixFilePermissions(stream, NOFOLLOW_LINKS).contains(OWNER_WRITE));
  }

  public boolean isStandardOutput() {
    return target.equals(STANDARD_OUTPUT);
  }

  private boolean isStandard() {
    return isStandardOutput() || target.equals(STANDARD_ERROR);
  }

  /** Whether a second write would follow the first, and not replace it. */
  public boolean isStream() {
    return isStandard()
        || isDescriptor(target)
        || (Files.exists(target) && !Files.isRegularFile(target) && !Files.isDirectory(target));
  }

  public void write(WholeFile.Content content) throws IOException {
    if (isStandard()) {
      PrintStream out = isStandardOutput() ? System.out : System.err;
      content.writeTo(out);
      if (out.checkError()) {
        throw new IOException("the stream is closed, or its disk is full");
      }
    } else if (isStream()) {
      try (OutputStream out = Files.newOutputStream(target, APPEND)) {
        content.writeTo(out);
      }
    } else {
      WholeFile.write(target, content);
      UsedFiles.addOutput(target, format);
    }
  }
}
