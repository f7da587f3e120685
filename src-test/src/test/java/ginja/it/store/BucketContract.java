package ginja.it.store;

import static org.assertj.core.api.Assertions.assertThat;

import ginja.core.store.ObjectStore;
import java.util.List;
import org.junit.jupiter.api.Test;

/** What the core relies on in every store that is a prefix of a bucket. */
abstract class BucketContract extends ObjectStoreContract {
    private final StoreServer server;
    private final String bucket;

    BucketContract(StoreServer server) {
        this.server = server;
        this.bucket = server.newBucket();
    }

    @Override
    protected ObjectStore open(String name) {
        return server.open(bucket, name);
    }

    @Test
    void aFolderMadeInAConsoleIsStillEmpty() {
        try (ObjectStore wholeBucket = open("")) {
            wholeBucket.put("db/", new byte[0]);
        }

        assertThat(store.list("", "", 1)).isEmpty();
    }

    @Test
    void aPrefixMayHoldSpacesSignsAndAccents() {
        try (ObjectStore odd = open("café/a b+c&d 5%");
                ObjectStore wholeBucket = open("")) {
            odd.create("root/1", bytes("x"));

            assertThat(odd.get("root/1")).hasValue(bytes("x"));
            assertThat(keys(odd.list("root/", "root/0", 5))).containsExactly("root/1");
            assertThat(keys(wholeBucket.list("", "", 5))).containsExactly("café/a b+c&d 5%/root/1");

            odd.delete(List.of("root/1"));

            assertThat(wholeBucket.list("", "", 5)).isEmpty();
        }
    }
}
