package ginja.core.mount;

import ginja.core.disk.Disk;
import ginja.core.disk.FileStatus;
import ginja.core.disk.FileType;
import ginja.core.format.Keys;
import ginja.core.format.LogObject;
import ginja.core.format.LogPosition;
import ginja.core.format.LogRecord;
import ginja.core.format.ObjectReader;
import ginja.core.format.RootEntry;
import ginja.core.processor.EngineLog;
import ginja.core.processor.Processor;
import ginja.core.repository.Catalog;
import ginja.core.repository.Repository;
import ginja.core.restore.Seed;
import ginja.core.restore.Stamp;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.atomic.AtomicLong;

/**
 * What can be proved of a directory's files: whose they are, and that the store has their commits.
 */
final class Provenance {
    /** The newest commit is in the last object, or in one of the few before it. */
    private static final int MAX_OBJECTS_SEARCHED = 200;

    private final Catalog catalog;
    private final Repository repository;
    private final Processor processor;
    private final Disk disk;
    private final Seed seed;
    private final Optional<LocalState> state;

    Provenance(Catalog catalog, Processor processor, Disk disk, Seed seed) {
        this.catalog = catalog;
        this.repository = catalog.repository();
        this.processor = processor;
        this.disk = disk;
        this.seed = seed;
        this.state = LocalState.read(disk);
    }

    /** Why the files are not known to be the store's database, if they are not. */
    Optional<String> foreignness() {
        Optional<String> identity = processor.identify(disk);
        if (identity.isPresent()) {
            return identity.filter(found -> !found.equals(catalog.head().identity()))
                    .map(
                            found ->
                                    "its identifier is %s, and the store's is %s"
                                            .formatted(found, catalog.head().identity()));
        }
        boolean ours =
                state.filter(this::isOurs).isPresent()
                        || seed.files().values().stream()
                                .anyMatch(file -> Stamp.isOn(file, repository));
        return ours ? Optional.empty() : Optional.of("nothing in it is known to come from there");
    }

    /** What the directory holds, or may hold, that the store lacks. */
    Optional<String> unshipped() {
        if (state.isPresent() && !isOurs(state.get())) {
            return Optional.of(
                    "has been protected by another store, so it may hold commits that this one lacks");
        }
        if (isUntouchedCopy()
                || state.map(LocalState::clean)
                        .filter(clean -> clean.equals(LocalState.fingerprint(disk)))
                        .isPresent()) {
            return Optional.empty();
        }
        OptionalLong count =
                processor.engineLog().map(this::countUnshipped).orElse(OptionalLong.empty());
        if (count.isPresent()) {
            return count.getAsLong() == 0
                    ? Optional.empty()
                    : Optional.of(
                            "holds %d commits that were never shipped"
                                    .formatted(count.getAsLong()));
        }
        return Optional.of(
                state.isPresent()
                        ? "has changed since its last clean unmount, so it may hold commits that were never shipped"
                        : "has changed since it was restored, so it may hold commits that were never shipped");
    }

    private boolean isOurs(LocalState found) {
        return found.repository().equals(repository.id());
    }

    /** No commit can do without a write to a file of the log. */
    private boolean isUntouchedCopy() {
        List<FileStatus> logged =
                seed.files().entrySet().stream()
                        .filter(
                                file ->
                                        file.getValue().type() == FileType.FILE
                                                && processor.classify(file.getKey()).isLogged())
                        .map(Map.Entry::getValue)
                        .toList();
        return !logged.isEmpty() && logged.stream().allMatch(file -> Stamp.isOn(file, repository));
    }

    private OptionalLong countUnshipped(EngineLog log) {
        OptionalLong shipped = state.isPresent() ? lastShipped(state.get()) : log.restoredEnd(disk);
        return shipped.isPresent() ? log.commitsAfter(disk, shipped.getAsLong()) : shipped;
    }

    /** The engine's position at the last commit that this directory's own mount got stored. */
    private OptionalLong lastShipped(LocalState own) {
        Optional<LogPosition> end =
                catalog.lastEntries().stream()
                        .filter(
                                entry ->
                                        own.claimOf(entry.epoch().writer()).isPresent()
                                                && entry.image() != null
                                                && isWhole(entry))
                        .reduce((older, newer) -> newer)
                        .flatMap(entry -> catalog.endOf(entry.epoch().number()));
        long last = end.map(LogPosition::lastObject).orElse(0L);
        for (long object = last; object > Math.max(0, last - MAX_OBJECTS_SEARCHED); object--) {
            String key = Keys.log(end.orElseThrow().epoch(), object);
            Optional<ObjectReader> batch =
                    repository.store().get(key).map(bytes -> repository.reader(key, bytes));
            if (batch.flatMap(LogObject::readHeader)
                    .filter(header -> header.brokenSince() == null)
                    .isEmpty()) {
                break;
            }
            AtomicLong position = new AtomicLong();
            LogObject.readEntries(
                    batch.orElseThrow(),
                    (number, entry) -> {
                        if (entry.record() instanceof LogRecord.Commit commit) {
                            position.accumulateAndGet(commit.enginePosition(), Math::max);
                        }
                    });
            if (position.get() != 0) {
                return OptionalLong.of(position.get());
            }
        }
        return OptionalLong.empty();
    }

    /** An epoch that began with a break and never ended it restores nothing of its own. */
    private static boolean isWhole(RootEntry last) {
        RootEntry.Branch branch = last.epoch().branch();
        return branch == null
                || !branch.broken()
                || Objects.requireNonNull(last.image()).id().epoch() == last.epoch().number();
    }
}
