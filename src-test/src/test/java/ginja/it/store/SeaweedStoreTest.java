package ginja.it.store;

import org.junit.jupiter.api.Tag;

@Tag("seaweedfs")
class SeaweedStoreTest extends BucketContract {
    SeaweedStoreTest() {
        super(SeaweedServer.shared());
    }

    /** Ginja has no such pair of keys, as its numbers have a fixed width. */
    @Override
    protected boolean sortsADashBeforeASlash() {
        return false;
    }

    /** It reads a folder as an empty object. Ginja never asks for one. */
    @Override
    protected boolean hidesFolders() {
        return false;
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
