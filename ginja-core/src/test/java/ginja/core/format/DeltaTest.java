package ginja.core.format;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import java.util.HexFormat;
import java.util.Random;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

class DeltaTest {
    @Property(tries = 300)
    void aDeltaTurnsTheOldBytesIntoTheNewAndMayBeAppliedTwice(@ForAll long seed) {
        Random random = new Random(seed);
        byte[] before = new byte[1 + random.nextInt(random.nextBoolean() ? 300 : 300_000)];
        random.nextBytes(before);
        byte[] after = before.clone();
        for (int change = random.nextInt(5); change > 0; change--) {
            int from = random.nextInt(after.length);
            int length =
                    1
                            + random.nextInt(
                                    Math.min(
                                            after.length - from,
                                            random.nextBoolean() ? 8 : 140_000));
            IntStream.range(from, from + length)
                    .forEach(at -> after[at] ^= (byte) random.nextInt(4));
        }

        Delta.between(before, after)
                .ifPresent(
                        delta -> {
                            byte[] patched = before.clone();
                            Delta.apply(delta, patched);
                            Delta.apply(delta, patched);
                            assertThat(patched).isEqualTo(after);
                            assertThat(Delta.fits(delta, after.length)).isTrue();
                            assertThat(delta.length).isLessThan(after.length);
                        });
    }

    @Test
    void onlyTheChangedRangesAreKept() {
        byte[] after = new byte[200_000];
        after[3] = 1;
        after[5] = 2;
        after[199_999] = 3;
        byte[] delta = Delta.between(new byte[after.length], after).orElseThrow();
        assertThat(HexFormat.of().formatHex(delta))
                .isEqualTo("00030003010002" + "ffff0000".repeat(3) + "0d3c000103");
        assertThat(Delta.fits(delta, after.length - 1)).isFalse();
        assertThat(Delta.fits(Arrays.copyOf(delta, delta.length - 1), after.length)).isFalse();
    }

    @Test
    void anEqualWriteHasNoRangesAndAWhollyNewOneNoDelta() {
        assertThat(Delta.between(new byte[9], new byte[9]).orElseThrow()).isEmpty();
        assertThat(Delta.between(new byte[4], new byte[] {1, 2, 3, 4})).isEmpty();
    }
}
