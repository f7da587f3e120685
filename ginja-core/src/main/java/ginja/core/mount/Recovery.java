package ginja.core.mount;

import ginja.core.GinjaException;
import ginja.core.disk.DataDirectory;
import ginja.core.disk.Disk;
import ginja.core.disk.RelativePath;
import ginja.core.format.LogObject;
import ginja.core.format.RootEntry;
import ginja.core.repository.LogEnd;
import ginja.core.repository.LogScanner;
import ginja.core.repository.Repository;
import ginja.core.repository.RootChain;
import ginja.core.repository.Takeover;
import ginja.core.restore.Restore;
import ginja.core.restore.Restored;
import ginja.core.store.RetryingStore;
import ginja.core.tree.Baseline;
import ginja.core.tree.LiveTree;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Restores into an empty directory and takes the store over, which stops the old writer. */
public final class Recovery implements Startup {
    private final Setup setup;
    private final Repository repository;
    private final LogScanner scanner;
    private final RootEntry head;
    private final LogEnd end;
    private @Nullable Restore restore;
    private @Nullable Restored restored;

    private Recovery(Setup setup, Repository repository) {
        this.setup = setup;
        this.repository = repository;
        this.scanner = new LogScanner(repository);
        this.head = new RootChain(repository).newest();
        setup.processors().named(head.processor());
        Restore.imageOf(repository, head);
        this.end = scanner.findEnd(head);
    }

    public static Recovery check(Setup setup) {
        requireEmpty(setup.disk(), setup.directory());
        return check(setup, Repository.open(setup.store(), setup.platform(), setup.passphrase()));
    }

    static Recovery check(Setup setup, Repository repository) {
        return new Recovery(setup, repository);
    }

    /** Refuses a directory in which a restore could overwrite something. */
    public static void requireEmpty(Disk disk, String directory) {
        List<RelativePath> entries = DataDirectory.entries(disk, RelativePath.ROOT);
        if (!entries.isEmpty()) {
            throw new GinjaException(
                    "%s is not empty (it holds %s)".formatted(directory, entries.get(0)),
                    "restore into an empty directory, or move this one aside; if it is the"
                            + " protected one and intact, use mount --reboot");
        }
    }

    public RootEntry.Epoch oldWriter() {
        return head.epoch();
    }

    /** By the old writer's clock. */
    public Instant lastWrite() {
        return end.objects() == 0
                ? head.written()
                : scanner.header(end.epoch(), end.objects())
                        .map(LogObject.Header::lastRecord)
                        .filter(head.written()::isBefore)
                        .orElse(head.written());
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
        try {
            restoreAfresh(head, end);
            lastCheck.run();
            UUID writer = setup.platform().randomId();
            new LocalState(repository.id(), new LocalState.Claim(writer, 0), null, true, null)
                    .write(setup.disk());
            RootEntry entry =
                    new Takeover(repository, writer, setup.host())
                            .replace(head.epoch(), unsealed -> {}, this::applyRest);
            Restore finished = Objects.requireNonNull(restore);
            Baseline baseline = finished.baseline();
            restored = finished.publish(setup.accounts());
            LiveTree tree = Protection.scan(setup, finished.processor(), baseline);
            return Protection.start(setup, repository, entry, tree, baseline, false);
        } finally {
            Stream.ofNullable(restore).forEach(Restore::close);
        }
    }

    private Takeover.Start applyRest(RootEntry newest, LogEnd sealed) {
        Restore current = Objects.requireNonNull(restore);
        if (current.image().equals(newest.image())) {
            current.replayTo(newest, sealed);
        } else {
            // The old writer's newer image may have ended a break, or let the older one go.
            current = restoreAfresh(newest, sealed);
        }
        return new Takeover.Start(current.image(), current.reached(), false);
    }

    private Restore restoreAfresh(RootEntry from, LogEnd to) {
        Stream.ofNullable(restore).forEach(Restore::close);
        Restore fresh =
                new Restore(
                        repository,
                        from,
                        setup.processors().named(from.processor()),
                        setup.disk(),
                        setup.progress());
        restore = fresh;
        fresh.fetchImage();
        fresh.replayTo(from, to);
        return fresh;
    }
}
