package ginja.core.mount;

import ginja.core.FencedException;
import ginja.core.GinjaException;
import ginja.core.UsageException;
import ginja.core.disk.DataDirectory;
import ginja.core.disk.RelativePath;
import ginja.core.format.LogPosition;
import ginja.core.format.RootEntry;
import ginja.core.platform.Platform;
import ginja.core.processor.FileClass;
import ginja.core.repository.Catalog;
import ginja.core.repository.Heartbeat;
import ginja.core.repository.Holding;
import ginja.core.repository.Range;
import ginja.core.repository.Repository;
import ginja.core.restore.Follower;
import ginja.core.restore.Restore;
import ginja.core.restore.Restored;
import ginja.core.restore.Sources;
import ginja.core.restore.Target;
import ginja.core.store.Answers;
import ginja.core.store.RetryingStore;
import ginja.core.tree.Baseline;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A directory that follows a database's stores, ready to take over. Until it is promoted it only
 * reads them. One thread drives it; any may ask for its figures.
 */
public final class Standby {
    /**
     * What the user has asked of it.
     *
     * @param delay how far it stays behind on purpose
     * @param failoverAfter the primary's silence at which it should be promoted; null for never
     */
    public record Options(Duration delay, @Nullable Duration failoverAfter) {}

    /** Whoever shows the directory to the database. */
    public interface Host {
        /** The files must be out of reach while this runs. */
        void replacing(Runnable work);

        void restored(Restored restored);

        /** No call may be under way while this runs. Later ones go to the disk of its result. */
        Protection switching(Supplier<Protection> work);
    }

    /**
     * A standby at one moment.
     *
     * @param problem why it is not following, if it is not
     * @param lag how old the newest state is that the files are known to have
     * @param commits applied since the last restore
     * @param unarmed why a silence would not lead to a failover although that was asked for
     */
    public record Figures(
            String store,
            long epoch,
            @Nullable String problem,
            Duration lag,
            @Nullable Instant lastRecord,
            long commits,
            long restores,
            Duration silence,
            @Nullable String unarmed) {}

    private static final long FIRST_PAUSE_NANOS = Duration.ofSeconds(5).toNanos();
    private static final long LONGEST_PAUSE_NANOS = Duration.ofMinutes(2).toNanos();
    private static final long COMPARE_STORES_NANOS = Duration.ofMinutes(1).toNanos();

    private final Setup setup;
    private final Platform platform;
    private final Options options;
    private final Host host;
    private final Election election;
    private final StandbyCopy copy;
    private final Silence silence;
    private final Map<RetryingStore, Repository> opened = new ConcurrentHashMap<>();
    private volatile Figures figures;
    private volatile Instant currentAt;
    private long restores;
    private long restoreDueNanos;
    private long comparedNanos;
    private @Nullable LogPosition comparedAt;
    private @Nullable String unarmed;
    private @Nullable String restoreFailure;
    private long restorePauseNanos = FIRST_PAUSE_NANOS;
    private @Nullable Won won;

    private Standby(Setup setup, Options options, Replacement replacement, Host host) {
        this.setup = setup;
        this.platform = setup.platform();
        this.options = options;
        this.host = host;
        this.election = new Election(setup, new StateFile(setup.disk(), platform));
        this.copy =
                new StandbyCopy(
                        setup,
                        election.states(),
                        replacement,
                        host,
                        () -> report("it is being restored"));
        this.silence =
                new Silence(
                        Objects.requireNonNullElse(options.failoverAfter(), Duration.ZERO),
                        platform.nanoTime());
        this.currentAt = platform.now();
        this.restoreDueNanos = platform.nanoTime();
        this.comparedNanos = platform.nanoTime();
        this.figures =
                new Figures(
                        setup.location(),
                        0,
                        "it is being restored",
                        Duration.ZERO,
                        null,
                        0,
                        0,
                        Duration.ZERO,
                        null);
    }

    /** Makes every check, and changes nothing. */
    public static Standby check(Setup setup, Options options, Replacement replacement, Host host) {
        Standby standby = new Standby(setup, options, replacement, host);
        new Sources(setup.platform(), standby.survey(), Target.LATEST)
                .read(
                        source -> {
                            Restore.check(
                                    Catalog.of(source.repository(), source.head()),
                                    Target.LATEST,
                                    setup.processors());
                            Duration window = source.head().retention().window();
                            if (!options.delay().isZero()
                                    && options.delay().compareTo(window) >= 0) {
                                throw new UsageException(
                                        "--delay is not below the time for which the store keeps its log",
                                        "shorten it, or mount the primary with a longer --retain");
                            }
                            return standby.copy.seed(source);
                        });
        return standby;
    }

    /** The paths that the primary includes. Refuses a database that has volumes. */
    public List<String> included() {
        return new Sources(platform, survey(), Target.LATEST).read(Restore::requireFollowable);
    }

    /** The first restore. */
    public void start() {
        restore(true);
        report(null);
    }

    /** Whether the engine may change a path while the directory follows. */
    public boolean mayChange(RelativePath path) {
        return copy.hot().isPresent() && copy.processor().classify(path) != FileClass.ORDERED;
    }

    public boolean isMapped(RelativePath path) {
        return copy.hot().filter(hot -> hot.isMapped(path)).isPresent();
    }

    /** Applies what is new. A failure shows in the figures, and the next call tries again. */
    public void step() {
        Instant began = platform.now();
        setup.stores().forEach(store -> store.setPatience(RetryingStore.Patience.CHECKING));
        try {
            copy.follower().ifPresent(follower -> follower.poll(until()));
            if (copy.follower().map(follower -> follower.needsRestore(until())).orElse(true)
                    || isLeftBehind()) {
                restoreIfDue();
            }
            copy.syncIfDue();
            copy.follower().ifPresent(copy.warmer()::follow);
            copy.follower()
                    .ifPresent(
                            follower -> {
                                if (follower.condition() == Follower.Condition.CURRENT) {
                                    currentAt = began;
                                } else if (follower.condition() == Follower.Condition.HELD) {
                                    currentAt = began.minus(options.delay());
                                }
                            });
            report(null);
        } catch (GinjaException e) {
            report(e.problem());
            leaveFailingStore();
        }
        listen();
    }

    public Figures figures() {
        Figures last = figures;
        Duration lag = Duration.between(currentAt, platform.now());
        return new Figures(
                last.store(),
                last.epoch(),
                last.problem(),
                lag.isNegative() ? Duration.ZERO : lag,
                last.lastRecord(),
                last.commits(),
                last.restores(),
                last.silence(),
                last.unarmed());
    }

    public boolean shouldFailOver() {
        return options.failoverAfter() != null
                && unarmed == null
                && copy.follower()
                        .filter(follower -> silence.isTooLong(follower.head().epoch().heartbeat()))
                        .isPresent();
    }

    /** Whether a failed promotion has already made this the stores' writer, and so cannot go on. */
    public boolean hasTakenOver() {
        return won != null;
    }

    /**
     * Fences the primary, applies the rest of its log, and protects the directory. After a failure
     * the standby can go on, unless it {@linkplain #hasTakenOver has taken over}.
     *
     * @param onlyIfSilent whether to yield to any writer but the one whose silence was timed
     */
    public Protection promote(boolean onlyIfSilent) {
        silence.restart(platform.nanoTime());
        copy.warmer().load();
        Answers<Optional<Holding>> survey = survey();
        RootEntry.Epoch writer = Holding.latest(survey).head().epoch();
        if (onlyIfSilent && writer.generation() != silence.generation()) {
            throw new FencedException(
                    "%s has taken over first".formatted(writer.host()), "this standby follows it");
        }
        Sources sources = new Sources(platform, survey, Target.LATEST);
        copy.follower().ifPresent(follower -> sources.prefer(follower.repository().store()));
        Succession succession = new Succession(election, survey, sources);
        succession.requireQuorum(survey);
        Promotion promotion = new Promotion(copy);
        Won result = succession.run(promotion, () -> {});
        won = result;
        Baseline baseline = promotion.baseline();
        return host.switching(
                () -> {
                    copy.hot().ifPresent(hot -> hot.endFollowing(setup.disk()));
                    DataDirectory.remove(setup.disk(), DataDirectory.STAGING);
                    // After a power cut, a reboot takes these files for the truth.
                    setup.disk().syncAll();
                    succession.finish(result);
                    return new Protection(
                                    election,
                                    Protection.scan(setup, copy.processor(), baseline),
                                    baseline)
                            .serve(result.term(), result.seats());
                });
    }

    /** Has a server that runs on the directory take writes. */
    public void promoteServer(Protection protection) {
        copy.hot().ifPresent(hot -> hot.promote(protection.disk(), platform));
    }

    private Instant until() {
        return options.delay().isZero() ? Instant.MAX : platform.now().minus(options.delay());
    }

    private void restoreIfDue() {
        if (platform.nanoTime() - restoreDueNanos >= 0) {
            try {
                restore(false);
                restorePauseNanos = FIRST_PAUSE_NANOS;
            } catch (GinjaException e) {
                restoreFailure = e.problem();
                restorePauseNanos = Math.min(2 * restorePauseNanos, LONGEST_PAUSE_NANOS);
                throw e;
            } finally {
                restoreDueNanos = platform.nanoTime() + restorePauseNanos;
            }
        }
    }

    /**
     * Only the first restore may be less far behind than the delay, if the history is too short.
     */
    private void restore(boolean first) {
        Instant began = platform.now();
        new Sources(platform, survey(), Target.LATEST)
                .read(
                        source -> {
                            Target target =
                                    options.delay().isZero()
                                            ? Target.LATEST
                                            : delayed(
                                                    Catalog.of(source.repository(), source.head()),
                                                    first);
                            copy.restore(
                                    source, target, restore -> restore.reachFrom(source.head()));
                            return source;
                        });
        restores++;
        restoreFailure = null;
        currentAt = began.minus(options.delay());
    }

    private Target delayed(Catalog catalog, boolean mayBeLater) {
        Instant wanted = until();
        Optional<Range> range =
                catalog.ranges().stream()
                        .filter(
                                each ->
                                        !each.abandoned()
                                                && (each.open() || !each.to().isBefore(wanted)))
                        .findFirst();
        if (range.isEmpty()) {
            return Target.LATEST;
        }
        Target target =
                Target.at(
                        mayBeLater ? Collections.max(List.of(wanted, range.get().from())) : wanted);
        Restore.check(catalog, target, setup.processors());
        return target;
    }

    /** A primary with several stores may have gone on without the one that is being followed. */
    private boolean isLeftBehind() {
        Follower follower = copy.follower().orElseThrow();
        if (setup.stores().size() == 1
                || platform.nanoTime() - comparedNanos < COMPARE_STORES_NANOS) {
            return false;
        }
        boolean stuck =
                follower.position().equals(comparedAt)
                        && follower.condition() != Follower.Condition.HELD;
        comparedNanos = platform.nanoTime();
        comparedAt = follower.position();
        if (!stuck) {
            return false;
        }
        Sources sources = new Sources(platform, survey(), Target.LATEST);
        sources.prefer(follower.repository().store());
        return !sources.read(Holding::store).equals(follower.repository().store());
    }

    private void leaveFailingStore() {
        try {
            if (copy.follower().isPresent() && isLeftBehind()) {
                restoreIfDue();
            }
        } catch (GinjaException e) {
            report(e.problem());
        }
    }

    /** Looks for heartbeats in every store, as the primary may be writing to only some. */
    private void listen() {
        long began = platform.nanoTime();
        if (options.failoverAfter() == null || !silence.isLookDue(began)) {
            return;
        }
        Answers<Optional<Heartbeat>> beats =
                Answers.of(platform, setup.stores(), store -> Heartbeat.read(open(store)));
        long now = platform.nanoTime();
        beats.values().forEach((store, beat) -> silence.see(store.location(), beat, now));
        silence.looked(began);
        Optional<RootEntry.Epoch> writer = copy.follower().map(follower -> follower.head().epoch());
        if (beats.values().size() < setup.quorum() || writer.isEmpty()) {
            silence.restart(now);
            return;
        }
        silence.watch(writer.get().generation(), now);
        copy.follower().ifPresent(follower -> silence.see("log", follower.position(), now));
        boolean stopped =
                beats.values().values().stream()
                        .flatMap(Optional::stream)
                        .anyMatch(
                                beat ->
                                        beat.last()
                                                && beat.generation() == writer.get().generation());
        if (writer.get().heartbeat().isZero()) {
            unarmed = "the primary writes no heartbeat: mount it with --heartbeat";
        } else {
            unarmed = stopped ? "the primary was unmounted in good order" : null;
        }
    }

    private void report(@Nullable String failure) {
        Optional<Follower> follower = copy.follower();
        String standing =
                follower.isEmpty() ? "it must be restored again" : problemOf(follower.get());
        String problem =
                failure != null
                        ? failure
                        : standing == null || restoreFailure == null
                                ? standing
                                : standing + "; the last try failed: " + restoreFailure;
        figures =
                new Figures(
                        follower.map(each -> each.repository().store().location())
                                .orElse(setup.location()),
                        follower.map(each -> each.position().epoch()).orElse(0L),
                        problem,
                        Duration.ZERO,
                        follower.map(Follower::reached).orElse(null),
                        follower.map(Follower::commits).orElse(0L),
                        restores,
                        silence.length(),
                        unarmed);
    }

    private static @Nullable String problemOf(Follower follower) {
        return switch (follower.condition()) {
            case CURRENT, HELD -> null;
            case BROKEN ->
                    "the log breaks here (%s); it goes on from the primary's next image"
                            .formatted(follower.obstacle());
            case LOST -> "it must be restored again: " + follower.obstacle();
        };
    }

    /** Opening a store takes a second, which a promotion cannot spare. */
    private Answers<Optional<Holding>> survey() {
        return Holding.survey(platform, setup.stores(), this::open);
    }

    private Repository open(RetryingStore store) {
        Repository known = opened.get(store);
        if (known == null) {
            known = Repository.open(store, platform, setup.passphrase());
            opened.put(store, known);
        }
        return known;
    }
}
