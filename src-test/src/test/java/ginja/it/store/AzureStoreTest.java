package ginja.it.store;

import org.junit.jupiter.api.Tag;

@Tag("azurite")
class AzureStoreTest extends EmulatorContract {
    AzureStoreTest() {
        super(AzuriteServer.shared());
    }
}
