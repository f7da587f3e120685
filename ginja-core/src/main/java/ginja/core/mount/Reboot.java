package ginja.core.mount;

import ginja.core.FencedException;
import ginja.core.GinjaException;
import ginja.core.format.RootEntry;
import ginja.core.processor.Processor;
import ginja.core.repository.LogEnd;
import ginja.core.repository.LogScanner;
import ginja.core.repository.Repository;
import ginja.core.repository.Rereading;
import ginja.core.repository.RootChain;
import ginja.core.repository.Takeover;
import ginja.core.store.RetryingStore;
import ginja.core.tree.Baseline;
import ginja.core.tree.LiveTree;
import java.util.List;
import java.util.UUID;

/** Goes on protecting the directory that last wrote to the store. */
public final class Reboot implements Startup {
    private final Setup setup;
    private final Repository repository;
    private final RootEntry head;
    private final LocalState state;
    private final LocalState.Claim claim;
    private final Processor processor;
    private final Processor.Inspection inspection;

    private Reboot(Setup setup, Repository repository, RootEntry head) {
        this.setup = setup;
        this.repository = repository;
        this.head = head;
        this.processor =
                head.identity().isEmpty()
                        ? setup.processors().detect(setup.disk())
                        : setup.processors().named(head.processor());
        this.inspection = processor.inspect(setup.disk());
        checkIdentity();
        this.state = ownState();
        this.claim =
                state.claimOf(head.epoch().writer())
                        .orElseThrow(
                                () ->
                                        stale(
                                                "%s took the store over at %s"
                                                        .formatted(
                                                                head.epoch().host(),
                                                                head.epoch().started())));
        checkCeiling(new LogScanner(repository).findEnd(head));
    }

    public static Reboot check(Setup setup) {
        return check(setup, Repository.open(setup.store(), setup.platform(), setup.passphrase()));
    }

    static Reboot check(Setup setup, Repository repository) {
        return Rereading.run(
                repository,
                new RootChain(repository).newest(),
                head -> new Reboot(setup, repository, head));
    }

    @Override
    public List<String> notes() {
        return inspection.notes();
    }

    @Override
    public Protection start() {
        boolean clean =
                state.clean() != null
                        && processor.name().equals(head.processor())
                        && state.clean().equals(LocalState.fingerprint(setup.disk()));
        Baseline baseline = Rereading.run(repository, head, newest -> baseline(newest, clean));
        LiveTree tree = Protection.scan(setup, processor, baseline);
        repository.requireFencing();
        setup.store().setPatience(RetryingStore.Patience.WORKING);
        // The entry of an interrupted reboot may still land, and must then be recognised as ours.
        UUID writer =
                claim.equals(state.claim()) ? setup.platform().randomId() : state.claim().writer();
        new LocalState(repository.id(), new LocalState.Claim(writer, 0), claim, false, null)
                .write(setup.disk());
        RootEntry entry =
                new Takeover(repository, writer, setup.host(), setup.retain())
                        .replace(
                                head.epoch(),
                                (newest, end) -> checkCeiling(end),
                                (newest, end) -> {
                                    checkCeiling(end);
                                    return new Takeover.Start(
                                            newest.image(),
                                            end.position(),
                                            setup.platform().now(),
                                            0,
                                            !clean);
                                });
        RootEntry.Image image = entry.image();
        if (image != null
                && (baseline.parent() == null || !baseline.parent().id().equals(image.id()))) {
            // The last mount's final entry has landed late, and may have let the older image go.
            baseline = Rereading.once(repository, entry, own -> baseline(own, clean));
            tree = Protection.scan(setup, processor, baseline);
        }
        return Protection.start(setup, repository, entry, tree, baseline, clean);
    }

    private Baseline baseline(RootEntry entry, boolean clean) {
        return entry.image() == null
                ? Baseline.NONE
                : Baseline.of(repository.manifest(entry.image().id()), clean);
    }

    private void checkIdentity() {
        if (head.identity().isEmpty() || head.identity().equals(inspection.identity())) {
            return;
        }
        if (inspection.identity().isEmpty()) {
            throw new GinjaException(
                    "cannot reboot: %s holds no database, and %s does"
                            .formatted(setup.directory(), setup.store().location()),
                    "check that its volume is mounted; if the data is lost, use --recover");
        }
        throw new GinjaException(
                "cannot reboot: %s holds the database with system identifier %s, but %s protects %s"
                        .formatted(
                                setup.directory(),
                                inspection.identity(),
                                setup.store().location(),
                                head.identity()),
                "for an upgraded or a new database, use --boot with a new prefix; the old one stays"
                        + " restorable");
    }

    private LocalState ownState() {
        LocalState found =
                LocalState.read(setup.disk())
                        .filter(candidate -> candidate.repository().equals(repository.id()))
                        .orElseThrow(
                                () ->
                                        new GinjaException(
                                                "cannot reboot: %s is not the directory that %s protects"
                                                        .formatted(
                                                                setup.directory(),
                                                                setup.store().location()),
                                                "to protect a restored copy, use --boot with a new"
                                                        + " prefix; to take this store over, use"
                                                        + " --recover on an empty directory"));
        boolean stillTheWriter =
                found.previous() != null && found.previous().writer().equals(head.epoch().writer());
        if (found.recovering() && !stillTheWriter) {
            throw new GinjaException(
                    "cannot reboot: the recovery into %s did not finish"
                            .formatted(setup.directory()),
                    "use --recover again, with --delta or on an empty directory");
        }
        return found;
    }

    private void checkCeiling(LogEnd end) {
        if (end.highest() > claim.ceiling()) {
            throw stale(
                    "the store has log object %d, and this directory knows of none after %d"
                            .formatted(end.highest(), claim.ceiling()));
        }
    }

    /** No later try can succeed, which the exit code tells a service manager. */
    private FencedException stale(String evidence) {
        return new FencedException(
                "cannot reboot: %s is a stale copy: %s".formatted(setup.directory(), evidence),
                "use --recover on an empty directory to get the newest state, or --boot with a new"
                        + " prefix to keep this one");
    }
}
