package ginja.it.bench;

import ginja.it.harness.Command;
import ginja.it.harness.Lab;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * Holds a process to the reads of a cloud's usual block device, by a control group of its own. A
 * virtual disk that its host has cached is hardly slower than memory.
 */
final class SlowDisk implements AutoCloseable {
    static final int READS_A_SECOND = 3000;

    private static final Path GROUPS = Path.of("/sys/fs/cgroup");

    private final Lab lab;
    private final boolean unified = !Files.isDirectory(GROUPS.resolve("blkio"));
    private final Path group =
            (unified ? GROUPS : GROUPS.resolve("blkio"))
                    .resolve("ginja-bench-" + ProcessHandle.current().pid());

    SlowDisk(Lab lab) {
        this.lab = lab;
        lab.check(Command.of("mkdir", group));
    }

    void limit(long pid) {
        set(Integer.toString(READS_A_SECOND));
        write("cgroup.procs", Long.toString(pid));
    }

    void release() {
        set(unified ? "max" : "0");
    }

    private void set(String reads) {
        // Only a whole disk can be limited, and not one of its partitions.
        String device =
                lab.check(
                                Command.shell(
                                        "lsblk -sno MAJ:MIN \"$(findmnt -no SOURCE -T .)\" | tail -n 1"))
                        .strip();
        write(
                unified ? "io.max" : "blkio.throttle.read_iops_device",
                device + (unified ? " riops=" : " ") + reads);
    }

    private void write(String file, String text) {
        lab.check(Command.shell("echo \"$2\" >\"$1\"", group.resolve(file), text));
    }

    @Override
    public void close() throws IOException {
        Files.deleteIfExists(group);
    }
}
