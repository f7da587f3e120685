package ginja.core.restore;

import ginja.core.DamageException;
import ginja.core.disk.Access;
import ginja.core.disk.Accounts;
import ginja.core.disk.DataDirectory;
import ginja.core.disk.Disk;
import ginja.core.disk.FileStatus;
import ginja.core.disk.FileType;
import ginja.core.disk.OpenFile;
import ginja.core.disk.Owner;
import ginja.core.disk.RelativePath;
import ginja.core.format.Inode;
import ginja.core.format.LogRecord;
import ginja.core.format.Manifest;
import ginja.core.processor.FileClass;
import ginja.core.processor.HotStandby;
import ginja.core.processor.Processor;
import ginja.core.tree.Baseline;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * Applies log records to a directory that a restore has published. Only ordered names are tracked:
 * the rest are the engine's, which may be running.
 */
final class LiveFiles {
    private static final int PRIVATE_DIRECTORY = 0x1C0; // rwx------

    private static final class Item {
        Inode inode;
        final List<RelativePath> names = new ArrayList<>(1);

        Item(Inode inode) {
            this.inode = inode;
        }

        /** A file lies in the hidden folder until it gets its first name. */
        RelativePath place() {
            return names.isEmpty()
                    ? DataDirectory.STAGING.resolve(Long.toString(inode.id()))
                    : names.get(0);
        }
    }

    private final Disk disk;
    private final Processor processor;
    private final Ownership ownership;
    private final Map<Long, Item> items = new HashMap<>();
    private final NavigableMap<RelativePath, Item> names = new TreeMap<>();
    private long nextFileId;

    LiveFiles(Disk disk, Processor processor, Accounts accounts, Baseline published) {
        this.disk = disk;
        this.processor = processor;
        this.ownership = new Ownership(accounts, disk.status(RelativePath.ROOT).owner());
        this.nextFileId = published.nextFileId();
        published
                .inodes()
                .forEach(
                        (path, inode) -> {
                            if (isOrdered(path)) {
                                name(
                                        path,
                                        items.computeIfAbsent(inode.id(), id -> new Item(inode)));
                            }
                        });
    }

    void apply(LogRecord record) {
        if (record instanceof LogRecord.JournalWrite write) {
            writeJournal(write);
        } else if (record instanceof LogRecord.Write write) {
            change(
                    write.file(),
                    file -> file.writeFully(ByteBuffer.wrap(write.bytes()), write.offset()));
        } else if (record instanceof LogRecord.Patch patch) {
            change(patch.file(), file -> Replay.patch(file, patch));
        } else if (record instanceof LogRecord.Truncate truncate) {
            change(truncate.file(), file -> file.truncate(truncate.sizeBytes()));
        } else if (record instanceof LogRecord.Allocate allocate) {
            change(allocate.file(), file -> Replay.allocate(file, allocate));
        } else if (record instanceof LogRecord.Create create) {
            create(create.inode());
        } else if (record instanceof LogRecord.Link link) {
            link(link.path(), item(link.file()));
        } else if (record instanceof LogRecord.Unlink unlink) {
            unlink(unlink.path());
        } else if (record instanceof LogRecord.Rename rename) {
            rename(rename.from(), rename.to());
        } else if (record instanceof LogRecord.SetAttributes set) {
            Item item = item(set.file());
            item.inode =
                    new Inode(set.file(), item.inode.type(), set.attributes(), item.inode.target());
            item.names.forEach(path -> setAttributes(path, item.inode));
        }
    }

    /** The log's ids for the ordered files, and an image's for the others. */
    Baseline baseline(Manifest newest) {
        Map<RelativePath, Inode> inodes = new HashMap<>(Baseline.of(newest).inodes());
        inodes.keySet().removeIf(this::isOrdered);
        names.forEach((path, item) -> inodes.put(path, item.inode));
        return new Baseline(newest, inodes, Map.of(), Math.max(nextFileId, newest.nextFileId()));
    }

    private void writeJournal(LogRecord.JournalWrite write) {
        RelativePath path = write.path();
        FileStatus parent = directory(path.parent());
        Optional<HotStandby> hot = processor.hotStandby();
        if (hot.isPresent()) {
            hot.get().write(disk, path, write.offset(), write.bytes());
            return;
        }
        try (OpenFile file =
                disk.find(path).isPresent()
                        ? disk.open(path, Access.WRITE)
                        : disk.create(path, Staging.PRIVATE_FILE, parent.owner())) {
            file.writeFully(ByteBuffer.wrap(write.bytes()), write.offset());
        }
    }

    private void change(long id, Consumer<OpenFile> change) {
        Item item = item(id);
        if (item.inode.type() != FileType.FILE) {
            throw new DamageException("its log", "writes to what is not a file");
        }
        try (OpenFile file = disk.open(item.place(), Access.READ_WRITE)) {
            change.accept(file);
        }
    }

    private void create(Inode inode) {
        Item item = new Item(inode);
        nextFileId = Math.max(nextFileId, inode.id() + 1);
        if (items.putIfAbsent(inode.id(), item) == null && inode.type() == FileType.FILE) {
            if (disk.find(DataDirectory.STAGING).isEmpty()) {
                disk.makeDirectory(DataDirectory.STAGING, PRIVATE_DIRECTORY, Owner.DEFAULT);
            }
            disk.create(item.place(), Staging.PRIVATE_FILE, Owner.DEFAULT).close();
        }
    }

    private void link(RelativePath path, Item item) {
        if (item.names.contains(path)) {
            return;
        }
        Inode inode = item.inode;
        directory(path.parent());
        if (inode.type() == FileType.FILE && item.names.isEmpty()) {
            setAttributes(item.place(), inode);
            replace(item.place(), path);
        } else {
            unlink(path);
            if (inode.type() == FileType.FILE) {
                disk.link(item.place(), path);
            } else if (inode.type() == FileType.DIRECTORY) {
                disk.makeDirectory(path, PRIVATE_DIRECTORY, Owner.DEFAULT);
                setAttributes(path, inode);
            } else {
                placeSymlink(path, item);
            }
        }
        name(path, item);
    }

    /** Like a file, it is one inode under all its names. */
    private void placeSymlink(RelativePath path, Item item) {
        Inode inode = item.inode;
        if (isLeftOut(path, inode)) {
            DataDirectory.remove(disk, path);
        } else if (disk.find(path).isEmpty()) {
            item.names.stream()
                    .filter(name -> disk.find(name).isPresent())
                    .findFirst()
                    .ifPresentOrElse(
                            name -> disk.link(name, path),
                            () ->
                                    disk.makeSymlink(
                                            path,
                                            inode.target(),
                                            ownership.of(inode.attributes())));
        }
    }

    private void unlink(RelativePath path) {
        forget(path);
        if (isPlainDirectory(path.parent())) {
            DataDirectory.remove(disk, usable(path));
        }
    }

    private void rename(RelativePath from, RelativePath to) {
        NavigableMap<RelativePath, Item> moved = DataDirectory.subtree(names, from);
        directory(to.parent());
        if (isPlainDirectory(from.parent()) && disk.find(usable(from)).isPresent()) {
            replace(from, to);
        } else {
            unlink(to);
        }
        moved.forEach(
                (path, item) -> {
                    names.remove(path);
                    item.names.remove(path);
                    name(path.moved(from, to), item);
                });
        // Whether a link leads out depends on its place.
        DataDirectory.subtree(names, to)
                .forEach(
                        (path, item) -> {
                            if (item.inode.type() == FileType.SYMLINK) {
                                placeSymlink(path, item);
                            }
                        });
    }

    /** A file that replaces a file does so at once, as a running engine may be reading it. */
    private void replace(RelativePath from, RelativePath to) {
        forget(usable(to));
        if (Stream.of(from, to).anyMatch(this::isPlainDirectory)) {
            DataDirectory.remove(disk, to);
        }
        disk.rename(from, to);
    }

    private void name(RelativePath path, Item item) {
        names.put(path, item);
        item.names.add(path);
    }

    private void forget(RelativePath top) {
        DataDirectory.subtree(names, top)
                .forEach(
                        (path, item) -> {
                            names.remove(path);
                            item.names.remove(path);
                            if (item.names.isEmpty()) {
                                items.remove(item.inode.id());
                            }
                        });
    }

    /** Makes it if need be, as the log does not carry all. No link on the way is followed. */
    private FileStatus directory(RelativePath path) {
        if (!path.isRoot()) {
            FileStatus parent = directory(path.parent());
            if (disk.find(usable(path)).isEmpty()) {
                disk.makeDirectory(path, parent.permissions(), parent.owner());
            }
        }
        FileStatus status = disk.status(path);
        if (status.type() != FileType.DIRECTORY) {
            throw new DamageException("its history", "contradicts itself about " + path);
        }
        return status;
    }

    private boolean isPlainDirectory(RelativePath path) {
        return path.isRoot()
                || (isPlainDirectory(path.parent())
                        && disk.find(path)
                                .filter(status -> status.type() == FileType.DIRECTORY)
                                .isPresent());
    }

    private void setAttributes(RelativePath path, Inode inode) {
        if (inode.type() != FileType.SYMLINK) {
            disk.setOwner(path, ownership.of(inode.attributes()));
            disk.setPermissions(path, inode.attributes().permissions());
        }
    }

    private boolean isOrdered(RelativePath path) {
        return processor.classify(path) == FileClass.ORDERED;
    }

    private Item item(long id) {
        Item item = items.get(id);
        if (item == null) {
            throw new DamageException("its log", "changes file %d, which it lacks".formatted(id));
        }
        return item;
    }

    /**
     * As in a restore. No mount shows the copy of an included path, so nobody follows its links.
     */
    private static boolean isLeftOut(RelativePath path, Inode inode) {
        return inode.type() == FileType.SYMLINK
                && DataDirectory.leaves(path, inode.target())
                && !path.isIn(DataDirectory.INCLUDED);
    }

    private static RelativePath usable(RelativePath path) {
        if (path.isRoot() || DataDirectory.isForeign(path) || path.isIn(DataDirectory.VOLUMES)) {
            throw new DamageException(
                    "its log", "names %s, which a standby cannot follow".formatted(path));
        }
        return path;
    }
}
