package ginja.core.image;

import ginja.core.FencedException;
import ginja.core.GinjaException;
import ginja.core.format.Chain;
import ginja.core.format.LogPosition;
import ginja.core.format.LogRecord;
import ginja.core.format.RootEntry;
import ginja.core.log.LogWriter;
import ginja.core.platform.Mutex;
import ginja.core.platform.Platform;
import ginja.core.processor.ImagePlan;
import ginja.core.processor.Observer;
import ginja.core.processor.Processor;
import ginja.core.processor.Standing;
import ginja.core.repository.RootWriter;
import java.lang.System.Logger;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Makes and publishes images in the background: the thread and the waiting around a schedule. */
public final class Imager {
    /**
     * The images at one moment.
     *
     * @param breakReason why the log is broken, or null while it is whole
     * @param error why the last image failed, if it did
     */
    public record Figures(
            RootEntry head,
            Standing standing,
            @Nullable String breakReason,
            @Nullable Broken broken,
            boolean holdsCommits,
            boolean running,
            long published,
            long failures,
            long pagesUploaded,
            @Nullable String error) {}

    /** How long the log has been broken, and how many commits it had by then. */
    public record Broken(Duration age, long commitsBefore) {}

    /** How a wait for an image ended. */
    public enum Outcome {
        PUBLISHED,
        /** The database stands in the way; see {@link Standing#obstacle}. */
        BLOCKED,
        NOT_YET
    }

    /** A wish for an image that begins after it was made. */
    public record Request(long number, long failuresBefore) {}

    private static final Logger LOG = System.getLogger(Imager.class.getName());
    private static final Duration FIRST_PAUSE = Duration.ofMillis(250);
    private static final Duration LONGEST_PAUSE = Duration.ofMinutes(1);
    private static final Duration FOREVER = Duration.ofNanos(Long.MAX_VALUE);

    private final Platform platform;
    private final RootWriter roots;
    private final LogWriter log;
    private final ImageBuilder builder;
    private final UploadLimit uploadLimit;
    private final ImageSchedule schedule;
    private final Mutex mutex;
    private final Mutex.Signal changed;

    /** That of the last image written, which is the parent of the next. */
    private Chain chain;

    /** No replay may start before the last break, or need log that the newest image does not. */
    private LogPosition earliest;

    private volatile @Nullable Instant lastCommit;
    private @Nullable Instant brokenSince;
    private long brokenNanos;
    private long commitsBeforeBreak;
    private boolean running;
    private int commitsHeld;
    private long published;
    private long pagesUploaded;
    private long requests;
    private long failures;
    private @Nullable RuntimeException failure;

    public Imager(
            Platform platform,
            RootWriter roots,
            LogWriter log,
            ImageBuilder builder,
            UploadLimit uploadLimit,
            Duration every,
            boolean online) {
        RootEntry head = roots.head();
        this.platform = platform;
        this.roots = roots;
        this.chain = head.image() == null ? Chain.EMPTY : head.image().chain();
        this.log = log;
        this.builder = builder;
        this.uploadLimit = uploadLimit;
        this.earliest = log.end();
        this.mutex = platform.newMutex();
        this.changed = mutex.newSignal();
        Duration age =
                head.image() == null
                        ? every
                        : Duration.between(head.image().completed(), platform.now());
        Duration counted = age.isNegative() || age.compareTo(every) > 0 ? every : age;
        this.schedule = new ImageSchedule(every, online, platform.nanoTime() - counted.toNanos());
    }

    public void start(Processor processor, Observer observer) {
        platform.start("imager", () -> run(processor, observer));
    }

    /** A break that the epoch's root entry already records. */
    public void startBroken(String reason) {
        update(() -> noteBreak(reason));
    }

    public void breakLog(String reason, boolean afterRemovals) {
        update(
                () -> {
                    if (noteBreak(reason)) {
                        log.append(new LogRecord.Break(reason, afterRemovals));
                    }
                    earliest = log.end();
                });
    }

    public void stand(Standing standing) {
        update(() -> schedule.stand(standing));
    }

    public void committed() {
        lastCommit = platform.now();
    }

    public void checkpointEnded() {
        update(() -> schedule.checkpointEnded(platform.nanoTime(), logSize()));
    }

    public void offer() {
        update(() -> schedule.offer(platform.nanoTime(), logSize()));
    }

    /** Lets the thread and all who wait see that the log has stopped. */
    public void wake() {
        update(() -> {});
    }

    public void awaitCommitsAllowed() {
        mutex.run(
                () -> {
                    commitsHeld++;
                    try {
                        while (schedule.holdsCommits()) {
                            log.checkRunning();
                            changed.await();
                        }
                    } finally {
                        commitsHeld--;
                    }
                });
    }

    public Request request() {
        return mutex.get(
                () -> {
                    requests++;
                    changed.wakeAll();
                    return new Request(schedule.request(), failures);
                });
    }

    /** Waits at most that long. Throws if an image fails meanwhile. */
    public Outcome await(Request request, Duration limit) {
        long started = platform.nanoTime();
        return mutex.get(
                () -> {
                    while (!schedule.hasPublished(request.number())) {
                        log.checkRunning();
                        long left = limit.toNanos() - (platform.nanoTime() - started);
                        if (failure != null && failures > request.failuresBefore()) {
                            throw failure;
                        } else if (schedule.standing().obstacle() != null) {
                            return Outcome.BLOCKED;
                        } else if (left <= 0) {
                            return Outcome.NOT_YET;
                        }
                        changed.await(left);
                    }
                    return Outcome.PUBLISHED;
                });
    }

    /** Waits for the image that ends a break. Returns false if the database stands in the way. */
    public boolean awaitWhole() {
        return figures().breakReason() == null
                || await(new Request(1, 0), FOREVER) == Outcome.PUBLISHED;
    }

    /** Stops the log if a rival has written the next root entry, and returns whether one has. */
    public boolean checkForRival() {
        Optional<RootEntry.Epoch> rival = roots.findRival();
        rival.map(epoch -> "%s began epoch %d".formatted(epoch.host(), epoch.number()))
                .ifPresent(evidence -> log.stop(new FencedException(evidence)));
        wake();
        return rival.isPresent();
    }

    public Figures figures() {
        return mutex.get(
                () ->
                        new Figures(
                                roots.head(),
                                schedule.standing(),
                                schedule.breakReason(),
                                schedule.breakReason() == null
                                        ? null
                                        : new Broken(
                                                Duration.ofNanos(platform.nanoTime() - brokenNanos),
                                                commitsBeforeBreak),
                                schedule.holdsCommits(),
                                running,
                                published,
                                failures,
                                pagesUploaded,
                                failure == null
                                        ? null
                                        : "the last image failed: "
                                                + GinjaException.describe(failure)));
    }

    private boolean noteBreak(String reason) {
        if (schedule.breakReason() == null) {
            brokenSince = platform.now();
            log.setBrokenSince(brokenSince);
            brokenNanos = platform.nanoTime();
            commitsBeforeBreak = log.commits();
        }
        return schedule.broke(reason);
    }

    private void run(Processor processor, Observer observer) {
        try {
            Duration pause = FIRST_PAUSE;
            while (true) {
                if (attempt(mutex.get(this::awaitTurn), processor.name(), observer)) {
                    pause = FIRST_PAUSE;
                } else {
                    pause(pause);
                    pause = Collections.min(List.of(pause.multipliedBy(2), LONGEST_PAUSE));
                }
            }
        } catch (GinjaException e) {
            log.stop(e);
        } finally {
            log.stop(new GinjaException("the imager died", "restart Ginja with mount --reboot"));
            wake();
        }
    }

    private ImageSchedule.Ticket awaitTurn() {
        log.checkRunning();
        while (!schedule.shouldBegin()) {
            changed.await();
            log.checkRunning();
        }
        running = true;
        return schedule.begin(platform.nanoTime(), logSize());
    }

    /** Waits out a failure, but not once somebody asks anew. */
    private void pause(Duration pause) {
        long started = platform.nanoTime();
        mutex.run(
                () -> {
                    long asked = requests;
                    while (asked == requests && platform.nanoTime() - started < pause.toNanos()) {
                        log.checkRunning();
                        changed.await(pause.toNanos() - (platform.nanoTime() - started));
                    }
                });
    }

    /** Returns whether the image was published. */
    private boolean attempt(ImageSchedule.Ticket ticket, String processor, Observer observer) {
        try {
            ImagePlan plan = observer.planImage(mutex.get(() -> earliest));
            Instant commitBefore = lastCommit;
            ImageBuilder.Built built =
                    builder.build(
                            plan,
                            () -> mutex.get(schedule::isAwaited),
                            bytes -> uploadLimit.awaitTurn(bytes, this::holdsUpTheDatabase));
            chain = (built.dump() ? Chain.EMPTY : chain).with(built.id());
            update(() -> pagesUploaded += built.pages());
            Optional<RootEntry.Image> usable =
                    mutex.get(
                            () ->
                                    schedule.isUsable(ticket)
                                            ? Optional.of(describe(built, commitBefore))
                                            : Optional.empty());
            usable.ifPresent(image -> publish(ticket, image, processor, plan.identity()));
            return usable.isPresent();
        } catch (FencedException e) {
            throw e;
        } catch (ImagePlan.OutdatedException e) {
            return false;
        } catch (RuntimeException e) {
            log.checkRunning();
            if (mutex.get(() -> schedule.isUsable(ticket))) {
                LOG.log(Logger.Level.ERROR, "an image failed: " + GinjaException.describe(e), e);
                update(
                        () -> {
                            failure = e;
                            failures++;
                        });
            }
            return false;
        } finally {
            update(() -> running = false);
        }
    }

    /** No limit on bandwidth is worth a database that stands still. */
    private boolean holdsUpTheDatabase() {
        log.checkRunning();
        return mutex.get(() -> commitsHeld > 0);
    }

    private RootEntry.Image describe(ImageBuilder.Built built, @Nullable Instant commitBefore) {
        Instant commit = lastCommit;
        return new RootEntry.Image(
                built.id(),
                chain,
                built.from(),
                built.until(),
                built.completed(),
                brokenSince,
                commit == null || commit.isAfter(built.completed()) ? commitBefore : commit,
                built.pages(),
                built.storedBytes());
    }

    private void publish(
            ImageSchedule.Ticket ticket, RootEntry.Image built, String processor, String identity) {
        log.awaitConfirmed(built.until(), FOREVER);
        roots.addImage(processor, identity, built);
        update(
                () -> {
                    earliest = Collections.max(List.of(earliest, built.from()));
                    published++;
                    failure = null;
                    schedule.publish(ticket);
                    if (schedule.breakReason() == null) {
                        brokenSince = null;
                        log.setBrokenSince(null);
                    }
                });
    }

    private ImageSchedule.LogSize logSize() {
        LogWriter.Figures figures = log.figures();
        return new ImageSchedule.LogSize(figures.totalBytes(), figures.confirmedObjects());
    }

    private void update(Runnable change) {
        mutex.run(
                () -> {
                    change.run();
                    changed.wakeAll();
                });
    }
}
