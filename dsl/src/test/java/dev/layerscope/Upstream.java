package dev.layerscope;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import com.google.common.base.Suppliers;
import com.google.common.hash.Hashing;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.api.CompareOption;
import dev.layerscope.importer.DumpImporter;
import dev.layerscope.io.Io;
import dev.layerscope.io.Json;
import dev.layerscope.session.Session;
import dev.layerscope.worker.Installation;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Collections;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import java.util.zip.ZipOutputStream;
import tools.jackson.databind.JsonNode;

/**
 * The files that ExecuTorch alone leaves of a run, and its debugger's figures. They are made once.
 */
final class Upstream {
  static final String SPLIT = "simple,8a8w,htp,aten_add_tensor,aten_mean_dim";

  private static final Supplier<Path> FOLDER =
      Suppliers.memoize(
          () -> {
            try {
              return madeOncePerRun();
            } catch (IOException | InterruptedException e) {
              throw new AssertionError(e);
            }
          });

  private Upstream() {}

  /** The Java processes of one run of Maven share the files, and the next run makes its own. */
  private static Path madeOncePerRun() throws IOException, InterruptedException {
    Path folder = Files.createDirectories(Path.of("target")).toAbsolutePath().resolve("upstream");
    Path done =
        folder.resolve("done " + System.getProperty("run.id", UUID.randomUUID().toString()));
    try (var lock = FileChannel.open(folder.resolveSibling("upstream.lock"), CREATE, WRITE);
        var _ = lock.lock()) {
      if (!Files.exists(done)) {
        Io.deleteQuietly(folder);
        Tools.python(
            Files.createDirectory(folder),
            Tools.PYTHON_SOURCES.resolve("executorch_debugger.py").toString(),
            ".",
            "simple,8a8w,htp",
            "simple,fp16,htp",
            "topk,8a8w,htp",
            "topk,fp16,htp",
            "simple,8a8w,lpai",
            SPLIT,
            "cube,16a8w,htp",
            "recalibrated_cube,16a8w,htp",
            "cube,fp16,htp",
            "retrained_cube,fp16,htp");
        Files.createFile(done);
      }
    }
    return folder;
  }

  /** A folder with the files pte, record, dump and buffer. */
  static Path files(String name) {
    return FOLDER.get().resolve(name);
  }

  /** Copies some of a case's files. */
  @CanIgnoreReturnValue
  static Path copy(String name, Path folder, String... files) throws IOException {
    Files.createDirectories(folder);
    for (String file : files) {
      Files.copy(
          files(name).resolve(file), folder.resolve(file), StandardCopyOption.REPLACE_EXISTING);
    }
    return folder;
  }

  static JsonNode sqnrByNode(String name) {
    return Json.read(files(name + ".json"));
  }

  static Report open(Path folder, CompareOption... options) {
    return new Report(
        DumpImporter.report(() -> Tools.SHARED, folder.toString(), Optional.empty(), options));
  }

  static Report openWithoutPython(Path folder) {
    return new Report(
        DumpImporter.report(
            () -> new Session(Installation.from(Map.of())), folder.toString(), Optional.empty()));
  }

  /** Writes a zip again, uncompressed and with right checksums, after a change to each entry. */
  static void rewrite(Path from, Path to, BiFunction<String, byte[], byte[]> change)
      throws IOException {
    var bytes = new ByteArrayOutputStream();
    try (var zip = new ZipFile(from.toFile());
        var out = new ZipOutputStream(bytes)) {
      for (ZipEntry entry : Collections.list(zip.entries())) {
        byte[] content = change.apply(entry.getName(), zip.getInputStream(entry).readAllBytes());
        var stored = new ZipEntry(entry.getName());
        stored.setMethod(ZipEntry.STORED);
        stored.setSize(content.length);
        stored.setCrc(Hashing.crc32().hashBytes(content).padToLong());
        out.putNextEntry(stored);
        out.write(content);
      }
    }
    Files.deleteIfExists(to);
    Files.write(to, bytes.toByteArray());
  }
}
