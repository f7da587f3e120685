package ginja.core.mount;

import ginja.core.GinjaException;
import ginja.core.disk.DataDirectory;
import ginja.core.repository.Repository;
import ginja.core.repository.RootChain;
import ginja.core.restore.Target;
import java.util.List;
import java.util.Optional;

/** A way to begin a mount, whose checks have passed. Until it starts, nothing has been changed. */
public sealed interface Startup permits Boot, Reboot, Recovery {
    /** What the user should know. */
    List<String> notes();

    /** Becomes the repository's writer. Nothing else may be using the directory. */
    Protection start();

    /** Boots or reboots, whichever fits, and recovers only if allowed to take over. */
    static Startup auto(Setup setup, boolean takeOver) {
        Optional<Repository> repository =
                Repository.find(setup.store(), setup.platform(), setup.passphrase());
        Optional<LocalState> state = LocalState.read(setup.disk());
        boolean ours = state.map(LocalState::repository).equals(repository.map(Repository::id));
        if (Repository.firstContent(setup.store()).isEmpty()) {
            if (state.isPresent() && !ours) {
                throw new GinjaException(
                        "%s is protected by another store, and %s is empty"
                                .formatted(setup.directory(), setup.store().location()),
                        "check the URL; to move to this store, use --boot");
            }
            return Boot.check(setup);
        }
        Repository found =
                repository.orElseGet(
                        () -> Repository.open(setup.store(), setup.platform(), setup.passphrase()));
        boolean neverHeldDatabase =
                ours
                        && !state.orElseThrow().recovering()
                        && new RootChain(found).newest().identity().isEmpty();
        if (!DataDirectory.isEmpty(setup.disk()) || neverHeldDatabase) {
            return Reboot.check(setup, found);
        }
        if (!takeOver) {
            throw new GinjaException(
                    "%s is empty, and %s holds a database"
                            .formatted(setup.directory(), setup.store().location()),
                    "if its volume is mounted and the data is really lost, use --recover, or add"
                            + " --take-over");
        }
        return Recovery.check(setup, found, Target.LATEST);
    }
}
