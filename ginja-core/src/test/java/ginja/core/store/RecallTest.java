package ginja.core.store;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Optional;
import org.junit.jupiter.api.Test;

class RecallTest {
    private static final Recall.Part PART = new Recall.Part("key", 0, -1);

    private final Recall recall = new Recall();
    private int downloads;

    @Test
    void aRehearsedDownloadServesOneMoreRead() {
        recall.keepDuring(() -> read(PART, 10));
        assertThat(read(PART, 10).orElseThrow()).hasSize(10);
        assertThat(downloads).isEqualTo(1);
        read(PART, 10);
        read(PART, 10);
        assertThat(downloads).isEqualTo(3);
    }

    @Test
    void anotherRangeOrAMissingObjectIsAskedForAgain() {
        recall.keepDuring(() -> recall.read(PART, Optional::empty));
        recall.keepDuring(() -> read(new Recall.Part("key", 0, 5), 5));
        assertThat(read(PART, 10).orElseThrow()).hasSize(10);
    }

    @Test
    void nothingIsKeptPastTheLimitOrOnceForgotten() {
        recall.keepDuring(() -> read(PART, 33 << 20));
        read(PART, 1);
        recall.forget();
        recall.keepDuring(() -> read(PART, 1));
        recall.forget();
        read(PART, 1);
        assertThat(downloads).isEqualTo(4);
    }

    private Optional<byte[]> read(Recall.Part part, int bytes) {
        return recall.read(
                part,
                () -> {
                    downloads++;
                    return Optional.of(new byte[bytes]);
                });
    }
}
