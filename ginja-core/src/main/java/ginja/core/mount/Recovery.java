package ginja.core.mount;

import ginja.core.GinjaException;
import ginja.core.disk.DataDirectory;
import ginja.core.disk.Disk;
import ginja.core.disk.RelativePath;
import ginja.core.format.RootEntry;
import ginja.core.image.ImageBuilder;
import ginja.core.repository.Catalog;
import ginja.core.repository.Holding;
import ginja.core.repository.LogEnd;
import ginja.core.repository.Repository;
import ginja.core.repository.Rereading;
import ginja.core.repository.RootChain;
import ginja.core.repository.Takeover;
import ginja.core.restore.Restore;
import ginja.core.restore.Restored;
import ginja.core.restore.Seed;
import ginja.core.restore.Sources;
import ginja.core.restore.Target;
import ginja.core.store.Answers;
import ginja.core.store.RetryingStore;
import ginja.core.tree.Baseline;
import ginja.core.tree.LiveTree;
import java.time.Instant;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Restores a directory and takes the stores over, which stops the old writer. The store that it has
 * read comes last: its root entry makes the restored state the database's, so by then a quorum must
 * be known to hold nothing newer.
 */
public final class Recovery implements Startup {
    /** A store has turned out to be ahead of the one that was read. */
    private static final class OvertakenException extends GinjaException {
        private static final long serialVersionUID = 1;

        OvertakenException() {
            super("the old primary went on writing during the takeover", "stop it, and try again");
        }
    }

    /** Each round stops the old writer in more stores, so few are needed. */
    private static final int MAX_ROUNDS = 2 * Setup.MAX_STORES;

    private final Setup setup;
    private final Election election;
    private final Answers<Optional<Holding>> survey;
    private final Answers<Optional<Rival>> rivals;
    private final Target target;
    private final Sources sources;
    private final Function<Repository, Seed> seeds;
    private final Map<RetryingStore, Seat> seats = new LinkedHashMap<>();
    private Repository source;
    private Seed seed;
    private @Nullable Restore restore;
    private @Nullable Restored restored;

    private Recovery(
            Setup setup,
            Answers<Optional<Holding>> survey,
            Target target,
            Function<Repository, Seed> seeds) {
        this.setup = setup;
        this.survey = survey;
        this.target = target;
        this.seeds = seeds;
        this.election = new Election(setup, new StateFile(setup.disk(), setup.platform()));
        this.sources = new Sources(setup.platform(), survey, target);
        this.rivals = survey.then(setup.platform(), (store, holding) -> holding.map(Rival::in));
        requireQuorum(rivals);
        this.source =
                sources.read(
                        holding ->
                                Rereading.run(
                                        holding.repository(),
                                        holding.head(),
                                        head -> {
                                            Restore.check(
                                                    Catalog.of(holding.repository(), head),
                                                    target,
                                                    setup.processors());
                                            return holding.repository();
                                        }));
        requireCertainty();
        this.seed = seeds.apply(source);
    }

    public static Recovery check(Setup setup, Target target) {
        requireEmpty(setup.disk(), setup.directory());
        return check(setup, setup.survey(), target, repository -> Seed.NONE);
    }

    /** For a directory that has an older copy of the database. */
    public static Recovery check(Setup setup, Target target, Replacement replacement) {
        return check(
                setup,
                setup.survey(),
                target,
                repository ->
                        replacement.check(
                                repository, setup.processors(), setup.disk(), setup.directory()));
    }

    static Recovery check(
            Setup setup,
            Answers<Optional<Holding>> survey,
            Target target,
            Function<Repository, Seed> seeds) {
        return new Recovery(setup, survey, target, seeds);
    }

    /** Refuses a directory in which a restore could overwrite something. */
    public static void requireEmpty(Disk disk, String directory) {
        List<RelativePath> entries = DataDirectory.contents(disk);
        if (!entries.isEmpty()) {
            throw new GinjaException(
                    "%s is not empty (it holds %s)".formatted(directory, entries.get(0)),
                    "restore into an empty directory, or add --delta if this is an older copy of the database; if it is the protected one and intact, use mount --reboot");
        }
    }

    public RootEntry.Epoch oldWriter() {
        return Holding.latest(survey).head().epoch();
    }

    /** By the old writer's clock. */
    public Instant lastWrite() {
        Answers<Optional<Instant>> times =
                rivals.then(setup.platform(), (store, rival) -> rival.map(Rival::lastWrite));
        requireQuorum(times);
        return times.values().values().stream()
                .flatMap(Optional::stream)
                .max(Comparator.naturalOrder())
                .orElseThrow();
    }

    /** Refuses if the old writer has shipped more since the checks were made. */
    public void requireQuiet() {
        Answers<Boolean> busy =
                rivals.then(
                        setup.platform(),
                        (store, rival) -> rival.filter(Rival::hasWrittenMore).isPresent());
        requireQuorum(busy);
        if (busy.values().containsValue(true)) {
            throw new GinjaException(
                    "cannot recover: %s is still writing to %s"
                            .formatted(oldWriter().host(), setup.location()),
                    "stop it first, or add --take-over to fence it for good; to rehearse, use ginja restore");
        }
    }

    @Override
    public List<String> notes() {
        return Stream.concat(sources.unread().stream(), sources.doubt().stream()).toList();
    }

    /** Known once the recovery has started. */
    public Restored restored() {
        return Objects.requireNonNull(restored);
    }

    @Override
    public Protection start() {
        return start(() -> {});
    }

    /** {@code lastCheck} runs when all but the takeover is done, and may still call it off. */
    public Protection start(Runnable lastCheck) {
        Answers<Repository> prepared =
                rivals.then(
                        setup.platform(),
                        (store, rival) -> election.prepare(store, rival.map(Rival::holding)));
        requireQuorum(prepared);
        prepared.failures().forEach(sources::forget);
        prepared.values()
                .keySet()
                .forEach(store -> store.setPatience(RetryingStore.Patience.WORKING));
        Term term =
                Term.after(
                                setup,
                                survey,
                                election.states()
                                        .generation(Holding.latest(survey).peers().family()))
                        .ofRecovery();
        try {
            reach();
            lastCheck.run();
            seed.requireUnchanged(setup.disk());
            for (int round = 1; !claimOthers(prepared, term); round++) {
                if (round == MAX_ROUNDS) {
                    throw new OvertakenException();
                }
                sources.measure();
                reach();
            }
            return claimSource(term);
        } finally {
            Stream.ofNullable(restore).forEach(Restore::close);
        }
    }

    /** Brings the files to the target, from the store that gets furthest. */
    private void reach() {
        sources.read(
                holding -> {
                    if (restore == null || !holding.repository().equals(source)) {
                        Stream.ofNullable(restore).forEach(Restore::close);
                        seed =
                                holding.repository().equals(source)
                                        ? seed
                                        : seeds.apply(holding.repository());
                        source = holding.repository();
                        restore =
                                new Restore(
                                        source,
                                        target,
                                        setup.processors(),
                                        setup.disk(),
                                        seed,
                                        setup.progress());
                    }
                    restore.reachFrom(
                            setup.stores().size() == 1
                                    ? holding.head()
                                    : new RootChain(source).newest());
                    return holding;
                });
        requireCertainty();
    }

    /** Returns false if one of them has turned out to be ahead of the source. */
    private boolean claimOthers(Answers<Repository> prepared, Term term) {
        List<RetryingStore> others =
                prepared.values().keySet().stream()
                        .filter(store -> !store.equals(source.store()) && !seats.containsKey(store))
                        .toList();
        Answers<Seat> claimed =
                Answers.of(
                        setup.platform(),
                        others,
                        store -> claim(Objects.requireNonNull(prepared.values().get(store)), term));
        seats.putAll(claimed.values());
        seats.keySet().forEach(sources::withdraw);
        claimed.failures()
                .forEach(
                        (store, failure) -> {
                            if (!(failure instanceof OvertakenException)) {
                                prepared.fail(store, failure);
                                sources.forget(store, failure);
                            }
                        });
        requireQuorum(prepared);
        return claimed.failures().values().stream().noneMatch(OvertakenException.class::isInstance);
    }

    private Seat claim(Repository other, Term term) {
        Optional<Holding> holding = holdingIn(other);
        Takeover takeover = election.announce(other, holding, term, true);
        if (holding.isEmpty()) {
            return Seat.behind(other, takeover.first(term.processor(), term.identity()));
        }
        Seat seat =
                Seat.behind(
                        other,
                        takeover.replace(
                                holding.get().head().epoch(),
                                (newest, unsealed) -> {},
                                (newest, end) -> {
                                    if (sources.isOvertakenBy(other, newest, end)) {
                                        throw new OvertakenException();
                                    }
                                    return Takeover.Start.atEnd(
                                            newest, end, setup.platform().now(), true);
                                }));
        return sources.isDamaged(other.store()) ? seat.buildingOn(ImageBuilder.Parent.NONE) : seat;
    }

    private Protection claimSource(Term term) {
        requireCertainty();
        Restore files = Objects.requireNonNull(restore);
        Optional<Holding> holding = holdingIn(source);
        RootEntry entry =
                election.announce(source, holding, term, true)
                        .replace(
                                holding.orElseThrow().head().epoch(),
                                (newest, unsealed) -> requireTarget(files, newest, unsealed),
                                (newest, last) -> files.reach(new Catalog(source, newest, last)));
        seats.put(source.store(), Seat.exact(source, entry, false));
        Baseline baseline = files.baseline();
        restored = files.publish(setup.accounts(), () -> {});
        election.states()
                .all()
                .forEach(state -> election.states().write(state.recovered(term.generation())));
        LiveTree tree = Protection.scan(setup, files.processor(), baseline);
        return new Protection(election, tree, baseline).serve(term, List.copyOf(seats.values()));
    }

    private Optional<Holding> holdingIn(Repository repository) {
        return Objects.requireNonNull(survey.values().get(repository.store()));
    }

    private void requireQuorum(Answers<?> answers) {
        election.shortfall(answers, survey)
                .ifPresent(
                        lack -> {
                            throw lack;
                        });
    }

    /** Only the user may settle for less, by naming fewer stores. */
    private void requireCertainty() {
        sources.doubt()
                .filter(doubt -> sources.hasFailures())
                .ifPresent(
                        doubt -> {
                            throw new GinjaException(
                                    "cannot recover: " + doubt,
                                    "bring another store back; or name only the sound ones, and so accept the loss of what they lack");
                        });
    }

    /** A target in the past may have expired meanwhile, which must show before the seal. */
    private void requireTarget(Restore files, RootEntry newest, LogEnd unsealed) {
        if (!target.equals(Target.LATEST)) {
            files.reach(new Catalog(source, newest, unsealed));
        }
    }
}
