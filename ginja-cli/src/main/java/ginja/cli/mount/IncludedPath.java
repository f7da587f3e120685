package ginja.cli.mount;

import ginja.core.GinjaException;
import ginja.core.disk.Access;
import ginja.core.disk.DataDirectory;
import ginja.core.disk.Disk;
import ginja.core.disk.FileStatus;
import ginja.core.disk.FileType;
import ginja.core.disk.OpenFile;
import ginja.core.disk.Owner;
import ginja.core.disk.PlaceName;
import ginja.core.disk.RelativePath;
import ginja.fuse.NativeDisk;
import ginja.fuse.RawNames;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiFunction;

/** One file or directory outside the mount, and the upkeep of its copy in the database's tree. */
final class IncludedPath {
    static final int MAX_BYTES = 16 << 20;
    static final int MAX_NAMES = 2000;

    private static final RelativePath DRAFT = DataDirectory.INCLUDED.resolve("draft");
    private static final int ACCESS_BITS = 0x1FF; // rwxrwxrwx
    private static final int OWNER_BITS = 0x1C0; // rwx------

    /** A second write within the grain of the file system's clock would leave no trace. */
    private static final Duration SETTLING = Duration.ofSeconds(2);

    private record Facts(int mode, Owner owner, long inode, long sizeBytes, Instant changed) {}

    final Path path;
    final RelativePath copy;

    /** What the source was when the copy was last known to equal it. */
    private Map<RelativePath, Facts> copied = Map.of();

    IncludedPath(Path path) {
        this.path = path;
        this.copy = PlaceName.in(DataDirectory.INCLUDED, RawNames.of(path));
    }

    /** The names of its files. Throws unless each can be read, and all are within the limits. */
    List<String> check() {
        return withSource(
                (source, top) -> {
                    List<String> names = new ArrayList<>();
                    survey(source, top)
                            .forEach(
                                    (name, facts) -> {
                                        if (FileType.ofMode(facts.mode()) == FileType.FILE) {
                                            source.open(name, Access.READ).close();
                                            names.add(name.name());
                                        }
                                    });
                    return names;
                });
    }

    /** Makes the copy equal the source, and returns whether that took a change. */
    boolean refresh(Disk tree, Instant now) {
        return withSource(
                (source, top) -> {
                    NavigableMap<RelativePath, Facts> found = survey(source, top);
                    if (found.equals(copied)) {
                        return false;
                    }
                    boolean changed = removeExtras(tree, found, top);
                    for (Map.Entry<RelativePath, Facts> each : found.entrySet()) {
                        RelativePath name = each.getKey();
                        changed |=
                                update(source, name, each.getValue(), tree, name.moved(top, copy));
                    }
                    boolean settled =
                            found.values().stream()
                                    .allMatch(
                                            it ->
                                                    Duration.between(it.changed(), now)
                                                                    .abs()
                                                                    .compareTo(SETTLING)
                                                            > 0);
                    copied = settled ? found : Map.of();
                    return changed;
                });
    }

    private <T> T withSource(BiFunction<Disk, RelativePath, T> work) {
        Path real;
        try {
            real = path.toRealPath();
        } catch (IOException e) {
            throw new GinjaException(
                    "cannot include %s: it %s"
                            .formatted(
                                    path,
                                    e instanceof NoSuchFileException
                                            ? "does not exist"
                                            : "cannot be reached"),
                    "check the path, and that Ginja's user may read it",
                    e);
        }
        try (NativeDisk source = NativeDisk.open(Objects.requireNonNull(real.getParent()))) {
            return work.apply(source, Directories.nameOf(real));
        }
    }

    private NavigableMap<RelativePath, Facts> survey(Disk source, RelativePath top) {
        NavigableMap<RelativePath, Facts> found = new TreeMap<>();
        AtomicLong bytes = new AtomicLong();
        DataDirectory.walk(
                source,
                top,
                (name, status) -> {
                    if (status.type() == FileType.SPECIAL || name.name().equals("lost+found")) {
                        return;
                    }
                    found.put(
                            name,
                            new Facts(
                                    status.mode(),
                                    status.owner(),
                                    status.inode(),
                                    status.sizeBytes(),
                                    status.changed()));
                    long size = status.type() == FileType.FILE ? status.sizeBytes() : 0;
                    if (bytes.addAndGet(size) > MAX_BYTES || found.size() > MAX_NAMES) {
                        throw new GinjaException(
                                "cannot include %s: it has more than %d MiB or %d names"
                                        .formatted(path, MAX_BYTES >> 20, MAX_NAMES),
                                "include only config; protect a directory of the database with --volume");
                    }
                });
        if (found.isEmpty()) {
            throw new GinjaException(
                    "cannot include %s: it is neither a file nor a directory".formatted(path),
                    "check the path");
        }
        return found;
    }

    /** Also those of another type, so that no link in the copy is ever followed. */
    private boolean removeExtras(Disk tree, Map<RelativePath, Facts> found, RelativePath top) {
        List<RelativePath> held = new ArrayList<>();
        List<RelativePath> extras = new ArrayList<>();
        if (tree.find(copy).isPresent()) {
            DataDirectory.walk(
                    tree,
                    copy,
                    (name, status) -> {
                        Facts facts = found.get(name.moved(copy, top));
                        held.add(name);
                        if (facts == null || FileType.ofMode(facts.mode()) != status.type()) {
                            extras.add(name);
                        }
                    });
        }
        if (found.size() == 1 && held.size() > 1 && !extras.contains(copy)) {
            throw new GinjaException(path + " has become empty", "check that its disk is mounted");
        }
        extras.forEach(name -> DataDirectory.remove(tree, name));
        return !extras.isEmpty();
    }

    private static boolean update(
            Disk source, RelativePath name, Facts facts, Disk tree, RelativePath to) {
        FileType type = FileType.ofMode(facts.mode());
        int permissions =
                (facts.mode() & ACCESS_BITS) | (type == FileType.DIRECTORY ? OWNER_BITS : 0);
        Optional<FileStatus> old = tree.find(to);
        // Only root can give a copy its source's owner.
        boolean sameOwner =
                NativeDisk.effectiveUid() != 0
                        || old.map(FileStatus::owner).equals(Optional.of(facts.owner()));
        boolean alike =
                sameOwner
                        && old.filter(
                                        it ->
                                                type == FileType.SYMLINK
                                                        || it.permissions() == permissions)
                                .isPresent();
        if (type == FileType.DIRECTORY) {
            if (old.isEmpty()) {
                tree.makeDirectory(to, permissions, facts.owner());
            } else if (!alike) {
                tree.setOwner(to, sameOwner ? Owner.DEFAULT : facts.owner());
                tree.setPermissions(to, permissions);
            }
            return !alike;
        }
        // Any cut of the log must have the old version or the new one, whole.
        DataDirectory.remove(tree, DRAFT);
        if (type == FileType.SYMLINK) {
            String target = source.readLink(name);
            if (alike && tree.readLink(to).equals(target)) {
                return false;
            }
            tree.makeSymlink(DRAFT, target, facts.owner());
        } else {
            int length = (int) facts.sizeBytes();
            byte[] bytes = source.read(name, 0, length).orElse(null);
            if (bytes == null
                    || (alike && Arrays.equals(bytes, tree.read(to, 0, length + 1).orElse(null)))) {
                return false;
            }
            try (OpenFile file = tree.create(DRAFT, permissions, facts.owner())) {
                file.writeFully(ByteBuffer.wrap(bytes), 0);
            }
        }
        tree.rename(DRAFT, to);
        return true;
    }
}
