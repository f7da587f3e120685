package ginja.processors.postgres;

import ginja.core.GinjaException;
import ginja.core.disk.DataDirectory;
import ginja.core.disk.Disk;
import ginja.core.disk.RelativePath;
import ginja.core.platform.Platform;
import ginja.core.processor.HotStandby;
import java.lang.System.Logger;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A hot standby that needs no setting: its WAL appears in {@code pg_wal}, and a signal says so. */
final class PostgresStandby implements HotStandby {
    private static final Logger LOG = System.getLogger(PostgresStandby.class.getName());
    private static final RelativePath PROMOTE = RelativePath.of("promote");

    /** The server logs a line or two each time that it has run out of WAL. */
    private static final long WAKE_EVERY_NANOS = Duration.ofSeconds(1).toNanos();

    /** Time for the rest of a batch to be written. */
    private static final long WAKE_AFTER_NANOS = Duration.ofMillis(20).toNanos();

    /** Twice the default of max_standby_archive_delay, for which a query may hold the replay up. */
    private static final Duration PATIENCE = Duration.ofMinutes(1);

    private static final Duration POLL = Duration.ofMillis(10);
    private static final int CONTROL_READS = 100;

    private final Path directory;
    private final AtomicBoolean wakeIsDue = new AtomicBoolean();
    private final AtomicLong opens = new AtomicLong();
    private final AtomicLong opensOnLastTimeline = new AtomicLong();
    private volatile int lastTimeline;
    private volatile long wokenNanos = System.nanoTime() - WAKE_EVERY_NANOS;
    private volatile @Nullable Postmaster known;
    private volatile @Nullable Promotion pending;
    private @Nullable StandbyWal wal;

    PostgresStandby(Path directory) {
        this.directory = directory;
    }

    @Override
    public void prepare(Disk disk) {
        wal = null;
        new StandbyFiles(disk, control(disk).wal()).touch(Layout.STANDBY_SIGNAL);
        disk.syncDirectory(RelativePath.ROOT);
    }

    @Override
    public boolean isStandby(Disk disk) {
        return disk.find(Layout.STANDBY_SIGNAL).isPresent();
    }

    @Override
    public void write(Disk disk, RelativePath path, long offset, byte[] bytes) {
        requireStandby(disk);
        if (wal == null) {
            wal = new StandbyWal(disk, control(disk).wal());
        }
        wal.write(path, offset, bytes);
        wakeSoon(disk);
    }

    /** With dynamic_shared_memory_type=mmap. */
    @Override
    public boolean isMapped(RelativePath path) {
        return path.firstName().equals("pg_dynshmem");
    }

    @Override
    public boolean isRunning(Disk disk) {
        return server(disk).isPresent();
    }

    /** With no restartpoint, as the files are about to be replaced. */
    @Override
    public void stop(Disk disk, Platform platform) {
        server(disk)
                .ifPresent(
                        server -> {
                            server.signal("QUIT");
                            if (!await(platform, () -> !server.isAlive())) {
                                throw new GinjaException(
                                        "PostgreSQL (pid %d) does not stop"
                                                .formatted(server.process().pid()),
                                        "stop it yourself");
                            }
                        });
    }

    @Override
    public void endFollowing(Disk disk) {
        requireStandby(disk);
        ControlFile control = BackupLabel.applyTo(disk::read, control(disk));
        StandbyFiles files = new StandbyFiles(disk, control.wal());
        Promotion promotion = Promotion.of(disk::read, control);
        if (!isRunning(disk)) {
            leaveAsRestored(files, control, promotion.point());
            return;
        }
        pending = promotion;
        files.write(Layout.PROMOTION_NOTE, 0, PromotionNote.of(promotion));
        // The server must find a file to open, wherever the WAL ends.
        for (long next = 0; next < 2; next++) {
            long lsn = promotion.point() + next * control.wal().segmentBytes();
            files.touch(control.wal().segment(promotion.parent(), lsn));
        }
    }

    /**
     * Crash recovery would not do: it refuses a standby that never became consistent, and knows of
     * no timeline that the standby had not reached.
     */
    private static void leaveAsRestored(StandbyFiles files, ControlFile control, long point) {
        Timelines timelines = Timelines.from(files::read, control.timeline());
        WalReader reader = new WalReader(files::read, control.wal(), timelines);
        AtomicLong next = new AtomicLong();
        long end = reader.walk(control.redo(), record -> next.set(reader.after(record)));
        if (next.get() != point) {
            throw new GinjaException(
                    "the standby's WAL is damaged after " + Wal.format(end),
                    "recover from the store");
        }
        BackupLabel.require(files, control, end, timelines.at(end - 1));
        files.disk().syncAll();
        files.unlink(Layout.STANDBY_SIGNAL);
    }

    private void requireStandby(Disk disk) {
        if (!isStandby(disk)) {
            throw new GinjaException(
                    "%s has gone, so PostgreSQL may have been promoted without a takeover"
                            .formatted(Layout.STANDBY_SIGNAL),
                    "stop it, and restore the directory anew; only ginja promote fences the primary");
        }
    }

    @Override
    public void promote(Disk disk, Platform platform) {
        Promotion promotion = pending;
        if (promotion == null) {
            return;
        }
        Postmaster server = server(disk).orElseThrow(PostgresStandby::stopped);
        awaitFreshLook(disk, server, promotion, platform);
        // At a recovery target, or by somebody's hand, it may have ended its recovery already.
        if (isStandby(disk)) {
            new StandbyFiles(disk, control(disk).wal()).touch(PROMOTE);
            server.signal("USR1");
        }
        awaitReplay(
                server,
                platform,
                () ->
                        Postmaster.isReady(disk::read)
                                && ControlFile.readIfSound(disk::read)
                                        .filter(ControlFile::isInProduction)
                                        .isPresent());
        Optional<Hazard> shortfall =
                promotion.shortfall(disk::read, control(disk).newestTimeline());
        if (shortfall.isPresent()) {
            throw new GinjaException(shortfall.get().problem(), shortfall.get().remedy());
        }
        DataDirectory.remove(disk, Layout.PROMOTION_NOTE);
    }

    /** The promotion of a running server that this process has begun, if any. */
    Optional<Promotion> pending() {
        return Optional.ofNullable(pending);
    }

    /** Called by the observer of the mount that has taken over. */
    void segmentOpened(RelativePath segment) {
        opens.incrementAndGet();
        if (Wal.timelineOf(segment) == lastTimeline) {
            opensOnLastTimeline.incrementAndGet();
        }
    }

    /**
     * The server reads ahead of its replay, and ends a recovery where it last saw the WAL end,
     * although more may have been written since. A segment that it opens now is read as it is. That
     * is asked twice, as the first look may only show that half a record was stale.
     */
    private void awaitFreshLook(
            Disk disk, Postmaster server, Promotion promotion, Platform platform) {
        lastTimeline = promotion.parent();
        opensOnLastTimeline.set(0);
        awaitReplay(
                server,
                platform,
                () -> {
                    if (opensOnLastTimeline.get() < 2) {
                        server.wakeReplay();
                        platform.sleep(POLL);
                    }
                    return opensOnLastTimeline.get() >= 2 || !isStandby(disk);
                });
    }

    private void awaitReplay(Postmaster server, Platform platform, BooleanSupplier done) {
        if (!await(platform, () -> !server.isAlive() || done.getAsBoolean())) {
            throw new GinjaException(
                    "PostgreSQL's replay has not moved for %d s, so it is not promoted"
                            .formatted(PATIENCE.toSeconds()),
                    "see its log for a pause, a delay or a recovery target; once it has replayed all its WAL, run pg_ctl promote");
        }
        if (!server.isAlive()) {
            throw stopped();
        }
    }

    /** A replay that goes from segment to segment may take as long as it needs. */
    private boolean await(Platform platform, BooleanSupplier done) {
        long since = platform.nanoTime();
        long seen = opens.get();
        while (!done.getAsBoolean()) {
            if (opens.get() != seen) {
                seen = opens.get();
                since = platform.nanoTime();
            } else if (platform.nanoTime() - since > PATIENCE.toNanos()) {
                return false;
            }
            platform.sleep(POLL);
        }
        return true;
    }

    private static GinjaException stopped() {
        return new GinjaException(
                "PostgreSQL stopped during its promotion",
                "see its log, start it, and run pg_ctl promote if it is still in recovery");
    }

    /** A wake that fails leaves the server to its own wal_retrieve_retry_interval. */
    private void wakeSoon(Disk disk) {
        if (wakeIsDue.compareAndSet(false, true)) {
            long wait =
                    Math.max(WAKE_AFTER_NANOS, wokenNanos + WAKE_EVERY_NANOS - System.nanoTime());
            CompletableFuture.delayedExecutor(wait, TimeUnit.NANOSECONDS)
                    .execute(
                            () -> {
                                wokenNanos = System.nanoTime();
                                wakeIsDue.set(false);
                                try {
                                    server(disk).ifPresent(Postmaster::wakeReplay);
                                } catch (GinjaException e) {
                                    LOG.log(Logger.Level.DEBUG, e.problem());
                                }
                            });
        }
    }

    /** One that has been seen stays known, even if the mount goes from under it. */
    private Optional<Postmaster> server(Disk disk) {
        Optional<Postmaster> server =
                Optional.ofNullable(known)
                        .filter(Postmaster::isAlive)
                        .or(() -> Postmaster.in(disk::read, directory));
        known = server.orElse(null);
        return server;
    }

    /** The server may be writing it. */
    private static ControlFile control(Disk disk) {
        return Stream.generate(() -> ControlFile.readIfSound(disk::read))
                .limit(CONTROL_READS)
                .flatMap(Optional::stream)
                .findFirst()
                .or(() -> ControlFile.read(disk::read))
                .orElseThrow(
                        () ->
                                new GinjaException(
                                        "there is no database to be a standby of",
                                        "run initdb on the primary, and start it first"));
    }
}
