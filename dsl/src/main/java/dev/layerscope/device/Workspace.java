package dev.layerscope.device;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Lists;
import com.google.common.io.ByteSource;
import com.google.common.io.MoreFiles;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.executorch.Binary;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Layerscope's folder on a device. Nothing outside it is written, and only files whose names follow
 * Layerscope's patterns are deleted.
 */
record Workspace(Adb adb, String folder) {
  /** Starts the names of one run's files. */
  static final String RUN = "run-";

  /** Starts the names of programs. */
  static final String PROGRAM = "program-";

  private static final int KEPT_PROGRAMS = 4;
  private static final Pattern SPACE = Pattern.compile("(\\d+)\\s+\\d+%");

  /** A file of the host, under its name on the device. */
  record Item(String name, Path file, String sha256) {
    static Item of(Path file) {
      return of(String.valueOf(file.getFileName()), file);
    }

    static Item of(String name, Path file) {
      return new Item(name, file, Binary.of(file).sha256());
    }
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
    String removeRuns =
        Shell.script(
            "find . -maxdepth 1 -name %s -mmin +120 -exec rm -rf {} +; ", RUN + "????????-*");
    String removePrograms =
        "ls -t %s????????????????.pte 2>/dev/null | tail -n +%s | while read -r old; do rm -f \"$old\"; done"
            .formatted(PROGRAM, KEPT_PROGRAMS + 1);
    adb.ask(Shell.script("mkdir -p %s || exit 1; ", folder) + inside(removeRuns + removePrograms));
  }

  long freeBytes() throws IOException {
    String table = ask("df -Pk .");
    Matcher available = SPACE.matcher(table);
    if (!available.find()) {
      throw new IOException("df gave '" + table.strip() + "'");
    }
    return Long.parseLong(available.group(1)) * 1024;
  }

  /** The items that are not there yet, or not with that content. */
  List<Item> missing(List<Item> items) throws IOException {
    String command =
        "command -v sha256sum >/dev/null || { echo it has no sha256sum >&2; exit 1; }; sha256sum %s 2>/dev/null; true"
            .formatted(Shell.words(Lists.transform(items, Item::name)));
    Set<String> there = ask(command).lines().collect(toSet());
    return items.stream()
        .filter(item -> !there.contains(item.sha256() + "  " + item.name()))
        .toList();
  }

  /** Pushes the missing items under a temporary name, so that no partial file is ever seen. */
  void provide(List<Item> items, String run) throws IOException {
    for (Item item : missing(items)) {
      push(MoreFiles.asByteSource(item.file()), run + "-partial");
      ask(Shell.script("mv -f %s %s", run + "-partial", item.name()));
      if (!missing(List.of(item)).isEmpty()) {
        throw new IOException(
            item.name()
                + " arrived with another checksum. Check the device's cable and its storage");
      }
    }
  }

  /** What a command prints when it runs in the workspace. */
  @CanIgnoreReturnValue
  String ask(String command) throws IOException {
    return adb.ask(inside(command));
  }

  /** As {@link Adb#pull}, in the workspace. */
  void pull(String command, Path file, long bytes) throws IOException {
    adb.pull(inside(command), file, bytes);
  }

  void push(ByteSource content, String name) throws IOException {
    adb.push(content, path(name));
  }

  /** Marks files as in use, for {@link #open}. */
  void touch(String program, String run) throws IOException {
    ask(Shell.script("touch -c %s %s-*", program, run));
  }

  void remove(String run) throws IOException {
    ask(Shell.script("rm -rf %s-*", run));
  }
}
