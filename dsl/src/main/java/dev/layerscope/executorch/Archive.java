package dev.layerscope.executorch;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import dev.layerscope.api.LayerscopeException;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.zip.CRC32;
import org.apache.commons.compress.archivers.zip.ZipArchiveEntry;
import org.apache.commons.compress.archivers.zip.ZipFile;

/** An uncompressed zip, which may be inside another zip. Its entries are mapped, not copied. */
final class Archive {
  static final String ENTRY = "PK\3\4";
  static final int NAME_OFFSET = 30;

  private static final int BLOCK = 1 << 20;

  private record Member(long offset, long size, long crc, boolean stored) {}

  private final Region region;
  private final Map<String, Member> members = new LinkedHashMap<>();

  Archive(Region region) {
    this.region = region;
    try (ZipFile zip = ZipFile.builder().setSeekableByteChannel(new RegionChannel(region)).get()) {
      List<ZipArchiveEntry> entries = Collections.list(zip.getEntries());
      Set<Long> starts =
          entries.stream().map(ZipArchiveEntry::getLocalHeaderOffset).collect(toSet());
      for (ZipArchiveEntry entry : entries) {
        // The directory has no checksum, so check that each entry repeats its name, and that an
        // entry which follows it is listed too.
        long end = entry.getDataOffset() + entry.getCompressedSize();
        if (!region.hasAt(entry.getLocalHeaderOffset() + NAME_OFFSET, entry.getName())
            || (region.hasAt(end, ENTRY) && !starts.contains(end))) {
          throw region.damaged("its zip directory does not fit its entries");
        }
        boolean stored = entry.getMethod() == ZipArchiveEntry.STORED;
        var member = new Member(entry.getDataOffset(), entry.getSize(), entry.getCrc(), stored);
        members.put(entry.getName(), member);
      }
    } catch (IOException | IllegalArgumentException | IndexOutOfBoundsException e) {
      throw region.damaged("its zip directory cannot be read");
    }
  }

  Set<String> names() {
    return members.keySet();
  }

  /** An entry whose checksum is right. */
  Region checked(String name) {
    Region data = unchecked(name);
    var crc = new CRC32();
    var block = new byte[(int) Math.min(BLOCK, data.size())];
    for (long at = 0; at < data.size(); at += BLOCK) {
      int count = (int) Math.min(BLOCK, data.size() - at);
      MemorySegment.copy(data.bytes(), JAVA_BYTE, at, block, 0, count);
      crc.update(block, 0, count);
    }
    if (crc.getValue() != requireNonNull(members.get(name)).crc()) {
      throw region.damaged("the checksum of '" + name + "' is wrong");
    }
    return data;
  }

  /** An entry of an archive that has been checked as a whole. */
  Region unchecked(String name) {
    Member member = members.get(name);
    if (member == null) {
      throw region.damaged("it has no '" + name + "'");
    }
    if (!member.stored()) {
      throw new LayerscopeException(
          "Cannot read %s: '%s' in it is compressed or damaged. Give the file as ExecuTorch wrote it, not zipped again."
              .formatted(region.file(), name));
    }
    return region.slice(member.offset(), member.size());
  }
}
