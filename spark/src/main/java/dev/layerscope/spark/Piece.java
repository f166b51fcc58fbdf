package dev.layerscope.spark;

import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A part of a file in a task's result.
 *
 * @param attempt the attempt at the task that made it
 * @param number its position among the result's pieces
 * @param count how many pieces the result has
 */
@SuppressWarnings("ArrayRecordComponent") // Pieces are never compared.
record Piece(long attempt, int number, int count, String file, long offset, byte[] bytes)
    implements Serializable {
  static final int BYTES = 8 << 20;

  private record Start(File file, long offset) {}

  /** The pieces of a folder's files. Each is read when it is asked for. */
  static Iterator<Piece> read(Path folder, long attempt) throws IOException {
    var starts = new ArrayList<Start>();
    for (Path path : files(folder)) {
      for (long offset = 0; offset == 0 || offset < Files.size(path); offset += BYTES) {
        starts.add(new Start(path.toFile(), offset));
      }
    }
    return IntStream.range(0, starts.size())
        .mapToObj(number -> read(starts.get(number), attempt, number, starts.size()))
        .iterator();
  }

  private static Piece read(Start start, long attempt, int number, int count) {
    try (var in = new RandomAccessFile(start.file(), "r")) {
      var bytes = new byte[(int) Math.min(BYTES, in.length() - start.offset())];
      in.seek(start.offset());
      in.readFully(bytes);
      return new Piece(attempt, number, count, start.file().getName(), start.offset(), bytes);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static void write(List<Piece> pieces, Path folder) throws IOException {
    for (Piece piece : pieces) {
      File file = folder.resolve(Path.of(piece.file()).getFileName()).toFile();
      try (var out = new RandomAccessFile(file, "rw")) {
        out.seek(piece.offset());
        out.write(piece.bytes());
      }
    }
  }

  static void empty(Path folder) throws IOException {
    for (Path file : files(folder)) {
      Files.delete(file);
    }
  }

  private static List<Path> files(Path folder) throws IOException {
    try (Stream<Path> entries = Files.list(folder)) {
      return entries.toList();
    }
  }
}
