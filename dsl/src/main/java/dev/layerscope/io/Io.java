package dev.layerscope.io;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Ascii;
import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.disk.Destination;
import dev.layerscope.disk.UsedFiles;
import dev.layerscope.disk.WholeFile;
import java.io.IOException;
import java.nio.channels.ClosedByInterruptException;
import java.nio.channels.FileLockInterruptionException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.commons.io.input.XmlStreamReader;

/** File operations whose failures read well and need no checked exception. */
public final class Io {
  /** Work on files that gives a result. */
  public interface Source<T> {
    T get() throws IOException;
  }

  /** Work on files. */
  public interface Action {
    void run() throws IOException;
  }

  private static final Pattern FULL =
      Pattern.compile(
          "No space left on device|Disk quota exceeded|PytorchStreamWriter failed writing|unexpected pos \\d+ vs");

  private Io() {}

  /** Does {@code work}; {@code doing} completes the sentence "Cannot ...". */
  @CanIgnoreReturnValue
  public static <T> T get(String doing, Source<T> work) {
    try {
      return work.get();
    } catch (ClosedByInterruptException | FileLockInterruptionException e) {
      throw Cancellation.exception();
    } catch (IOException e) {
      throw new LayerscopeException(
          "Cannot " + doing + ": " + reason(e) + "." + adviceOn(reason(e)), e);
    }
  }

  public static void run(String doing, Action work) {
    get(
        doing,
        () -> {
          work.run();
          return true;
        });
  }

  /**
   * Does work on data from a file. Code that trusts the worker's data can fail in many ways on a
   * damaged file, and {@code damaged} turns each failure into a readable error.
   */
  public static <T> T interpreting(
      Supplier<T> work, Function<String, LayerscopeException> damaged) {
    try {
      return work.get();
    } catch (LayerscopeException e) {
      throw e;
    } catch (RuntimeException | StackOverflowError e) {
      String first = String.valueOf(e.getMessage()).lines().findFirst().orElse("");
      throw damaged.apply(e.getClass().getSimpleName() + ": " + Ascii.truncate(first, 120, "..."));
    }
  }

  /** What to do about a failure, if its text shows a full disk; or else nothing. */
  public static String adviceOn(String failure) {
    return FULL.matcher(failure).find()
        ? " The disk is full. Free some space and run it again, or set LAYERSCOPE_CACHE to a folder on a larger disk."
        : "";
  }

  private static String reason(IOException failure) {
    return switch (failure) {
      case NoSuchFileException e -> e.getFile() + " does not exist";
      case AccessDeniedException e -> "no permission for " + e.getFile();
      case FileAlreadyExistsException e -> "the file " + e.getFile() + " is in the way";
      case FileSystemException e when e.getReason() != null -> e.getReason();
      default -> String.valueOf(failure.getMessage());
    };
  }

  /**
   * Replaces a file of Layerscope's own once the text is whole. A user's is an {@link OutputFile}.
   */
  public static void writeText(Path file, String text) {
    run("write " + file, () -> WholeFile.write(file, out -> out.write(text.getBytes(UTF_8))));
  }

  /** A path as users type it, where {@code ~/} is their home. */
  public static Path path(String name) {
    return Destination.expand(name);
  }

  /**
   * The absolute path of an input, which no output may then replace. Errors call it a {@code kind}
   * file.
   */
  public static Path existingFile(String name, String kind) {
    Path file = CellFiles.find(name).orElseGet(() -> path(name).toAbsolutePath());
    if (!Files.isRegularFile(file)) {
      String reason = Files.exists(file) ? "is not a file" : "does not exist";
      throw new LayerscopeException(
          "Cannot find the %s file '%s': %s %s. A relative path starts at the working folder."
              .formatted(kind, name, file, reason));
    }
    UsedFiles.addInput(file, kind);
    return file;
  }

  /** Makes the path in {@code file.py:name} absolute. A bare name is returned as it is. */
  public static String existingFunction(String reference) {
    int colon = reference.lastIndexOf(':');
    return colon < 0
        ? reference
        : existingFile(reference.substring(0, colon), "Python") + reference.substring(colon);
  }

  /** Fails now, and not after a long run, if {@link #writeText} could not write {@code file}. */
  public static void requireWritable(Path file) {
    run("write " + file, () -> WholeFile.requireWritable(file));
  }

  /** Fails now, and not after a long run, unless {@code folder} is empty or can be made. */
  public static void requireNewFolder(Path folder) {
    requireWritable(folder.resolve("file"));
    // The folder is made under another name beside it, and then renamed.
    run(
        "save to " + folder,
        () ->
            WholeFile.requireWritable(
                folder.toAbsolutePath().normalize().resolveSibling(".partial")));
    if (Files.exists(folder) && !get("list " + folder, () -> list(folder)).isEmpty()) {
      throw new LayerscopeException(
          "Cannot save to " + folder + ": the folder is not empty. Name a new one, or delete it.");
    }
  }

  /** The entries of a folder, sorted by name. */
  public static List<Path> list(Path folder) throws IOException {
    try (Stream<Path> entries = Files.list(folder)) {
      return entries.sorted().toList();
    }
  }

  /** Deletes what it can. What stays is in a scratch folder, which a later process sweeps. */
  @CanIgnoreReturnValue
  public static boolean deleteQuietly(Path tree) {
    try {
      MoreFiles.deleteRecursively(tree, RecursiveDeleteOption.ALLOW_INSECURE);
      return true;
    } catch (IOException e) {
      return false;
    }
  }

  /** Reads UTF-8, or the encoding that a byte order mark names. Invalid bytes become U+FFFD. */
  public static String readText(Path file) {
    return get(
        "read " + file,
        () -> {
          try (var text = XmlStreamReader.builder().setPath(file).get()) {
            return text.readAllAsString();
          }
        });
  }
}
