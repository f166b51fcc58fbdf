package dev.layerscope.bundle;

import static java.util.Objects.requireNonNull;

import com.google.common.hash.Hashing;
import com.google.common.hash.HashingInputStream;
import com.google.common.io.ByteStreams;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.io.Io;
import dev.layerscope.tensor.Npy;
import dev.layerscope.tensor.Tensor;
import dev.layerscope.text.Numbers;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.zip.CRC32;
import java.util.zip.CheckedInputStream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipException;
import java.util.zip.ZipFile;
import tools.jackson.databind.DeserializationFeature;
import tools.jackson.databind.json.JsonMapper;

/** Reads files from a bundle's untrusted zip. Each read opens the zip and closes it again. */
record BundleFile(Path path) {
  private static final long MOST_JSON_BYTES = 256L << 20;
  private static final long MOST_TENSOR_BYTES = 16L << 30;

  private static final JsonMapper STRICT =
      JsonMapper.builder().enable(DeserializationFeature.FAIL_ON_NULL_CREATOR_PROPERTIES).build();

  <T> T json(String name, Optional<String> checksum, Class<T> type) {
    var bytes = new ByteArrayOutputStream();
    copy(name, checksum, Math.min(MOST_JSON_BYTES, Runtime.getRuntime().maxMemory() / 8), bytes);
    return Io.interpreting(
        () -> requireNonNull(STRICT.readValue(bytes.toByteArray(), type)),
        failure -> damaged(name + " makes no sense (" + failure + ")"));
  }

  Tensor tensor(String name, String checksum) {
    return Io.get(
        "unpack " + name + " from " + path,
        () -> {
          Path unpacked = Files.createTempFile("layerscope-", ".npy");
          try {
            try (OutputStream out = Files.newOutputStream(unpacked)) {
              copy(name, Optional.of(checksum), MOST_TENSOR_BYTES, out);
            }
            return Io.interpreting(
                () -> Npy.read(unpacked), failure -> damaged(name + " is no tensor"));
          } finally {
            if (!unpacked.toFile().delete()) {
              unpacked.toFile().deleteOnExit(); // Windows keeps a file that is mapped.
            }
          }
        });
  }

  private void copy(String name, Optional<String> checksum, long limit, OutputStream to) {
    Io.run(
        "read " + path,
        () -> {
          try (var zip = new ZipFile(path.toFile())) {
            ZipEntry entry = zip.getEntry(name);
            if (entry == null) {
              throw damaged("it has no " + name);
            }
            if (entry.getSize() > limit) {
              throw new LayerscopeException(
                  "Cannot open %s: %s unpacks to %s, and the limit is %s. If the bundle is genuine, give Java more memory with -Xmx."
                      .formatted(
                          path,
                          name,
                          Numbers.megabytes(entry.getSize()),
                          Numbers.megabytes(limit)));
            }
            var checked =
                new CheckedInputStream(
                    ByteStreams.limit(zip.getInputStream(entry), Math.max(0, entry.getSize())),
                    new CRC32());
            var hashing = new HashingInputStream(Hashing.sha256(), checked);
            hashing.transferTo(to);
            if (checked.getChecksum().getValue() != entry.getCrc()
                || checksum.filter(sum -> !sum.equals(hashing.hash().toString())).isPresent()) {
              throw damaged(name + " has changed since it was saved");
            }
          } catch (ZipException | EOFException | IllegalArgumentException e) {
            throw damaged("it is not a whole zip file (" + e.getMessage() + ")");
          }
        });
  }

  LayerscopeException damaged(String problem) {
    return new LayerscopeException(
        "Cannot open the bundle %s: %s. Copy it again, as a binary file, or ask for it to be saved again."
            .formatted(path, problem));
  }
}
