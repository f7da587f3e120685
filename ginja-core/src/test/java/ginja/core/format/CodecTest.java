package ginja.core.format;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import ginja.core.DamageException;
import ginja.core.disk.RelativePath;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.Tag;

/** What holds for every kind of object. */
@Tag("invariant-20")
@Tag("invariant-21")
class CodecTest {
    @Provide
    Arbitrary<Codec<?>> codecs() {
        return Arbitraries.of(Codec.ALL);
    }

    @Property(seed = "1", tries = 400)
    void everyValueComesBackAsItWasWritten(
            @ForAll("codecs") Codec<?> codec, @ForAll Sealed sealed, @ForAll Random random) {
        assertRoundTrip(codec, sealed, new Values(random));
    }

    @Property(seed = "1", tries = 30)
    void everyKindOfLogRecordComesBackAsItWasWritten(@ForAll Sealed sealed, @ForAll Random random) {
        Values values = new Values(random);
        for (Class<?> kind : LogRecord.class.getPermittedSubclasses()) {
            LogObject.Entry entry = new LogObject.Entry(values.time(), values.record(kind));
            byte[] object = LogObject.encode(sealed.writer(), values.header(), List.of(entry));

            LogObject.Entry read = Codec.LOG.decode(sealed, object).entries().get(0);

            assertThat(read.record()).isInstanceOf(kind);
            assertThat(read).usingRecursiveComparison().isEqualTo(entry);
        }
    }

    @Property(seed = "1", tries = 8)
    void everyFlippedBitIsRefused(
            @ForAll("codecs") Codec<?> codec, @ForAll Sealed sealed, @ForAll Random random) {
        byte[] object = codec.sample(sealed, new Values(random));
        for (int bit = 0; bit < object.length * 8; bit++) {
            byte[] flipped = object.clone();
            flipped[bit / 8] ^= (byte) (1 << bit % 8);
            assertThatThrownBy(() -> codec.decode(sealed, flipped), "bit %d", bit)
                    .isInstanceOf(DamageException.class);
        }
    }

    @Property(seed = "1", tries = 16)
    void everyOtherLengthOfAnObjectOrItsPlaintextIsDamage(
            @ForAll("codecs") Codec<?> codec, @ForAll Sealed sealed, @ForAll Random random) {
        byte[] object = codec.sample(sealed, new Values(random));
        otherLengths(object).forEach(cut -> assertDamaged(codec, sealed, cut));
        otherLengths(sealed.plaintext(object))
                .forEach(cut -> assertDamaged(codec, sealed, sealed.seal(cut)));
    }

    @Property(seed = "1", tries = 300)
    @Tag("invariant-14")
    void aSealIsNeverLargerThanItsLimit(@ForAll Sealed sealed, @ForAll Random random) {
        byte[] seal = LogObject.encodeSeal(sealed.writer(), new Values(random).id());

        assertThat(seal.length).isLessThanOrEqualTo(LogObject.MAX_SEAL_BYTES);
        assertThat(LogObject.readHeader(sealed.reader(seal))).isEmpty();
    }

    @Example
    @Tag("invariant-8")
    void aPathOutsideTheDatabaseIsDamage() {
        Sealed sealed = Sealed.CHECKSUMMED;
        for (String path :
                List.of("..", "a/../..", "/etc", "a/", "a\0", ".ginja-state", ".ginja-restore/1")) {
            byte[] object = sealed.writer().putBytes(path.getBytes(ISO_8859_1)).finish();
            assertThatThrownBy(() -> sealed.reader(object).getPath(), path)
                    .isInstanceOf(DamageException.class)
                    .hasMessageContaining("names a path outside the database");
        }
    }

    @Example
    void aRecordThatRemovesTheWholeDirectoryIsDamage() {
        Values values = new Values(new Random(1));
        LogRecord unlink = new LogRecord.Unlink(RelativePath.ROOT);
        List<LogObject.Entry> entries = List.of(new LogObject.Entry(values.time(), unlink));
        Sealed sealed = Sealed.CHECKSUMMED;

        assertDamaged(
                Codec.LOG, sealed, LogObject.encode(sealed.writer(), values.header(), entries));
    }

    private static <T> void assertRoundTrip(Codec<T> codec, Sealed sealed, Values values) {
        T value = codec.generator().apply(values);
        assertThat(codec.decode(sealed, codec.encode(sealed, value)))
                .usingRecursiveComparison()
                .isEqualTo(value);
    }

    private static void assertDamaged(Codec<?> codec, Sealed sealed, byte[] object) {
        assertThatThrownBy(() -> codec.decode(sealed, object))
                .isInstanceOf(DamageException.class)
                .hasMessageContaining(Sealed.NAME);
    }

    private static Stream<byte[]> otherLengths(byte[] bytes) {
        return IntStream.rangeClosed(0, bytes.length + 8)
                .filter(length -> length != bytes.length)
                .mapToObj(length -> Arrays.copyOf(bytes, length));
    }
}
