package dev.layerscope.disk;

import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.util.Objects.requireNonNull;

import com.google.common.io.MoreFiles;
import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFileAttributeView;
import java.nio.file.attribute.PosixFileAttributes;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Writes a file so that a reader, or a crash, finds the old one or all of the new one. */
public final class WholeFile {
  /** What a file is to hold. */
  public interface Content {
    void writeTo(OutputStream out) throws IOException;
  }

  private static final Pattern PARTIAL =
      Pattern.compile("\\.layerscope-(\\d{1,10})-[\\w-]+\\.partial");

  private WholeFile() {}

  /** Makes the file's folder if need be. A link is followed, and the permissions are kept. */
  public static void write(Path file, Content content) throws IOException {
    Path target = links(file).getLast();
    MoreFiles.createParentDirectories(target);
    sweepPartials(requireNonNull(target.getParent()));
    String writer = ProcessHandle.current().pid() + "-" + UUID.randomUUID();
    Path partial = target.resolveSibling(".layerscope-" + writer + ".partial");
    try {
      try (var channel = FileChannel.open(partial, CREATE_NEW, WRITE)) {
        copyPermissions(target, partial);
        content.writeTo(Channels.newOutputStream(channel));
        channel.force(false);
      }
      Files.move(partial, target, StandardCopyOption.ATOMIC_MOVE);
    } finally {
      Files.deleteIfExists(partial);
    }
  }

  /** Fails unless {@link #write} could make the file, which also takes the right to its folder. */
  public static void requireWritable(Path file) throws IOException {
    Path target = links(file).getLast();
    if (Files.isDirectory(target)) {
      throw unwritable(target, "is a folder");
    }
    Path folder = requireNonNull(target.getParent());
    while (!Files.exists(folder)) {
      folder = requireNonNull(folder.getParent());
    }
    if (!Files.isDirectory(folder)) {
      throw unwritable(folder, "is not a folder");
    }
    for (Path needed : List.of(folder, target)) {
      if (Files.exists(needed) && !Files.isWritable(needed)) {
        throw unwritable(needed, "is not writable");
      }
    }
  }

  private static IOException unwritable(Path path, String reason) {
    return new IOException(path + " " + reason + ". Name another file");
  }

  /**
   * The path, and then each one that its links lead to, all with the real path of their folder.
   * Unlike {@link Path#toRealPath}, this works where the last does not exist yet.
   */
  public static List<Path> links(Path path) throws IOException {
    var links = new ArrayList<Path>(List.of(inRealFolder(path.toAbsolutePath())));
    while (Files.isSymbolicLink(links.getLast())) {
      Path link = links.getLast();
      Path next = inRealFolder(link.resolveSibling(Files.readSymbolicLink(link)));
      if (links.contains(next)) {
        throw unwritable(link, "is in a loop of links");
      }
      links.add(next);
    }
    return links;
  }

  private static Path inRealFolder(Path path) throws IOException {
    Path folder = path.getParent();
    return folder == null
        ? path
        : folder.toFile().getCanonicalFile().toPath().resolve(path.getFileName()).normalize();
  }

  private static void copyPermissions(Path from, Path to) throws IOException {
    var view = Files.getFileAttributeView(to, PosixFileAttributeView.class);
    if (view == null || !Files.exists(from)) {
      return;
    }
    PosixFileAttributes old = Files.readAttributes(from, PosixFileAttributes.class);
    try {
      view.setPermissions(old.permissions());
      view.setGroup(old.group());
      view.setOwner(old.owner());
    } catch (FileSystemException e) {
      // Only root may give a file away, and some file systems have no permissions to set.
    }
  }

  /**
   * Deletes the partial files of killed processes. It spares those written within the last minute,
   * whose process may be on another machine.
   */
  private static void sweepPartials(Path folder) {
    long stale = Instant.now().minus(Duration.ofMinutes(1)).toEpochMilli();
    for (String name : Objects.requireNonNullElse(folder.toFile().list(), new String[0])) {
      Matcher partial = PARTIAL.matcher(name);
      File file = folder.resolve(name).toFile();
      if (partial.matches()
          && ProcessHandle.of(Long.parseLong(partial.group(1))).isEmpty()
          && file.lastModified() < stale) {
        file.delete();
      }
    }
  }
}
