package ginja.processors.innodb;

import ginja.core.disk.RelativePath;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Counts the commits of each sync, and tells from the syncs that never come whether the server
 * acknowledges without them. That is all that shows of a {@code SET GLOBAL}. The observer locks it.
 */
final class Commits {
    /** With a sync for each commit, there is one for every few of the events in a window. */
    private static final int WINDOW = 64;

    private static final int MIN_REDO_SYNCS = 4;
    private static final int MAX_UNSYNCED_TICKS = 3;

    /** MariaDB writes this much at once only when its log buffer is full, which is no commit. */
    private static final int LARGE_WRITE_BYTES = 64 << 10;

    private final Map<RelativePath, Binlog> binlogs = new HashMap<>();
    private @Nullable Binlog newest;
    private int unsyncedTicks;
    private boolean lastWriteWasLarge;
    private int wantedSyncs;
    private int redoSyncs;
    private boolean skipsRedoSyncs;

    /** A server begins a new binary log at each start, so older ones need no following. */
    void written(RelativePath path, long offset, ByteBuffer bytes) {
        if (offset == 0 && Layout.mayBeBinlog(path.name())) {
            Binlog.begin(path.name(), bytes).ifPresent(begun -> binlogs.put(path, begun));
        }
        Binlog binlog = binlogs.get(path);
        if (binlog != null) {
            binlog.written(offset, bytes);
            if (binlog.hasOwnCommits()) {
                newest = binlog;
                // A large transaction takes long to write. Many small ones show in another way, if
                // they can be read.
                unsyncedTicks = binlog.isEncrypted() ? unsyncedTicks : 0;
            }
        }
    }

    /** MariaDB, unlike MySQL, has no thread that writes redo before somebody needs it. */
    void mariaDbRedoWritten(int bytes) {
        if (bytes < LARGE_WRITE_BYTES && !lastWriteWasLarge) {
            wantRedoSync();
        }
        lastWriteWasLarge = bytes >= LARGE_WRITE_BYTES;
    }

    void removed(RelativePath path) {
        Binlog gone = binlogs.remove(path);
        if (gone != null && gone.equals(newest)) {
            newest = null;
        }
    }

    /** The commits in a sync of a file that has changed. */
    int synced(RelativePath path) {
        Binlog binlog = binlogs.get(path);
        if (binlog == null) {
            redoSyncs += Layout.isRedo(path.name()) ? 1 : 0;
            return 1;
        }
        unsyncedTicks = binlog.hasOwnCommits() ? 0 : unsyncedTicks;
        Binlog.Synced synced = binlog.sync();
        if (synced.transactional()) {
            wantRedoSync();
        }
        return (int) Math.min(Integer.MAX_VALUE, Math.max(1, synced.transactions()));
    }

    /** Only for a second in which nothing kept the server from syncing. */
    void tick() {
        unsyncedTicks = newest != null && newest.hasUnsyncedTransaction() ? unsyncedTicks + 1 : 0;
    }

    void serverChanged() {
        wantedSyncs = 0;
        redoSyncs = 0;
        skipsRedoSyncs = false;
    }

    boolean skipsRedoSyncs() {
        return skipsRedoSyncs;
    }

    boolean skipsBinlogSyncs() {
        return newest != null && (newest.skipsSyncs() || unsyncedTicks > MAX_UNSYNCED_TICKS);
    }

    boolean hasBinlog() {
        return newest != null;
    }

    boolean hasEncryptedBinlog() {
        return newest != null && newest.isEncrypted();
    }

    private void wantRedoSync() {
        if (++wantedSyncs == WINDOW) {
            skipsRedoSyncs = redoSyncs < MIN_REDO_SYNCS;
            wantedSyncs = 0;
            redoSyncs = 0;
        }
    }
}
