package ginja.core.restore;

import static org.assertj.core.api.Assertions.assertThat;

import ginja.core.disk.FileStatus;
import ginja.core.disk.OpenFile;
import ginja.core.disk.Owner;
import ginja.core.disk.RelativePath;
import ginja.core.format.Pages;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

class OverlayTest {
    private static final int MAX_BYTES = 6 * Pages.BYTES;

    @Property(tries = 300)
    void itBehavesAsAPlainFileAndChangesItsBaseOnlyAtTheMerge(@ForAll long seed) {
        Random random = new Random(seed);
        byte[] original = bytes(random, MAX_BYTES);
        MemoryFile base = new MemoryFile(original);
        MemoryFile model = new MemoryFile(original);
        model.truncate(random.nextInt(MAX_BYTES));
        // As a resumed restore finds it: the right size, and any bytes.
        MemoryFile staged = new MemoryFile(bytes(random, MAX_BYTES));
        staged.truncate(model.bytes.length);
        Overlay overlay =
                new Overlay(RelativePath.of("base"), Math.min(original.length, model.bytes.length));
        OpenFile file = overlay.open(staged, base);

        for (int step = 0; step < 12; step++) {
            int at =
                    random.nextBoolean()
                            ? random.nextInt(MAX_BYTES)
                            : random.nextInt(6) * Pages.BYTES;
            byte[] written = bytes(random, random.nextBoolean() ? 50 : 3 * Pages.BYTES);
            boolean truncates = random.nextInt(4) == 0;
            for (OpenFile each : List.of(file, model)) {
                if (truncates) {
                    each.truncate(at);
                } else {
                    each.writeFully(ByteBuffer.wrap(written), at);
                }
            }
            byte[] read = new byte[2 * MAX_BYTES];
            assertThat(Arrays.copyOf(read, file.read(ByteBuffer.wrap(read), 0)))
                    .isEqualTo(model.bytes);
        }
        assertThat(base.bytes).isEqualTo(original);
        overlay.merge(staged, base);
        assertThat(base.bytes).isEqualTo(model.bytes);
    }

    private static byte[] bytes(Random random, int bound) {
        byte[] bytes = new byte[random.nextInt(bound)];
        random.nextBytes(bytes);
        return bytes;
    }

    private static final class MemoryFile implements OpenFile {
        byte[] bytes;

        MemoryFile(byte[] bytes) {
            this.bytes = bytes.clone();
        }

        @Override
        public int read(ByteBuffer into, long offset) {
            int length = (int) Math.max(0, Math.min(into.remaining(), bytes.length - offset));
            into.put(into.position(), bytes, (int) Math.min(offset, bytes.length), length);
            return length;
        }

        @Override
        public int write(ByteBuffer from, long offset) {
            truncate(Math.max(bytes.length, offset + from.remaining()));
            from.get(from.position(), bytes, (int) offset, from.remaining());
            return from.remaining();
        }

        @Override
        public void truncate(long sizeBytes) {
            bytes = Arrays.copyOf(bytes, (int) sizeBytes);
        }

        @Override
        public FileStatus status() {
            return new FileStatus(
                    1,
                    0x8000,
                    1,
                    Owner.DEFAULT,
                    0,
                    bytes.length,
                    0,
                    Instant.EPOCH,
                    Instant.EPOCH,
                    Instant.EPOCH);
        }

        @Override
        public void allocate(int mode, long offset, long length) {
            throw new UnsupportedOperationException();
        }

        @Override
        public void sync(boolean dataOnly) {}

        @Override
        public void close() {}
    }
}
