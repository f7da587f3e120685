package ginja.it.store;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * For servers that are slow to take a thousand objects. That test runs in {@code ./dev versions}.
 */
abstract class EmulatorContract extends BucketContract {
    EmulatorContract(StoreServer server) {
        super(server);
    }

    @Override
    @Test
    @Tag("wide")
    @Tag("every-version")
    void listingAndDeletingGoBeyondOnePage() {
        super.listingAndDeletingGoBeyondOnePage();
    }

    @Test
    void deletingGoesBeyondOneBatch() {
        List<String> keys = IntStream.range(0, 260).mapToObj("1/wal/%012d"::formatted).toList();
        IntStream.of(0, 99, 100, 255, 256, 258, 259)
                .forEach(index -> store.create(keys.get(index), new byte[1]));

        store.delete(keys.subList(0, 259));

        assertThat(keys(store.list("", "", 10))).containsExactly(keys.get(259));
    }
}
