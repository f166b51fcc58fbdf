package dev.layerscope.samples;

import static java.util.Objects.requireNonNull;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Finds the file that a path in an input list stands for. It never takes one by its name alone. */
final class ListedFiles {
  /** Where ExecuTorch's and QNN's tools put a run's files on a phone. */
  private static final String ON_DEVICE = "/data/local/tmp/";

  private final Path folder;
  private final Path deviceFolder;

  /** {@code paths} are all those of the list. */
  ListedFiles(Path list, List<String> paths) {
    folder = requireNonNull(list.toAbsolutePath().getParent());
    deviceFolder =
        deviceFolder(
            paths.stream().map(ListedFiles::parse).filter(ListedFiles::isOnDevice).toList());
  }

  /** The file need not exist. */
  Path find(String written) {
    Path path = parse(written);
    if (Files.exists(folder.resolve(path))) {
      return folder.resolve(path);
    }
    if (isOnDevice(path)) {
      return folder.resolve(deviceFolder.relativize(path));
    }
    // QNN's tools start at the working folder, so data/list.txt often has data/x.raw.
    if (!path.isAbsolute() && !Files.exists(folder.resolve(path.getName(0)))) {
      for (int names = path.getNameCount() - 1; names > 0; names--) {
        if (folder.normalize().endsWith(path.subpath(0, names))) {
          return folder.resolve(path.subpath(names, path.getNameCount()));
        }
      }
    }
    return folder.resolve(path);
  }

  /** The file beside the list that has the last name of the path. It need not exist. */
  Path namesake(String written) {
    return folder.resolve(String.valueOf(parse(written).getFileName()));
  }

  /**
   * The device's folder that the list's own is a copy of: the one that all paths share, or one
   * above it if the folders in between were copied too.
   */
  private Path deviceFolder(List<Path> paths) {
    Path shared = Path.of(ON_DEVICE);
    while (!paths.isEmpty()) {
      Path name = paths.getFirst().getName(shared.getNameCount());
      Path deeper = shared.resolve(name);
      if (Files.exists(folder.resolve(name))
          || !paths.stream().allMatch(path -> isBelow(path, deeper))) {
        break;
      }
      shared = deeper;
    }
    return shared;
  }

  private static boolean isOnDevice(Path path) {
    return isBelow(path, Path.of(ON_DEVICE));
  }

  private static boolean isBelow(Path path, Path folder) {
    return path.startsWith(folder) && !path.equals(folder);
  }

  private static Path parse(String written) {
    return Path.of(written.replace('\\', '/').replaceFirst("^(\\./+)+", ""));
  }
}
