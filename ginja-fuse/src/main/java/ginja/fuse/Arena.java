package ginja.fuse;

import static ginja.fuse.Libc.MEMORY;

import java.util.ArrayList;
import java.util.List;

/** Native memory that is freed all at once. For one thread at a time. */
final class Arena implements AutoCloseable {
    private final List<Long> blocks = new ArrayList<>();

    /** The address of that many zeros. */
    long allocate(long bytes) {
        return allocate(bytes, true);
    }

    /** The address of that many bytes, for a caller that fills them. */
    long reserve(long bytes) {
        return allocate(bytes, false);
    }

    private long allocate(long bytes, boolean zeroed) {
        long address = MEMORY.allocateMemory(Math.max(1, bytes), zeroed);
        if (address == 0) {
            throw Errno.failure(Errno.ENOMEM, "allocate", bytes + " bytes");
        }
        blocks.add(address);
        return address;
    }

    /** A C string from one byte in each char. */
    long string(String raw) {
        byte[] bytes = Libc.string(raw);
        long address = allocate(bytes.length);
        MEMORY.putByteArray(address, bytes, 0, bytes.length);
        return address;
    }

    /** An array of C strings that ends in a null, like {@code argv}. */
    long strings(List<String> raws) {
        return longs(raws.stream().mapToLong(this::string).toArray());
    }

    /** An array of 64-bit fields, with a zero after the last. */
    long longs(long... values) {
        long address = allocate((values.length + 1L) * Long.BYTES);
        MEMORY.putLongArray(address, values, 0, values.length);
        return address;
    }

    @Override
    public void close() {
        blocks.forEach(MEMORY::freeMemory);
        blocks.clear();
    }
}
