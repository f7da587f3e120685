package ginja.core.restore;

import ginja.core.DamageException;
import ginja.core.GinjaException;
import ginja.core.UsageException;
import ginja.core.format.RootEntry;
import ginja.core.platform.Platform;
import ginja.core.repository.Catalog;
import ginja.core.repository.Holding;
import ginja.core.repository.LogEnd;
import ginja.core.repository.LogScanner;
import ginja.core.repository.Reach;
import ginja.core.repository.Repository;
import ginja.core.repository.Rereading;
import ginja.core.repository.RootChain;
import ginja.core.store.Answers;
import ginja.core.store.RetryingStore;
import ginja.core.store.StoreException;
import java.lang.System.Logger;
import java.time.Instant;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Chooses which of a database's stores a restore reads, and goes on to another if that fails. */
public final class Sources {
    private static final Logger LOG = System.getLogger(Sources.class.getName());

    private final Platform platform;
    private final Target target;
    private final Answers<Holding> holdings;

    /** A store that is too damaged to tell has none. */
    private final Map<RetryingStore, Reach> reaches = new HashMap<>();

    private final Map<RetryingStore, GinjaException> failed = new LinkedHashMap<>();
    private final Set<RetryingStore> withdrawn = new HashSet<>();
    private final int named;
    private @Nullable RetryingStore chosen;
    private @Nullable RetryingStore preferred;

    public Sources(Platform platform, Answers<Optional<Holding>> survey, Target target) {
        Holding latest = Holding.latest(survey);
        this.platform = platform;
        this.target = target;
        this.named = survey.values().size() + survey.failures().size();
        this.holdings =
                new Answers<>(new LinkedHashMap<>(), new LinkedHashMap<>(survey.failures()));
        Holding.among(survey).forEach(holding -> holdings.values().put(holding.store(), holding));
        if (named == 1) {
            reaches.put(latest.store(), Reach.NOTHING);
        } else if (target.epoch() != null) {
            throw new UsageException(
                    "--epoch goes with one store only, as each numbers its own epochs",
                    "name one with --store");
        } else {
            measure();
        }
    }

    /** That store comes first even if another gets further, as long as it is sure of the bound. */
    public void prefer(RetryingStore store) {
        preferred = store;
    }

    /** Does the work on the store that gets furthest, or on the next if that one cannot serve. */
    public <T> T read(Function<Holding, T> work) {
        for (Holding source : candidates()) {
            try {
                T result = work.apply(source);
                chosen = source.store();
                return result;
            } catch (DamageException
                    | StoreException
                    | UnreachableException
                    | Rereading.ExpiredException e) {
                failed.put(source.store(), e);
                if (!candidates().isEmpty()) {
                    LOG.log(
                            Logger.Level.WARNING,
                            () ->
                                    Answers.describe(source.store(), e)
                                            + "; going on from another store");
                }
            }
        }
        throw Stream.concat(failed.values().stream(), holdings.failures().values().stream())
                .findFirst()
                .orElseGet(
                        () ->
                                new GinjaException(
                                        "the first image was finished only just now", "try again"));
    }

    /**
     * Why the store that was read may lack more than the limits allow. A commit was acknowledged by
     * a quorum, so it is sure to show only among more stores than a quorum can leave out.
     */
    public Optional<String> doubt() {
        return doubt(Objects.requireNonNull(reaches.get(chosen)));
    }

    private Optional<String> doubt(Reach own) {
        Reach bar = target.point() instanceof Target.End ? own : Collections.max(reaches.values());
        long witnesses = reaches.values().stream().filter(reach -> !bar.isBefore(reach)).count();
        return holdings.values().values().stream()
                .filter(holding -> holding.generation() >= own.generation())
                .map(Holding::peers)
                .max(Comparator.comparingInt(RootEntry.Peers::witnesses))
                .filter(peers -> witnesses < peers.witnesses())
                .map(
                        peers ->
                                "the database was written to %d stores with a quorum of %d, so it takes %d sound ones to be sure of the newest commits, and there %s %d"
                                        .formatted(
                                                peers.stores(),
                                                peers.quorum(),
                                                peers.witnesses(),
                                                witnesses == 1 ? "is" : "are",
                                                witnesses))
                .or(
                        () ->
                                Optional.of(holdings.failures().size())
                                        .filter(unread -> 2 * unread > named)
                                        .map(
                                                unread ->
                                                        "%d of the %d stores cannot be read, and may have gone on under a quorum of their own"
                                                                .formatted(unread, named)));
    }

    /** A line for each store that could not be read at all. */
    public List<String> unread() {
        return holdings.describeFailures();
    }

    /** Whether a store that was named is down or damaged. */
    public boolean hasFailures() {
        return !holdings.failures().isEmpty() || !failed.isEmpty();
    }

    public boolean isDamaged(RetryingStore store) {
        return failed.get(store) instanceof DamageException;
    }

    /** Whether a store has got further than it was seen to, and than the one that was read. */
    public boolean isOvertakenBy(Repository other, RootEntry head, LogEnd end) {
        Reach seen = reaches.get(other.store());
        if (seen == null) {
            return false;
        }
        Reach now = Reach.of(other, head, end);
        return seen.isBefore(now) && Objects.requireNonNull(reaches.get(chosen)).isBefore(now);
    }

    /** The store is not to be read any more, but what it was seen to hold still counts. */
    public void withdraw(RetryingStore store) {
        withdrawn.add(store);
    }

    /** The store is not to be read any more, and may yet grow. */
    public void forget(RetryingStore store, GinjaException failure) {
        holdings.fail(store, failure);
        reaches.remove(store);
    }

    /** Looks anew at how far each store gets. */
    public void measure() {
        List<RetryingStore> stores =
                holdings.values().keySet().stream()
                        .filter(store -> !withdrawn.contains(store))
                        .toList();
        Answers<Reach> measured =
                Answers.of(
                        platform,
                        stores,
                        store -> reachOf(Objects.requireNonNull(holdings.values().get(store))));
        reaches.putAll(measured.values());
        measured.failures()
                .forEach(
                        (store, failure) -> {
                            if (failure instanceof DamageException) {
                                LOG.log(
                                        Logger.Level.WARNING,
                                        () -> Answers.describe(store, failure));
                                failed.put(store, failure);
                                reaches.remove(store);
                            } else {
                                forget(store, failure);
                            }
                        });
    }

    private static Reach reachOf(Holding holding) {
        Repository repository = holding.repository();
        return Rereading.run(
                repository,
                new RootChain(repository).newest(),
                head ->
                        Reach.of(
                                repository,
                                head,
                                LogScanner.passingDamage(repository).findEnd(head)));
    }

    private List<Holding> candidates() {
        Comparator<Holding> furthest =
                Comparator.comparing(this::markTime)
                        .thenComparing(
                                holding ->
                                        holding.store().equals(preferred)
                                                && doubt(reach(holding)).isEmpty())
                        .thenComparing(this::reach)
                        .thenComparing(holding -> holding.store().equals(chosen))
                        .thenComparingLong(Holding::generation);
        return holdings.values().values().stream()
                .filter(
                        holding ->
                                !failed.containsKey(holding.store())
                                        && !withdrawn.contains(holding.store()))
                .filter(this::mayServe)
                .sorted(furthest.reversed())
                .toList();
    }

    /** A store that is behind takes all time since its last record for idle. */
    private boolean mayServe(Holding holding) {
        if (!reach(holding).isBefore(Collections.max(reaches.values()))) {
            // That this one has no image is not the news, if another has failed. And if it gets
            // anywhere, its first image has landed since its head was read.
            return holding.head().image() != null
                    || (!hasFailures() && reach(holding).equals(Reach.NOTHING));
        }
        if (target.point() instanceof Target.Position
                || target.point() instanceof Target.BeforeTransaction) {
            // One that has missed a recovery may have the same position on an abandoned branch.
            return holding.head().image() != null
                    && holding.head().epoch().recovery()
                            == Holding.lastRecovery(holdings.values().values());
        }
        if (!(target.point() instanceof Target.Time time)) {
            return holding.head().image() != null;
        }
        try {
            return Catalog.of(holding.repository(), holding.head()).spans().stream()
                    .anyMatch(span -> !span.to().isBefore(time.instant()));
        } catch (GinjaException cannotTell) {
            return false;
        }
    }

    /** A store that was down may still have a removed mark, whose name has been used again. */
    private Instant markTime(Holding holding) {
        return target.point() instanceof Target.Mark mark
                ? holding.head()
                        .retention()
                        .mark(mark.name())
                        .map(RootEntry.Mark::time)
                        .orElse(Instant.MIN)
                : Instant.MIN;
    }

    private Reach reach(Holding holding) {
        return Objects.requireNonNull(reaches.get(holding.store()));
    }
}
