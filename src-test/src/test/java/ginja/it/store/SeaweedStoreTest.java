package ginja.it.store;

import org.junit.jupiter.api.Tag;

@Tag("seaweedfs")
@Tag("wide")
class SeaweedStoreTest extends EmulatorContract {
    SeaweedStoreTest() {
        super(SeaweedServer.shared());
    }

    @Override
    protected boolean hasFolders() {
        return true;
    }

    /** Its racers take turns at a lock, and sleep a second between their tries. */
    @Override
    protected int racers() {
        return 3;
    }

    @Override
    protected int racesToRun() {
        return 2;
    }
}
