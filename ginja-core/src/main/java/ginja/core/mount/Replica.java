package ginja.core.mount;

import ginja.core.DamageException;
import ginja.core.FencedException;
import ginja.core.GinjaException;
import ginja.core.format.RootEntry;
import ginja.core.image.ImageBuilder;
import ginja.core.image.Imager;
import ginja.core.log.Log;
import ginja.core.platform.Platform;
import ginja.core.processor.Observer;
import ginja.core.repository.Holding;
import ginja.core.repository.Repository;
import ginja.core.store.Answers;
import ginja.core.store.RetryingStore;
import ginja.core.store.StoreException;
import java.lang.System.Logger;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One store for the whole of a mount. Whenever it has no epoch that is running, it seeks one. */
final class Replica {
    private static final Logger LOG = System.getLogger(Replica.class.getName());
    private static final Duration PAUSE_IN_OUTAGE = Duration.ofSeconds(1);
    private static final Duration PAUSE_AFTER_REFUSAL = Duration.ofSeconds(30);

    final RetryingStore store;

    private final Parts parts;
    private final Platform platform;
    private final Election election;
    private final int index;

    /** The newest, running or not. */
    private volatile @Nullable Link link;

    private volatile long absentSinceNanos;
    private volatile @Nullable String absence;
    private volatile boolean contested;

    Replica(Parts parts, Election election, int index) {
        this.parts = parts;
        this.platform = parts.setup().platform();
        this.election = election;
        this.index = index;
        this.store = parts.setup().stores().get(index);
        this.absentSinceNanos = platform.nanoTime();
    }

    Optional<Link> running() {
        return Optional.ofNullable(link).filter(current -> current.log.isRunning());
    }

    /** Whether requests have been getting through, slowly or not. */
    boolean answers() {
        return running().filter(current -> current.log.figures().answers()).isPresent()
                && (store.errors().isEmpty() || store.longestWait().compareTo(Log.OUTAGE) < 0);
    }

    /** Whether a rival's claim keeps this mount out. */
    boolean isContested() {
        return contested;
    }

    /** {@code late} says that the database has been at work without this store. */
    Link attach(Seat seat, boolean late) {
        RootEntry.Branch branch = seat.entry().epoch().branch();
        String reason = null;
        if (seat.entry().image() == null) {
            reason = "the store has no image of the database yet";
        } else if (late) {
            reason = "the store was away while the files changed";
        } else if (Objects.requireNonNull(branch).broken()) {
            reason = "the files changed while Ginja was not running";
        }
        StoreHealth before = health();
        Link added =
                new Link(
                        parts,
                        index,
                        seat,
                        reason == null
                                ? null
                                : new Imager.Broken(
                                        reason, before.timeAtRisk(), before.securedCommits()));
        link = added;
        absence = null;
        return added;
    }

    /** Runs until the mount's log stops. {@code outvoted} tells whether rivals hold too many. */
    void keep(Term term, Observer observer, BooleanSupplier outvoted) {
        while (true) {
            Link last = link;
            ImageBuilder.Parent parent = last == null ? null : last.awaitEnd();
            if (last != null && parts.log().stopReason().isEmpty()) {
                absentSinceNanos = platform.nanoTime();
                noteAbsence(store.location() + " was down for longer than its log fits in memory");
            }
            persistently(() -> attach(join(term, last, parent, outvoted), true), this::noteAbsence)
                    .start(parts.tree().processor(), observer);
            LOG.log(
                    Logger.Level.INFO,
                    () -> store.location() + " is back, and catching up by an image");
        }
    }

    /** Tries until the work succeeds, and throws only once the mount's log has stopped. */
    <T> T persistently(Supplier<T> work, Consumer<String> failures) {
        while (true) {
            parts.log().checkRunning();
            try {
                return work.get();
            } catch (RuntimeException e) {
                parts.log().checkRunning();
                failures.accept(Answers.describe(store, e));
                boolean passing =
                        Stream.of(e, e.getCause())
                                .anyMatch(
                                        cause ->
                                                cause instanceof FencedException
                                                        || (cause instanceof StoreException failure
                                                                && failure.kind()
                                                                        == StoreException.Kind
                                                                                .TRANSIENT));
                platform.sleep(passing && !contested ? PAUSE_IN_OUTAGE : PAUSE_AFTER_REFUSAL);
            }
        }
    }

    /** Only the first cause is logged, as a failing request is seldom described twice alike. */
    void noteAbsence(String cause) {
        if (absence == null) {
            LOG.log(Logger.Level.WARNING, () -> cause + "; it catches up once it can be used");
        }
        absence = cause;
    }

    StoreHealth health() {
        Link current = link;
        StoreHealth.Epoch epoch = current == null ? null : current.figures();
        boolean absent = current == null || !current.log.isRunning();
        long secured = epoch == null ? 0 : epoch.securedCommits();
        Duration age = epoch == null ? Duration.ZERO : epoch.unsecuredAge();
        if (absent && age.isZero()) {
            age = Duration.ofNanos(platform.nanoTime() - absentSinceNanos);
        }
        long atRisk = parts.log().commits() - secured;
        return new StoreHealth(
                store.location(),
                absent && parts.log().stopReason().isEmpty()
                        ? Objects.requireNonNullElse(
                                absence, store.location() + " has not answered yet")
                        : null,
                store.errors(),
                secured,
                atRisk,
                atRisk == 0 ? Duration.ZERO : age,
                epoch,
                store.usage(),
                store.longestWait());
    }

    /** With the old key if that still fits, as the passphrase may have been changed since. */
    private Holding open(@Nullable Link last) {
        try {
            if (last != null) {
                return Holding.of(last.repository);
            }
        } catch (DamageException e) {
            LOG.log(Logger.Level.DEBUG, () -> "the store may have been emptied: " + e.problem());
        }
        return Holding.of(Repository.open(store, platform, parts.setup().passphrase()));
    }

    private Seat join(
            Term term,
            @Nullable Link last,
            ImageBuilder.@Nullable Parent parent,
            BooleanSupplier outvoted) {
        Setup setup = parts.setup();
        store.setPatience(RetryingStore.Patience.CHECKING);
        Optional<Holding> holding = Holding.find(store, () -> open(last));
        Vote vote = Vote.of(setup, parts.states(), holding);
        // Only one writer wins a generation, so a claim under this mount's own has lost.
        contested =
                vote.kind() == Vote.Kind.CONTESTED
                        && holding.orElseThrow().generation() > term.generation();
        if (vote.kind() == Vote.Kind.STALE || (contested && outvoted.getAsBoolean())) {
            parts.log().stop(new FencedException(vote.evidence()));
            parts.log().checkRunning();
        } else if (contested) {
            throw new GinjaException(
                    vote.evidence() + ", but may never have got a quorum",
                    "mount again with --reboot");
        }
        Optional<Repository> proven =
                holding.map(Holding::repository)
                        .filter(found -> last != null && found.equals(last.repository));
        Seat seat =
                election.claim(
                        proven.orElseGet(() -> election.prepare(store, holding)), vote, term, null);
        boolean goesOn =
                parent != null
                        && proven.isPresent()
                        && (parent.id() == null || parent.id().equals(seat.parent().id()));
        return goesOn ? seat.buildingOn(Objects.requireNonNull(parent)) : seat;
    }
}
