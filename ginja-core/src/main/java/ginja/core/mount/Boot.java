package ginja.core.mount;

import ginja.core.GinjaException;
import ginja.core.format.Keys;
import ginja.core.format.RootEntry;
import ginja.core.processor.Processor;
import ginja.core.repository.Repository;
import ginja.core.repository.Takeover;
import ginja.core.store.RetryingStore;
import ginja.core.store.StoredObject;
import ginja.core.tree.Baseline;
import ginja.core.tree.LiveTree;
import java.util.List;
import java.util.Optional;
import java.util.UUID;

/** Protects a directory for the first time, in an empty store. */
public final class Boot implements Startup {
    private final Setup setup;
    private final Processor processor;
    private final Processor.Inspection inspection;

    private Boot(Setup setup, Processor processor, Processor.Inspection inspection) {
        this.setup = setup;
        this.processor = processor;
        this.inspection = inspection;
    }

    public static Boot check(Setup setup) {
        Processor processor = setup.processors().detect(setup.disk());
        Processor.Inspection inspection = processor.inspect(setup.disk());
        Repository.firstContent(setup.store())
                .ifPresent(
                        object -> {
                            throw notEmpty(setup.store(), object);
                        });
        return new Boot(setup, processor, inspection);
    }

    private static GinjaException notEmpty(RetryingStore store, StoredObject object) {
        if (store.list(Keys.ROOT_PREFIX, "", 1).isEmpty()) {
            return new GinjaException(
                    "cannot boot: %s is not empty (it holds %s)"
                            .formatted(store.location(), object.key()),
                    "give --store an empty prefix");
        }
        return new GinjaException(
                "cannot boot: %s is not empty: it already holds a database"
                        .formatted(store.location()),
                "use --reboot if it is this directory's, --recover to restore it, or give --store"
                        + " an empty prefix");
    }

    @Override
    public List<String> notes() {
        return inspection.notes();
    }

    @Override
    public Protection start() {
        LiveTree tree = Protection.scan(setup, processor, Baseline.NONE);
        Optional<Repository> interrupted =
                Repository.find(setup.store(), setup.platform(), setup.passphrase());
        interrupted.ifPresent(Repository::requireFencing);
        Repository repository =
                interrupted.orElseGet(
                        () ->
                                Repository.create(
                                        setup.store(),
                                        setup.platform(),
                                        setup.passphrase(),
                                        setup.keyCost()));
        setup.store().setPatience(RetryingStore.Patience.WORKING);
        // An interrupted boot's root entry may still land, and must then be recognised as ours.
        UUID writer =
                interrupted
                        .flatMap(unused -> LocalState.read(setup.disk()))
                        .filter(state -> state.repository().equals(repository.id()))
                        .map(state -> state.claim().writer())
                        .orElseGet(setup.platform()::randomId);
        LocalState.of(repository.id(), writer).write(setup.disk());
        RootEntry head =
                new Takeover(repository, writer, setup.host(), setup.retain())
                        .first(processor.name(), inspection.identity());
        return Protection.start(setup, repository, head, tree, Baseline.NONE, false);
    }
}
