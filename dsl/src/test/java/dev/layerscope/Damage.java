package dev.layerscope;

import dev.layerscope.api.LayerscopeException;
import dev.layerscope.importer.RunFiles;
import dev.layerscope.io.Io;
import dev.layerscope.session.Session;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Seeded damage to files. Its {@code main} opens a damaged dump again and again, under a small
 * heap.
 */
final class Damage {
  private static final int[] EXTREMES = {0, -1, Integer.MAX_VALUE, Integer.MIN_VALUE, 1 << 28};

  private Damage() {}

  static byte[] truncate(byte[] bytes, Random random) {
    return Arrays.copyOf(bytes, position(bytes, random));
  }

  /**
   * Flips a bit, replaces a few bytes, or writes a number that makes a length or an offset absurd.
   */
  static byte[] corrupt(byte[] whole, Random random) {
    byte[] bytes = whole.clone();
    int at = position(bytes, random);
    switch (bytes.length < 4 ? -1 : random.nextInt(3)) {
      case 0 -> bytes[at] ^= (byte) (1 << random.nextInt(8));
      case 1 ->
          IntStream.range(0, 4)
              .forEach(_ -> bytes[position(bytes, random)] = (byte) random.nextInt());
      case 2 ->
          ByteBuffer.wrap(bytes)
              .order(ByteOrder.LITTLE_ENDIAN)
              .putInt(
                  Math.min(at, bytes.length - 4) & ~3, EXTREMES[random.nextInt(EXTREMES.length)]);
      default -> {}
    }
    return bytes;
  }

  /** Structure is mostly at a file's ends. */
  private static int position(byte[] bytes, Random random) {
    int offset =
        random.nextInt(
            Math.max(1, random.nextBoolean() ? bytes.length : Math.min(bytes.length, 2048)));
    return random.nextInt(4) > 0 ? offset : Math.max(0, bytes.length - 1 - offset);
  }

  /** A mapped file is replaced, and not written over. */
  static void replace(Path file, byte[] bytes) throws IOException {
    Files.delete(file);
    Files.write(file, bytes);
  }

  /**
   * What Java reads of a folder: each tensor's name, type and content, and the ETRecord's
   * constants.
   */
  private static List<String> contents(Path folder) {
    Report report = Upstream.openWithoutPython(folder);
    RunFiles recording = RunFiles.in(folder);
    var found = new ArrayList<>(recording.missing());
    report.results().layers().forEach(layer -> found.add(layer.toString()));
    recording.program().ifPresent(program -> found.add(program.toString() + program.sdkVersion()));
    recording
        .graph()
        .ifPresent(
            etRecord -> {
              found.add(etRecord.scales().toString());
              Stream.concat(
                      new TreeMap<>(etRecord.constants()).values().stream(),
                      etRecord.inputs().stream().flatMap(List::stream))
                  .filter(tensor -> tensor.type().bytes() < 1 << 20)
                  .forEach(
                      tensor ->
                          found.add(
                              Arrays.toString(
                                  tensor
                                      .stored(
                                          () ->
                                              Io.get(
                                                  "make a folder",
                                                  () -> Files.createTempDirectory(folder, "copy")))
                                      .read()
                                      .toArray())));
            });
    return found;
  }

  /**
   * Takes a folder, one of its files, a kind of damage and a number of rounds. Prints how many were
   * refused.
   */
  public static void main(String[] arguments) throws IOException {
    Session.listen(_ -> {});
    Path folder = Path.of(arguments[0]);
    List<String> right = contents(folder);
    for (int i = 2; i < arguments.length; i += 2) {
      System.out.println(
          arguments[i]
              + " "
              + arguments[i + 1]
              + " "
              + refusals(
                  folder.resolve(arguments[i]),
                  arguments[i + 1],
                  Integer.parseInt(arguments[1]),
                  right));
    }
  }

  private static int refusals(Path file, String kind, int rounds, List<String> right)
      throws IOException {
    byte[] whole = Files.readAllBytes(file);
    int refused = 0;
    for (int seed = 0; seed < rounds; seed++) {
      var random = new Random(seed * 7919L);
      replace(
          file,
          kind.equals("truncate")
              ? truncate(whole, random)
              : kind.equals("corrupt") ? corrupt(whole, random) : whole);
      if (kind.equals("inside")) {
        Upstream.rewrite(
            file,
            file,
            (_, bytes) ->
                random.nextInt(6) > 0
                    ? bytes
                    : random.nextInt(4) > 0 ? corrupt(bytes, random) : truncate(bytes, random));
      }
      try {
        List<String> found = contents(file.getParent());
        boolean saidMissing = found.getFirst().startsWith("The");
        refused += saidMissing ? 1 : 0;
        // Only the ETRecord has checksums. Elsewhere, a changed name or value is as good as the
        // real one.
        if (!saidMissing
            && (kind.equals("truncate") || (kind.equals("corrupt") && file.endsWith("record")))
            && !found.equals(right)) {
          throw new IllegalStateException("a wrong answer");
        }
      } catch (LayerscopeException e) {
        refused++;
      } catch (RuntimeException | Error e) {
        throw new AssertionError("%s, %s, seed %s".formatted(file.getFileName(), kind, seed), e);
      }
    }
    replace(file, whole);
    return refused;
  }
}
