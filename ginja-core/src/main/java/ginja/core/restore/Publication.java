package ginja.core.restore;

import ginja.core.disk.Access;
import ginja.core.disk.Accounts;
import ginja.core.disk.DataDirectory;
import ginja.core.disk.Disk;
import ginja.core.disk.FileType;
import ginja.core.disk.OpenFile;
import ginja.core.disk.Owner;
import ginja.core.disk.RelativePath;
import ginja.core.format.Attributes;
import ginja.core.format.Inode;
import ginja.core.repository.Repository;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Gives staged files their names. The engine's start file comes last, once all else is durable. */
final class Publication {
    private static final int PRIVATE_DIRECTORY = 0x1C0; // rwx------

    /**
     * Exists while the files of a {@link Seed} are neither the old database nor yet the new one.
     */
    static final RelativePath MARKER = DataDirectory.STAGING.resolve("replacing");

    private final Staging staging;
    private final Repository repository;
    private final Disk disk;
    private final Ownership ownership;
    private final List<String> notes = new ArrayList<>();

    private Publication(Staging staging, Accounts accounts, Repository repository) {
        this.repository = repository;
        this.staging = staging;
        this.disk = staging.disk;
        this.ownership = new Ownership(accounts, disk.status(RelativePath.ROOT).owner());
    }

    /** Returns what the user should know. A failure takes back what was published. */
    static List<String> publish(
            Staging staging,
            Accounts accounts,
            Optional<RelativePath> startFile,
            Repository repository,
            Runnable atNoReturn) {
        Publication publication = new Publication(staging, accounts, repository);
        staging.close();
        staging.seed.requireUnchanged(staging.disk);
        atNoReturn.run();
        if (!staging.seed.isEmpty()) {
            publication.consumeSeed(startFile);
        }
        try {
            publication.run(startFile);
        } catch (RuntimeException e) {
            startFile.ifPresent(path -> DataDirectory.remove(staging.disk, path));
            staging.names().keySet().stream()
                    .filter(path -> !path.isRoot() && path.parent().isRoot())
                    .forEach(path -> DataDirectory.remove(staging.disk, path));
            throw e;
        }
        publication.notes.addAll(publication.ownership.notes());
        return publication.notes;
    }

    /** Each file loses its name before it is changed, the start file first. */
    private void consumeSeed(Optional<RelativePath> startFile) {
        DataDirectory.remove(disk, MARKER);
        disk.create(MARKER, Staging.PRIVATE_FILE, Owner.DEFAULT).close();
        disk.setTimes(MARKER, null, Stamp.now(repository, MARKER));
        disk.syncAll();
        Map<RelativePath, Staging.Item> byBase = new TreeMap<>();
        for (Staging.Item item : staging.items()) {
            Stream.ofNullable(item.overlay).forEach(overlay -> byBase.put(overlay.base, item));
        }
        startFile
                .filter(staging.seed.files()::containsKey)
                .ifPresent(
                        path -> {
                            Stream.ofNullable(byBase.remove(path)).forEach(this::merge);
                            DataDirectory.remove(disk, path);
                            disk.syncDirectory(path.parent());
                        });
        byBase.values().forEach(this::merge);
        DataDirectory.entries(disk, RelativePath.ROOT)
                .forEach(path -> DataDirectory.remove(disk, path));
    }

    private void merge(Staging.Item item) {
        Overlay overlay = Objects.requireNonNull(item.overlay);
        try (OpenFile staged = disk.open(item.place(), Access.READ)) {
            disk.rename(overlay.base, item.place());
            disk.setPermissions(item.place(), Staging.PRIVATE_FILE);
            try (OpenFile base = disk.open(item.place(), Access.WRITE)) {
                overlay.merge(staged, base);
            }
        }
    }

    private void run(Optional<RelativePath> startFile) {
        Map<Staging.Item, RelativePath> placed = new HashMap<>();
        staging.names()
                .forEach(
                        (path, item) -> {
                            if (!path.isRoot() && !startFile.equals(Optional.of(path))) {
                                place(path, item, placed);
                            }
                        });
        disk.syncAll();
        startFile
                .map(staging.names()::get)
                .ifPresent(start -> place(startFile.orElseThrow(), start, placed));
        DataDirectory.remove(disk, DataDirectory.STAGING);
        staging.names()
                .descendingMap()
                .forEach(
                        (path, item) -> {
                            if (item.inode.type() == FileType.DIRECTORY) {
                                setAttributes(path, item.inode.attributes());
                            }
                        });
        disk.syncAll();
    }

    private void place(
            RelativePath path, Staging.Item item, Map<Staging.Item, RelativePath> placed) {
        Inode inode = item.inode;
        if (inode.type() == FileType.DIRECTORY) {
            disk.makeDirectory(path, PRIVATE_DIRECTORY, Owner.DEFAULT);
        } else if (inode.type() == FileType.SYMLINK && DataDirectory.leaves(path, inode.target())) {
            notes.add(
                    "%s was a link to %s, outside the directory, and is not restored: link it again if this server should use that"
                            .formatted(path, RelativePath.display(inode.target())));
        } else if (placed.containsKey(item)) {
            disk.link(placed.get(item), path);
        } else {
            if (inode.type() == FileType.SYMLINK) {
                disk.makeSymlink(path, inode.target(), ownership.of(inode.attributes()));
            } else {
                setAttributes(item.place(), inode.attributes());
                disk.setTimes(item.place(), null, Stamp.now(repository, path));
                disk.rename(item.place(), path);
            }
            placed.put(item, path);
        }
    }

    private void setAttributes(RelativePath path, Attributes attributes) {
        disk.setOwner(path, ownership.of(attributes));
        disk.setPermissions(path, attributes.permissions());
    }
}
