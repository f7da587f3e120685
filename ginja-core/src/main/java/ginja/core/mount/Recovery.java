package ginja.core.mount;

import ginja.core.DamageException;
import ginja.core.GinjaException;
import ginja.core.disk.DataDirectory;
import ginja.core.disk.Disk;
import ginja.core.disk.RelativePath;
import ginja.core.format.LogObject;
import ginja.core.format.RootEntry;
import ginja.core.repository.Catalog;
import ginja.core.repository.LogEnd;
import ginja.core.repository.LogScanner;
import ginja.core.repository.Repository;
import ginja.core.repository.Rereading;
import ginja.core.repository.RootChain;
import ginja.core.repository.Takeover;
import ginja.core.restore.Restore;
import ginja.core.restore.Restored;
import ginja.core.restore.Seed;
import ginja.core.restore.Target;
import ginja.core.store.RetryingStore;
import ginja.core.tree.Baseline;
import ginja.core.tree.LiveTree;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** Restores a directory and takes the store over, which stops the old writer. */
public final class Recovery implements Startup {
    private final Setup setup;
    private final Repository repository;
    private final LogScanner scanner;
    private final RootEntry head;
    private final LogEnd end;
    private final Target target;
    private final Seed seed;
    private @Nullable Restored restored;

    private Recovery(Setup setup, Catalog catalog, Target target, Seed seed) {
        this.seed = seed;
        this.setup = setup;
        this.repository = catalog.repository();
        this.scanner = LogScanner.passingDamage(repository);
        this.head = catalog.head();
        this.end = catalog.end();
        this.target = target;
        Restore.check(catalog, target, setup.processors());
    }

    public static Recovery check(Setup setup, Target target) {
        requireEmpty(setup.disk(), setup.directory());
        return check(
                setup,
                Repository.open(setup.store(), setup.platform(), setup.passphrase()),
                target);
    }

    /** For a directory that has an older copy of the database. */
    public static Recovery check(Setup setup, Target target, Replacement replacement) {
        Repository repository =
                Repository.open(setup.store(), setup.platform(), setup.passphrase());
        return check(
                setup,
                repository,
                target,
                replacement.check(repository, setup.processors(), setup.disk(), setup.directory()));
    }

    static Recovery check(Setup setup, Repository repository, Target target) {
        return check(setup, repository, target, Seed.NONE);
    }

    private static Recovery check(Setup setup, Repository repository, Target target, Seed seed) {
        return Rereading.run(
                repository,
                new RootChain(repository).newest(),
                head -> new Recovery(setup, Catalog.of(repository, head), target, seed));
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
        return head.epoch();
    }

    /** By the old writer's clock. */
    public Instant lastWrite() {
        try {
            return end.objects() <= head.confirmed()
                    ? head.written()
                    : scanner.header(end.epoch(), end.objects())
                            .map(LogObject.Header::lastRecord)
                            .filter(head.written()::isBefore)
                            .orElse(head.written());
        } catch (DamageException collectedOrForTheRestoreToJudge) {
            return head.written();
        }
    }

    /** Refuses if the old writer has shipped more since the checks were made. */
    public void requireQuiet() {
        if (scanner.findEnd(end.epoch(), end.objects()).highest() > end.highest()) {
            throw new GinjaException(
                    "cannot recover: %s is still writing to %s"
                            .formatted(head.epoch().host(), setup.store().location()),
                    "stop it first, or add --take-over to fence it for good; to rehearse, use"
                            + " ginja restore");
        }
    }

    @Override
    public List<String> notes() {
        return List.of();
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
        repository.requireFencing();
        setup.store().setPatience(RetryingStore.Patience.WORKING);
        try (Restore restore =
                new Restore(
                        repository,
                        target,
                        setup.processors(),
                        setup.disk(),
                        seed,
                        setup.progress())) {
            restore.reachFrom(head);
            lastCheck.run();
            seed.requireUnchanged(setup.disk());
            UUID writer = setup.platform().randomId();
            recovering(writer).write(setup.disk());
            RootEntry entry =
                    new Takeover(repository, writer, setup.host(), setup.retain())
                            .replace(
                                    head.epoch(),
                                    (newest, unsealed) -> requireTarget(restore, newest, unsealed),
                                    (newest, last) ->
                                            restore.reach(new Catalog(repository, newest, last)));
            Baseline baseline = restore.baseline();
            restored = restore.publish(setup.accounts(), () -> {});
            LiveTree tree = Protection.scan(setup, restore.processor(), baseline);
            return Protection.start(setup, repository, entry, tree, baseline, false);
        }
    }

    /** Until the takeover has landed, the files of a delta recovery can still be rebooted. */
    private LocalState recovering(UUID writer) {
        Optional<LocalState> old =
                Optional.of(setup.disk())
                        .filter(disk -> !seed.isEmpty())
                        .flatMap(LocalState::read)
                        .filter(state -> state.repository().equals(repository.id()));
        LocalState.Claim previous =
                old.flatMap(
                                state ->
                                        state.recovering()
                                                ? Optional.ofNullable(state.previous())
                                                : state.claimOf(head.epoch().writer())
                                                        .or(() -> Optional.of(state.claim())))
                        .orElse(null);
        return new LocalState(
                repository.id(),
                new LocalState.Claim(writer, 0),
                previous,
                true,
                old.map(LocalState::clean).orElse(null));
    }

    /** A target in the past may have expired meanwhile, which must show before the seal. */
    private void requireTarget(Restore restore, RootEntry newest, LogEnd unsealed) {
        if (!target.equals(Target.LATEST)) {
            restore.reach(new Catalog(repository, newest, unsealed));
        }
    }
}
