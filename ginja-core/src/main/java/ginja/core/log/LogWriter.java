package ginja.core.log;

import ginja.core.FencedException;
import ginja.core.GinjaException;
import ginja.core.format.Keys;
import ginja.core.format.LogObject;
import ginja.core.format.LogPosition;
import ginja.core.format.LogRecord;
import ginja.core.format.RootEntry;
import ginja.core.platform.Mutex;
import ginja.core.platform.Platform;
import ginja.core.repository.Repository;
import java.lang.System.Logger;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.LongConsumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One epoch's log: the threads and the waiting around a {@link CommitQueue}. */
public final class LogWriter {
    /**
     * The log at one moment.
     *
     * @param longestWait how long the oldest waiting write or sync has waited
     * @param totalBytes all that was ever appended, before compression
     * @param uploads how long each stored object took, with all its tries
     */
    public record Figures(
            long commits,
            long unconfirmedCommits,
            Duration oldestCommitAge,
            long unconfirmedBytes,
            long confirmedObjects,
            long totalBytes,
            Duration longestWait,
            Latencies uploads,
            @Nullable String error) {}

    private static final Logger LOG = System.getLogger(LogWriter.class.getName());
    private static final Duration PAUSE_AFTER_ERROR = Duration.ofSeconds(1);

    private record Upload(long number, String key, byte[] object) {}

    private final Repository repository;
    private final Platform platform;
    private final RootEntry.Epoch epoch;
    private final LongConsumer beforeUpload;
    private final CommitQueue queue;
    private final Mutex mutex;
    private final Mutex.Signal batchDue;
    private final Mutex.Signal confirmed;
    private final Mutex.Signal roomFreed;
    private final List<Long> waitingSinceNanos = new ArrayList<>();
    private Latencies uploads = Latencies.NONE;
    private volatile @Nullable GinjaException stopped;
    private volatile @Nullable Instant brokenSince;
    private volatile @Nullable String error;

    /** {@code beforeUpload} hears each object's number before the store can. */
    public LogWriter(
            Repository repository,
            RootEntry.Epoch epoch,
            Limits limits,
            LongConsumer beforeUpload) {
        this.repository = repository;
        this.platform = repository.platform();
        this.epoch = epoch;
        this.beforeUpload = beforeUpload;
        this.queue = new CommitQueue(epoch.number(), limits);
        this.mutex = platform.newMutex();
        this.batchDue = mutex.newSignal();
        this.confirmed = mutex.newSignal();
        this.roomFreed = mutex.newSignal();
        for (int i = 0; i < limits.uploaders(); i++) {
            platform.start("uploader", this::runUploader);
        }
    }

    /** Makes a change once the queue has room for what it will append. */
    public <T> T withRoom(long bytes, boolean bulk, Supplier<T> change) {
        mutex.run(
                () ->
                        awaitForDatabase(
                                roomFreed,
                                () -> queue.tryReserve(bytes, bulk, platform.nanoTime())));
        try {
            return change.get();
        } finally {
            mutex.run(
                    () -> {
                        queue.release(bytes);
                        roomFreed.wakeAll();
                    });
        }
    }

    /** Sequences a record. It never waits: changes of any size go through {@link #withRoom}. */
    public void append(LogRecord record) {
        mutex.run(
                () -> {
                    LogObject.Entry entry = new LogObject.Entry(platform.now(), record);
                    if (queue.append(entry, platform.nanoTime())) {
                        batchDue.wakeOne();
                    }
                });
    }

    public LogPosition end() {
        return mutex.get(queue::end);
    }

    public long commits() {
        return mutex.get(queue::commits);
    }

    /** Waits until a sync that covers that many commits may return. */
    public void awaitSafety(long commits) {
        mutex.run(
                () ->
                        awaitForDatabase(
                                confirmed,
                                () -> queue.mayAcknowledge(commits, platform.nanoTime())));
    }

    /** Ships all before a point, waiting at most that long. Returns whether it is confirmed. */
    public boolean awaitConfirmed(LogPosition position, Duration limit) {
        long started = platform.nanoTime();
        return mutex.get(
                () -> {
                    while (queue.confirmedObjects() < position.lastObject()) {
                        checkRunning();
                        long left = limit.toNanos() - (platform.nanoTime() - started);
                        if (left <= 0) {
                            return false;
                        }
                        if (queue.end().object() <= position.lastObject()) {
                            hurry();
                        }
                        confirmed.await(left);
                    }
                    return true;
                });
    }

    /** Labels the next batches, for those who list the store. */
    public void setBrokenSince(@Nullable Instant time) {
        brokenSince = time;
    }

    public Figures figures() {
        return mutex.get(
                () -> {
                    long now = platform.nanoTime();
                    return new Figures(
                            queue.commits(),
                            queue.unconfirmedCommits(),
                            Duration.ofNanos(queue.oldestCommitAgeNanos(now)),
                            queue.heldBytes(),
                            queue.confirmedObjects(),
                            queue.totalBytes(),
                            Duration.ofNanos(
                                    waitingSinceNanos.isEmpty()
                                            ? 0
                                            : now - waitingSinceNanos.get(0)),
                            uploads,
                            error);
                });
    }

    /** Ends the log. Whoever waits, or comes later, gets the first reason given. */
    public void stop(GinjaException reason) {
        mutex.run(
                () -> {
                    if (stopped == null) {
                        stopped = reason;
                    }
                    batchDue.wakeAll();
                    confirmed.wakeAll();
                    roomFreed.wakeAll();
                });
    }

    public Optional<GinjaException> stopReason() {
        return Optional.ofNullable(stopped);
    }

    public void checkRunning() {
        GinjaException reason = stopped;
        if (reason != null) {
            throw reason;
        }
    }

    private void awaitForDatabase(Mutex.Signal signal, BooleanSupplier mayProceed) {
        checkRunning();
        if (mayProceed.getAsBoolean()) {
            return;
        }
        Long since = platform.nanoTime();
        waitingSinceNanos.add(since);
        try {
            hurry();
            do {
                // Asking for room can make a batch due.
                wakeUploaderIfDue();
                signal.await();
                checkRunning();
            } while (!mayProceed.getAsBoolean());
        } finally {
            waitingSinceNanos.remove(since);
        }
    }

    private void hurry() {
        queue.hurry();
        wakeUploaderIfDue();
    }

    private void wakeUploaderIfDue() {
        if (queue.nanosUntilDue(platform.nanoTime()) <= 0) {
            batchDue.wakeOne();
        }
    }

    private void runUploader() {
        try {
            while (true) {
                Upload upload = nextUpload();
                long began = platform.nanoTime();
                persistently(
                        () -> {
                            beforeUpload.accept(upload.number());
                            repository.writeOwn(upload.key(), upload.object());
                            return upload;
                        });
                mutex.run(
                        () -> {
                            queue.stored(upload.number());
                            uploads = uploads.with(Duration.ofNanos(platform.nanoTime() - began));
                            confirmed.wakeAll();
                            roomFreed.wakeAll();
                        });
            }
        } catch (GinjaException e) {
            stop(e);
        } finally {
            stop(new GinjaException("an uploader died", "restart Ginja with mount --reboot"));
        }
    }

    /** Encodes once, because every try must send the same bytes. */
    private Upload nextUpload() {
        CommitQueue.Cut cut = mutex.get(this::awaitCut);
        String key = Keys.log(epoch.number(), cut.number());
        Instant last = cut.entries().get(cut.entries().size() - 1).time();
        LogObject.Header header =
                new LogObject.Header(epoch.writer(), cut.confirmed(), last, brokenSince);
        return new Upload(
                cut.number(),
                key,
                persistently(
                        () -> LogObject.encode(repository.writer(key), header, cut.entries())));
    }

    private CommitQueue.Cut awaitCut() {
        while (true) {
            checkRunning();
            long now = platform.nanoTime();
            Optional<CommitQueue.Cut> cut = queue.cut(now);
            if (cut.isPresent()) {
                if (queue.nanosUntilDue(now) != Long.MAX_VALUE) {
                    // This uploader may have been the one that watched the time for what is left.
                    batchDue.wakeOne();
                }
                return cut.get();
            }
            batchDue.await(queue.nanosUntilDue(now));
        }
    }

    /** A batch that is given up would stall the log for good, so only a fence ends the tries. */
    private <T> T persistently(Supplier<T> step) {
        for (boolean failed = false; ; failed = true) {
            checkRunning();
            try {
                T result = step.get();
                if (failed) {
                    error = null;
                }
                return result;
            } catch (FencedException e) {
                throw e;
            } catch (RuntimeException e) {
                checkRunning();
                String problem = "cannot ship the log: " + GinjaException.describe(e);
                error = problem;
                if (!failed) {
                    LOG.log(Logger.Level.ERROR, problem, e);
                }
                platform.sleep(PAUSE_AFTER_ERROR);
            }
        }
    }
}
