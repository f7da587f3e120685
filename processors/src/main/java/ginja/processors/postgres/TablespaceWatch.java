package ginja.processors.postgres;

import ginja.core.disk.Disk;
import ginja.core.disk.FileType;
import ginja.core.disk.RelativePath;
import java.nio.charset.StandardCharsets;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Tells a lost link from a dropped tablespace: DROP TABLESPACE removes the cluster's folder first.
 * Once the link has gone, so has the volume, so the folder must be known beforehand.
 */
final class TablespaceWatch {
    private final Disk disk;
    private final Set<RelativePath> inUse = ConcurrentHashMap.newKeySet();

    TablespaceWatch(Disk disk) {
        this.disk = disk;
        disk.volumes().keySet().forEach(this::nameChanged);
    }

    /** The hazard at that path, if it is a link that no longer leads to the cluster's folder. */
    Optional<Hazard> nameChanged(RelativePath path) {
        if (Tablespaces.isTablespace(path)) {
            if (hasFolder(path)) {
                inUse.add(path);
            } else if (inUse.contains(path)) {
                return Optional.of(Hazard.unlinked(path));
            }
        } else if (!path.isRoot() && Tablespaces.isTablespace(path.parent())) {
            if (hasFolder(path.parent())) {
                inUse.add(path.parent());
            } else if (disk.find(path.parent()).isPresent()) {
                // Otherwise the folder is only leaving the tree with its link.
                inUse.remove(path.parent());
            }
        }
        return Optional.empty();
    }

    /** Those of other versions, as pg_upgrade leaves them, are not this cluster's. */
    private boolean hasFolder(RelativePath link) {
        String prefix =
                disk.read(Layout.VERSION, 0, 16)
                        .map(
                                bytes ->
                                        "PG_"
                                                + new String(bytes, StandardCharsets.ISO_8859_1)
                                                        .strip()
                                                + "_")
                        .orElse("PG_");
        return disk.find(link).filter(status -> status.type() == FileType.DIRECTORY).isPresent()
                && disk.list(link).stream().anyMatch(entry -> entry.name().startsWith(prefix));
    }
}
