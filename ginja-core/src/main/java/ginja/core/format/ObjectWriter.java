package ginja.core.format;

import ginja.core.GinjaException;
import ginja.core.disk.RelativePath;
import ginja.core.store.ObjectStore;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.UUID;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** Builds one object: big-endian fields, cut into frames that are compressed and sealed alone. */
public final class ObjectWriter {
    private static final int FIRST_BUFFER_BYTES = 16 << 10;

    private final Keyring.Sealer sealer;
    private final List<byte[]> parts = new ArrayList<>();

    private final ByteBuffer number = ByteBuffer.allocate(Long.BYTES);
    private byte[] pending = new byte[FIRST_BUFFER_BYTES];
    private int pendingBytes;
    private int frames;
    private int sizeBytes;

    /** The salt is random, and never used for another object. */
    public ObjectWriter(Keyring keyring, String name, byte[] salt) {
        byte[] header = Format.header(salt);
        this.sealer = keyring.sealer(name, header);
        addPart(header);
    }

    public ObjectWriter putByte(int value) {
        return putRaw(number.put(0, (byte) value).array(), 0, 1);
    }

    public ObjectWriter putBoolean(boolean value) {
        return putByte(value ? 1 : 0);
    }

    public ObjectWriter putInt(int value) {
        return putRaw(number.putInt(0, value).array(), 0, Integer.BYTES);
    }

    public ObjectWriter putLong(long value) {
        return putRaw(number.putLong(0, value).array(), 0, Long.BYTES);
    }

    public ObjectWriter putId(UUID id) {
        return putLong(id.getMostSignificantBits()).putLong(id.getLeastSignificantBits());
    }

    public ObjectWriter putTime(Instant time) {
        return putLong(time.getEpochSecond() * 1_000_000 + time.getNano() / 1_000);
    }

    public ObjectWriter putBytes(byte[] bytes) {
        if (bytes.length > Format.MAX_FIELD_BYTES) {
            throw new IllegalArgumentException("no reader would accept this field");
        }
        return putInt(bytes.length).putRaw(bytes, 0, bytes.length);
    }

    public ObjectWriter putText(String text) {
        return putBytes(text.getBytes(StandardCharsets.UTF_8));
    }

    public ObjectWriter putPath(RelativePath path) {
        return putBytes(path.toBytes());
    }

    public <T> ObjectWriter putOptional(@Nullable T value, BiConsumer<T, ObjectWriter> encoder) {
        putBoolean(value != null);
        if (value != null) {
            encoder.accept(value, this);
        }
        return this;
    }

    public <T> ObjectWriter putList(List<T> values, BiConsumer<T, ObjectWriter> encoder) {
        putInt(values.size());
        values.forEach(value -> encoder.accept(value, this));
        return this;
    }

    public ObjectWriter putRaw(byte[] bytes, int offset, int length) {
        for (int done = 0; done < length; ) {
            if (pendingBytes == Format.FRAME_BYTES) {
                endFrame();
            }
            int part = Math.min(length - done, Format.FRAME_BYTES - pendingBytes);
            if (pendingBytes + part > pending.length) {
                pending = Arrays.copyOf(pending, Format.FRAME_BYTES);
            }
            System.arraycopy(bytes, offset + done, pending, pendingBytes, part);
            pendingBytes += part;
            done += part;
        }
        return this;
    }

    /** Ends the frame being filled, so that what follows can be read alone. Returns its offset. */
    public int endFrame() {
        if (pendingBytes > 0) {
            seal(false);
        }
        return sizeBytes;
    }

    /** How many frames have been ended. */
    public int frames() {
        return frames;
    }

    public byte[] finish() {
        seal(true);
        if (sizeBytes > ObjectStore.MAX_OBJECT_BYTES || frames > Format.MAX_FRAMES) {
            throw new GinjaException(
                    "an object would be larger than a restore accepts",
                    "only a directory of millions of files does that: move some of them out");
        }
        ByteBuffer object = ByteBuffer.allocate(sizeBytes);
        parts.forEach(object::put);
        return object.array();
    }

    private void seal(boolean last) {
        byte[] sealed = sealer.seal(frames, last, Compression.compress(pending, pendingBytes));
        int prefix = sealed.length | (last ? Format.LAST_FRAME : 0);
        addPart(ByteBuffer.allocate(Integer.BYTES).putInt(prefix).array());
        addPart(sealed);
        pendingBytes = 0;
        frames++;
    }

    private void addPart(byte[] part) {
        parts.add(part);
        sizeBytes += part.length;
    }
}
