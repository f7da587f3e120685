package ginja.core.mount;

import ginja.core.FencedException;
import ginja.core.GinjaException;
import ginja.core.disk.Disk;
import ginja.core.disk.DiskException;
import ginja.core.format.Hash;
import ginja.core.format.LogPosition;
import ginja.core.format.RootEntry;
import ginja.core.image.ImageBuilder;
import ginja.core.image.Imager;
import ginja.core.image.PageAudit;
import ginja.core.log.LogWriter;
import ginja.core.platform.Mutex;
import ginja.core.platform.Task;
import ginja.core.processor.Events;
import ginja.core.processor.Observer;
import ginja.core.processor.Processor;
import ginja.core.processor.Standing;
import ginja.core.repository.Repository;
import ginja.core.repository.RootWriter;
import ginja.core.store.RetryingStore;
import ginja.core.tree.Baseline;
import ginja.core.tree.LiveTree;
import ginja.core.tree.ProtectedDisk;
import ginja.core.tree.Recorder;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One running mount: the disk to serve, and the means to watch, flush and end it. */
public final class Protection implements AutoCloseable {
    private static final Duration POLL = Duration.ofMillis(200);
    private static final Duration RIVAL_CHECK_LIMIT = Duration.ofSeconds(1);
    private static final Duration LAST_COLLECTION_LIMIT = Duration.ofSeconds(5);
    private static final long UNKNOWN = -1;

    /** The files as a drain left them. The fingerprint is set if the newest image holds them. */
    public record Drained(long changes, @Nullable Hash fingerprint) {
        public static final Drained NOTHING = new Drained(UNKNOWN, null);
    }

    private final Setup setup;
    private final Ceiling ceiling;
    private final LogWriter log;
    private final Imager imager;
    private final PageAudit audit;
    private final Housekeeper housekeeper;
    private final RootWriter roots;
    private final Observer observer;
    private final Recorder recorder;
    private final Disk disk;
    private final Checkpoints checkpoints = new Checkpoints();
    private final Mutex rivalCheckMutex;
    private @Nullable Task<Boolean> rivalCheck;

    /** The count of changes at which the newest image is known to hold the files. */
    private volatile long imagedAt;

    private Protection(
            Setup setup, Repository repository, RootEntry head, LiveTree tree, Baseline baseline) {
        this.setup = setup;
        this.rivalCheckMutex = setup.platform().newMutex();
        LocalState state = LocalState.of(repository.id(), head.epoch().writer());
        state.write(setup.disk());
        this.ceiling = new Ceiling(setup.disk(), setup.platform(), state);
        LogWriter writer = new LogWriter(repository, head.epoch(), setup.limits(), ceiling::cover);
        this.log = writer;
        this.audit = new PageAudit(setup.disk(), tree.processor(), setup.platform(), baseline);
        ImageBuilder builder =
                new ImageBuilder(
                        repository, tree, log, setup.accounts(), baseline, audit, setup.progress());
        this.housekeeper = new Housekeeper(repository);
        this.roots =
                new RootWriter(
                        repository,
                        head,
                        () -> writer.figures().confirmedObjects(),
                        housekeeper::request);
        this.imager =
                new Imager(
                        setup.platform(),
                        roots,
                        log,
                        builder,
                        setup.uploadLimit(),
                        setup.imageEvery(),
                        setup.online());
        RootEntry.Branch branch = head.epoch().branch();
        if (branch == null || head.image() == null) {
            imager.startBroken("the store has no image of the database yet");
        } else if (branch.broken()) {
            imager.startBroken("the files changed while Ginja was not running");
        }
        Events events = new Reports(setup.platform(), tree, log, imager, checkpoints);
        this.observer = tree.processor().observe(setup.disk(), events, setup.platform());
        this.recorder = new Recorder(tree, log, observer, events, imager::awaitCommitsAllowed);
        this.disk = new ProtectedDisk(recorder);
    }

    static LiveTree scan(Setup setup, Processor processor, Baseline baseline) {
        return LiveTree.scan(setup.disk(), setup.accounts(), setup.platform(), processor, baseline);
    }

    /** {@code imaged} says that the newest image holds the files just as they are. */
    static Protection start(
            Setup setup,
            Repository repository,
            RootEntry head,
            LiveTree tree,
            Baseline baseline,
            boolean imaged) {
        setup.store().setPatience(RetryingStore.Patience.ENDLESS);
        Protection protection = new Protection(setup, repository, head, tree, baseline);
        protection.imagedAt = imaged ? 0 : UNKNOWN;
        protection.imager.start(tree.processor(), protection.observer);
        protection.housekeeper.start(() -> protection.unlessFenced(protection.roots::expire));
        return protection;
    }

    public Disk disk() {
        return disk;
    }

    /** Waits for the image that a boot, or a reboot after a break, begins with. */
    public void awaitFirstImage() {
        long changes = recorder.changes();
        if (imager.awaitWhole() && imager.figures().published() > 0 && changes == 0) {
            imagedAt = 0;
        }
    }

    /** Never waits for the store. */
    public Health health() {
        return Health.assess(
                setup,
                log,
                imager,
                checkpoints.figures(),
                housekeeper.figures(),
                audit.corruptPages());
    }

    /** To be called about once a second. */
    public void tick() {
        observer.tick();
        if (log.stopReason().isPresent()) {
            imager.wake();
        } else {
            ceiling.tighten();
            audit.recheck();
        }
    }

    /** Asks the store whether a rival has taken over, but waits only briefly for its answer. */
    public void checkForRival() {
        rivalCheckMutex
                .get(
                        () -> {
                            if (rivalCheck == null || rivalCheck.await(Duration.ZERO)) {
                                rivalCheck =
                                        Task.start(
                                                setup.platform(),
                                                "rival check",
                                                imager::checkForRival);
                            }
                            return rivalCheck;
                        })
                .await(RIVAL_CHECK_LIMIT);
    }

    /** Why the mount can no longer protect anything, such as a fence. */
    public Optional<GinjaException> stopReason() {
        return log.stopReason();
    }

    /**
     * Returns once the store can restore all that has been written so far, and throws if it cannot.
     *
     * @param patience how long one request may stay unanswered before this throws
     */
    public void flush(Duration patience) {
        // With no server at work, what is written may be nothing that a recovery would redo.
        boolean stopped = imager.figures().standing().activity() != Standing.Activity.RUNNING;
        if (!ship(recorder.changes(), stopped, patience)) {
            throw new GinjaException(
                    "the store cannot restore what was written: "
                            + String.join("; ", health().reasons()),
                    "mend that, then flush again");
        }
    }

    /** Flushes, and names the state that the files are in. */
    public RootEntry.Mark mark(String name, Duration patience) {
        flush(patience);
        return changeMarks(marks -> marks.add(name), patience);
    }

    public RootEntry.Mark removeMark(String name, Duration patience) {
        return changeMarks(marks -> marks.remove(name), patience);
    }

    /** Flushes, and ends with an image, so that the next mount can serve at once. */
    public Drained drain(Duration patience) {
        long changes = recorder.changes();
        ship(changes, true, patience);
        setup.disk().syncAll();
        try {
            return new Drained(
                    changes, imagedAt == changes ? LocalState.fingerprint(setup.disk()) : null);
        } catch (DiskException e) {
            // A file went while they were being listed, so the next mount has to compare.
            return new Drained(changes, null);
        }
    }

    /** Ends the mount once nothing can write any more. Throws if anything is not shipped. */
    public void finish(Drained drained, Duration patience) {
        boolean untouched = drained.changes() == recorder.changes();
        // The directory is uncovered by now, so it is too late for another image.
        imager.stand(new Standing(Standing.Activity.STOPPED, "it is unmounted", List.of()));
        ship(recorder.changes(), false, patience);
        String breakReason = imager.figures().breakReason();
        ceiling.close(untouched && breakReason == null ? drained.fingerprint() : null);
        housekeeper.awaitIdle(LAST_COLLECTION_LIMIT);
        if (breakReason != null) {
            throw new GinjaException(
                    "unmounted, but the store lacks the latest changes: " + breakReason,
                    "keep the directory; mend the cause, then mount it with --reboot");
        }
    }

    @Override
    public void close() {
        log.stop(new GinjaException("the mount has ended", "mount it again with --reboot"));
        imager.wake();
        housekeeper.stop();
        setup.store().setPatience(new RetryingStore.Patience(Duration.ZERO, Duration.ZERO));
    }

    private RootEntry.Mark changeMarks(Function<Marks, RootEntry.Mark> change, Duration patience) {
        log.checkRunning();
        long started = setup.platform().nanoTime();
        Marks marks = new Marks(setup.platform(), roots, log, imager);
        Task<RootEntry.Mark> task = Task.start(setup.platform(), "mark", () -> change.apply(marks));
        while (!task.await(POLL)) {
            checkPatience(
                    started,
                    patience,
                    ", and the change of marks, which is made once the store is back");
        }
        unlessFenced(task::join);
        return task.join();
    }

    /** Whoever meets a rival's root entry stops the log. */
    private void unlessFenced(Runnable work) {
        try {
            work.run();
        } catch (FencedException e) {
            log.stop(e);
            imager.wake();
            throw e;
        }
    }

    /** Returns false if a break keeps a restore from reaching those changes. */
    private boolean ship(long changes, boolean withImage, Duration patience) {
        long started = setup.platform().nanoTime();
        LogPosition end = log.end();
        log.checkRunning();
        while (!log.awaitConfirmed(end, POLL)) {
            checkPatience(started, patience, "");
        }
        // Asked only now, so that no break before that end is missed.
        boolean broken = imager.figures().breakReason() != null;
        if (!broken && (!withImage || imagedAt == changes)) {
            return true;
        }
        Imager.Request request = imager.request();
        Imager.Outcome outcome;
        while ((outcome = imager.await(request, POLL)) == Imager.Outcome.NOT_YET) {
            checkPatience(started, patience, ", and an image of the changed pages");
        }
        if (outcome == Imager.Outcome.BLOCKED) {
            return !broken;
        }
        imagedAt = changes;
        return true;
    }

    private void checkPatience(long startedNanos, Duration patience, String more) {
        Health health = health();
        if (setup.platform().nanoTime() - startedNanos < patience.toNanos()
                || (setup.store().longestWait().compareTo(patience) < 0
                        && health.log().error() == null)) {
            return;
        }
        throw new GinjaException(
                "not shipped: %d commits and %d bytes of log%s; %s"
                        .formatted(
                                health.log().unconfirmedCommits(),
                                health.log().unconfirmedBytes(),
                                more,
                                health.errors().isEmpty()
                                        ? setup.store().location() + " does not answer"
                                        : health.errors().get(0)),
                "keep the directory, which has all of it; it is shipped once the store is back,"
                        + " by this mount or by the next --reboot");
    }
}
