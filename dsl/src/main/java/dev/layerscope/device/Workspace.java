package dev.layerscope.device;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Lists;
import com.google.common.io.ByteSource;
import com.google.common.io.MoreFiles;
import dev.layerscope.io.Digest;
import dev.layerscope.io.Io;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Our folder on a device. Nothing outside it is written, and only files of our naming are deleted.
 */
final class Workspace {
  /** Starts the names of one run's files. */
  static final String RUN = "run-";

  /** Starts the names of programs. */
  static final String PROGRAM = "program-";

  private static final int KEPT_PROGRAMS = 4;
  private static final Pattern SPACE = Pattern.compile("(\\d+)\\s+\\d+%");

  /** A file of the host, under its name on the device. */
  record Item(String name, Path file, String sha256) {
    static Item of(Path file) {
      return new Item(
          String.valueOf(file.getFileName()),
          file,
          Io.get("read " + file, () -> Digest.ofFile(file)));
    }
  }

  private final Adb adb;
  private final String folder;

  Workspace(Adb adb, String folder) {
    this.adb = adb;
    this.folder = folder;
  }

  String folder() {
    return folder;
  }

  String path(String name) {
    return folder + "/" + name;
  }

  /** A command that runs in the workspace, or not at all. */
  String inside(String command) {
    return Shell.script("cd %s || exit 1; ", folder) + command;
  }

  /**
   * Makes the folder, and clears away what broken runs left there, and all but the latest programs.
   */
  void open() throws IOException {
    adb.ask(
        Shell.script("mkdir -p %s || exit 1; ", folder)
            + inside(
                Shell.script(
                        "find . -maxdepth 1 -name %s -mmin +120 -exec rm -rf {} +; ",
                        RUN + "????????-*")
                    + "ls -t "
                    + PROGRAM
                    + "????????????????.pte 2>/dev/null | tail -n +"
                    + (KEPT_PROGRAMS + 1)
                    + " | while read -r old; do rm -f \"$old\"; done"));
  }

  long freeBytes() throws IOException {
    String table = adb.ask(inside("df -Pk ."));
    Matcher available = SPACE.matcher(table);
    if (!available.find()) {
      throw new IOException("df gave '" + table.strip() + "'");
    }
    return Long.parseLong(available.group(1)) * 1024;
  }

  /** The items that are not there yet, or not with that content. */
  List<Item> missing(List<Item> items) throws IOException {
    Set<String> there =
        adb.ask(
                inside(
                    "command -v sha256sum >/dev/null || { echo it has no sha256sum >&2; exit 1; }; sha256sum "
                        + Shell.words(Lists.transform(items, Item::name))
                        + " 2>/dev/null; true"))
            .lines()
            .collect(toSet());
    return items.stream()
        .filter(item -> !there.contains(item.sha256() + "  " + item.name()))
        .toList();
  }

  /**
   * Pushes what is missing. Each file arrives under a name of the run's, so none is ever seen in
   * part.
   */
  void provide(List<Item> items, String run) throws IOException {
    for (Item item : missing(items)) {
      push(MoreFiles.asByteSource(item.file()), run + "-partial");
      adb.ask(inside(Shell.script("mv -f %s %s", run + "-partial", item.name())));
      if (!missing(List.of(item)).isEmpty()) {
        throw new IOException(
            item.name()
                + " arrived with another checksum. Check the device's cable and its storage");
      }
    }
  }

  void push(ByteSource content, String name) throws IOException {
    adb.push(content, path(name));
  }

  /** Marks files as in use, for {@link #open}. */
  void touch(String program, String run) throws IOException {
    adb.ask(inside(Shell.script("touch -c %s %s-*", program, run)));
  }

  void remove(String run) throws IOException {
    adb.ask(inside(Shell.script("rm -rf %s-*", run)));
  }
}
