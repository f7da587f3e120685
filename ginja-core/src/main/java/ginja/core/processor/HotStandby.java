package ginja.core.processor;

import ginja.core.disk.Disk;
import ginja.core.disk.RelativePath;
import ginja.core.platform.Platform;

/**
 * An engine whose own server replays its journal, on a directory that follows a store. The server
 * may be running during any call. Each {@code disk} is the directory under the mount, unless said.
 */
public interface HotStandby {
    /** Makes a fresh restore a standby, on which a server starts read-only. */
    void prepare(Disk disk);

    /** Whether the directory is still that, and so can hold no commit of its own. */
    boolean isStandby(Disk disk);

    /** Applies a write to the journal, whose file may not exist yet. */
    void write(Disk disk, RelativePath path, long offset, byte[] bytes);

    /** Whether the server maps this file. Neither the log nor a restore may ever write to it. */
    default boolean isMapped(RelativePath path) {
        return false;
    }

    boolean isRunning(Disk disk);

    /** Stops the server, so that the files can be replaced, and waits for that. */
    void stop(Disk disk, Platform platform);

    /**
     * The whole log has been applied, and the store taken over. The server's calls are held from
     * here until {@link Processor#observe} has returned, which must cope with what this leaves.
     */
    void endFollowing(Disk disk);

    /** Has a running server finish its replay and take writes. The disk is the protected one. */
    void promote(Disk disk, Platform platform);
}
