package ginja.core.restore;

import ginja.core.DamageException;
import ginja.core.GinjaException;
import ginja.core.Progress;
import ginja.core.disk.Accounts;
import ginja.core.disk.DataDirectory;
import ginja.core.disk.Disk;
import ginja.core.disk.RelativePath;
import ginja.core.format.Inode;
import ginja.core.format.Keys;
import ginja.core.format.LogObject;
import ginja.core.format.LogPosition;
import ginja.core.format.LogRecord;
import ginja.core.format.Manifest;
import ginja.core.format.RootEntry;
import ginja.core.processor.Processor;
import ginja.core.repository.Lineage;
import ginja.core.repository.LogEnd;
import ginja.core.repository.LogReader;
import ginja.core.repository.LogScanner;
import ginja.core.repository.Repository;
import ginja.core.repository.RootChain;
import ginja.core.store.RetryingStore;
import ginja.core.tree.Baseline;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One restore: the newest image, the log after it, and the processor's finishing touches. It only
 * reads the store. Closing it before it is published leaves the directory as empty as it was.
 */
public final class Restore implements AutoCloseable {
    private final Repository repository;
    private final Processor processor;
    private final Progress progress;
    private final RootEntry.Image image;
    private final Manifest manifest;
    private final Staging staging;
    private final Replay replay;
    private LogPosition reached;
    private @Nullable String shortfall;
    private @Nullable List<String> engineNotes;

    /** Starts from the image that the entry names. */
    public Restore(
            Repository repository,
            RootEntry head,
            Processor processor,
            Disk disk,
            Progress progress) {
        this.repository = repository;
        this.processor = processor;
        this.progress = progress;
        this.image = imageOf(repository, head);
        this.manifest = repository.manifest(image.id());
        this.reached = manifest.from();
        this.staging = new Staging(disk);
        this.replay = new Replay(staging, manifest);
    }

    /** Restores the newest state into an empty directory. */
    public static Restored run(
            Repository repository,
            RootEntry head,
            Processor processor,
            Disk disk,
            Accounts accounts,
            Progress progress) {
        repository.store().setPatience(RetryingStore.Patience.WORKING);
        LogEnd end = new LogScanner(repository).findEnd(head);
        try (Restore restore = new Restore(repository, head, processor, disk, progress)) {
            restore.fetchImage();
            restore.replayTo(head, end);
            // The copy is nobody's primary, whatever the directory once was.
            DataDirectory.remove(disk, DataDirectory.STATE_FILE);
            return restore.publish(accounts);
        }
    }

    public static RootEntry.Image imageOf(Repository repository, RootEntry head) {
        if (head.image() == null) {
            throw new GinjaException(
                    "%s holds no image yet: the first upload, begun %s on %s, has not finished"
                            .formatted(
                                    repository.store().location(),
                                    head.epoch().started(),
                                    head.epoch().host()),
                    "let that mount finish, or run mount --reboot on its directory");
        }
        return head.image();
    }

    public void fetchImage() {
        ImageFetcher.fetch(repository, manifest, staging, progress);
    }

    /** Applies the log up to its end or a break, and has the processor check the result. */
    public void replayTo(RootEntry head, LogEnd end) {
        LogPosition before = reached;
        Lineage lineage = Lineage.of(new RootChain(repository), head, end, image.id());
        for (Lineage.Stretch stretch : lineage.stretches()) {
            if (stretch.epoch() >= reached.epoch() && replay.stoppedBy == null) {
                LogPosition from =
                        stretch.epoch() == reached.epoch()
                                ? reached
                                : LogPosition.after(stretch.epoch(), 0);
                reached =
                        replay.endAt(
                                LogReader.read(repository, from, stretch.end(), replay, progress));
            }
        }
        if (reached.isBefore(manifest.until())) {
            throw new DamageException(
                    Keys.log(reached.epoch(), reached.object()),
                    "is missing, and the image needs it");
        }
        shortfall = shortfall(lineage);
        if (engineNotes == null || !reached.equals(before)) {
            engineNotes = processor.finishRestore(staging, replay.enginePosition);
        }
    }

    private @Nullable String shortfall(Lineage lineage) {
        LogObject.Entry stop = replay.stoppedBy;
        if (stop != null && stop.record() instanceof LogRecord.Break broken) {
            return "the log breaks at %s (%s), and no later image was finished: nothing after that is restored"
                    .formatted(stop.time(), broken.reason());
        }
        RootEntry.Epoch epoch = lineage.brokenBy();
        return epoch == null
                ? null
                : "the mount of %s on %s never finished its first image: nothing done since the mount before it is restored"
                        .formatted(epoch.started(), epoch.host());
    }

    public Processor processor() {
        return processor;
    }

    public RootEntry.Image image() {
        return image;
    }

    /** The point in the log that the files stand at. */
    public LogPosition reached() {
        return reached;
    }

    /** How the files differ from the image, for a mount that goes on from here. */
    public Baseline baseline() {
        Map<RelativePath, Inode> inodes = new HashMap<>();
        staging.names().forEach((path, item) -> inodes.put(path, item.inode));
        inodes.values().removeIf(inode -> inode.id() < 0);
        return new Baseline(manifest, inodes, replay.dirty, replay.nextFileId, true);
    }

    public Restored publish(Accounts accounts) {
        List<String> notes = new ArrayList<>(Objects.requireNonNull(engineNotes));
        notes.addAll(Publication.publish(staging, accounts, processor.startFile()));
        return new Restored(image, replay.commits, replay.lastCommit, shortfall, notes);
    }

    @Override
    public void close() {
        staging.close();
    }
}
