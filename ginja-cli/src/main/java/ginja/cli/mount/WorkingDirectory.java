package ginja.cli.mount;

import ginja.cli.output.Text;
import ginja.core.GinjaException;
import ginja.core.disk.Disk;
import ginja.fuse.NativeDisk;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;

/** A directory that this process has to itself. If it was made here, a failure takes it back. */
public final class WorkingDirectory implements AutoCloseable {
    private final Path path;
    private final NativeDisk disk;
    private boolean provisional;

    private WorkingDirectory(Path path, NativeDisk disk, boolean provisional) {
        this.path = path;
        this.disk = disk;
        this.provisional = provisional;
    }

    public static WorkingDirectory open(Path path, boolean create) {
        boolean missing = Files.notExists(path);
        if (missing && !create) {
            throw new GinjaException(
                    path + " does not exist",
                    "check the path; to restore a lost directory, use --recover");
        }
        if (missing) {
            try {
                Files.createDirectories(path.resolveSibling(""));
                Files.createDirectory(
                        path,
                        PosixFilePermissions.asFileAttribute(
                                PosixFilePermissions.fromString("rwx------")));
            } catch (IOException e) {
                throw new GinjaException(
                        "cannot make the directory " + path,
                        "check its parent and your permissions",
                        e);
            }
        }
        NativeDisk disk = NativeDisk.open(path);
        if (!disk.tryLock()) {
            disk.close();
            throw new GinjaException(
                    "another Ginja is using " + path, "let it finish, or unmount it");
        }
        return new WorkingDirectory(path, disk, missing);
    }

    public Path path() {
        return path;
    }

    public Disk disk() {
        return disk;
    }

    public void keep() {
        provisional = false;
    }

    @Override
    public void close() {
        disk.close();
        if (provisional) {
            provisional = false;
            try {
                Files.delete(path);
            } catch (IOException e) {
                Text.warn(
                        path
                                + " is left behind, with nothing that a database would start on; the same command goes on from what it has fetched");
            }
        }
    }
}
