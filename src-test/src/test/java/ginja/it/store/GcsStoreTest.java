package ginja.it.store;

import org.junit.jupiter.api.Tag;

@Tag("fake-gcs")
class GcsStoreTest extends EmulatorContract {
    GcsStoreTest() {
        super(FakeGcsServer.shared());
    }
}
