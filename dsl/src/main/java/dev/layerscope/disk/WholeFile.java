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
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.time.Instant;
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

  /** Makes the file's folder if need be. A link is followed; pipes and devices are written to. */
  public static void write(Path file, Content content) throws IOException {
    if (Files.exists(file) && !Files.isRegularFile(file)) {
      try (OutputStream out = Files.newOutputStream(file)) {
        content.writeTo(out);
      }
      return;
    }
    Path target = Files.exists(file) ? file.toRealPath() : file.toAbsolutePath();
    MoreFiles.createParentDirectories(target);
    sweepPartials(requireNonNull(target.getParent()));
    String writer = ProcessHandle.current().pid() + "-" + UUID.randomUUID();
    Path partial = target.resolveSibling(".layerscope-" + writer + ".partial");
    try {
      try (var channel = FileChannel.open(partial, CREATE_NEW, WRITE)) {
        content.writeTo(Channels.newOutputStream(channel));
        channel.force(false);
      }
      Files.move(partial, target, StandardCopyOption.ATOMIC_MOVE);
    } finally {
      Files.deleteIfExists(partial);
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
