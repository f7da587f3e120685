package ginja.core.restore;

import ginja.core.disk.Accounts;
import ginja.core.disk.DataDirectory;
import ginja.core.disk.Disk;
import ginja.core.disk.FileType;
import ginja.core.disk.Owner;
import ginja.core.disk.RelativePath;
import ginja.core.format.Attributes;
import ginja.core.format.Inode;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Gives staged files their names. The engine's start file comes last, once all else is durable. */
final class Publication {
    private static final int PRIVATE_DIRECTORY = 0x1C0; // rwx------

    private final Staging staging;
    private final Disk disk;
    private final Ownership ownership;
    private final List<String> notes = new ArrayList<>();

    private Publication(Staging staging, Accounts accounts) {
        this.staging = staging;
        this.disk = staging.disk;
        this.ownership = new Ownership(accounts, disk.status(RelativePath.ROOT).owner());
    }

    /** Returns what the user should know. A failure takes back what was published. */
    static List<String> publish(
            Staging staging, Accounts accounts, Optional<RelativePath> startFile) {
        Publication publication = new Publication(staging, accounts);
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

    private void run(Optional<RelativePath> startFile) {
        staging.closeFiles();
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
        staging.close();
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
