package ginja.processors.innodb;

import ginja.core.disk.RelativePath;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.zip.CRC32C;

/**
 * Finds in MariaDB's redo the first record that names a tablespace by its absolute path. It comes
 * before any sign in the data directory, and a server that recovers from it alone rolls the table
 * back, and deletes the original's file.
 */
final class RemoteFiles {
    private static final String SUFFIX = ".ibd";

    /** The page number, which is 0, and the path's first byte. */
    private static final String ABSOLUTE = "\0/";

    /** The type, the length and the tablespace's id. */
    private static final int MAX_HEAD_BYTES = 9;

    /** The top two bits of a record about a file. FILE_MODIFY comes first, and stands alone. */
    private static final int FILE_RECORD = 0x80;

    private static final int TAIL_BYTES = 1024;

    /** The kernel may hand a write over in parts. */
    private String tail = "";

    private long end;

    Optional<String> namedBy(long offset, ByteBuffer bytes) {
        byte[] copy = new byte[bytes.limit()];
        bytes.get(0, copy);
        String text = (offset == end ? tail : "") + new String(copy, StandardCharsets.ISO_8859_1);
        tail = text.substring(Math.max(0, text.length() - TAIL_BYTES));
        end = offset + copy.length;
        for (int at = text.indexOf(SUFFIX); at >= 0; at = text.indexOf(SUFFIX, at + 1)) {
            int from = Math.max(0, at - TAIL_BYTES);
            int path = from + text.substring(from, at).lastIndexOf(ABSOLUTE) + 1;
            int pathEnd = at + SUFFIX.length();
            if (path > from && isRecord(text, path, pathEnd)) {
                return Optional.of(RelativePath.display(text.substring(path, pathEnd)));
            }
        }
        return Optional.empty();
    }

    /** A row may hold such a path too, but not with its checksum after it. */
    private static boolean isRecord(String text, int path, int pathEnd) {
        int sumEnd = pathEnd + 1 + Integer.BYTES;
        if (sumEnd > text.length()) {
            return false;
        }
        int stored =
                ByteBuffer.wrap(
                                text.substring(pathEnd + 1, sumEnd)
                                        .getBytes(StandardCharsets.ISO_8859_1))
                        .getInt();
        return IntStream.range(Math.max(0, path - 1 - MAX_HEAD_BYTES), path - 1)
                .filter(start -> (text.charAt(start) & 0xC0) == FILE_RECORD)
                .anyMatch(
                        start -> {
                            CRC32C crc = new CRC32C();
                            crc.update(
                                    text.substring(start, pathEnd)
                                            .getBytes(StandardCharsets.ISO_8859_1));
                            return (int) crc.getValue() == stored;
                        });
    }
}
