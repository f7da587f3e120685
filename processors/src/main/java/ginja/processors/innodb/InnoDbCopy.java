package ginja.processors.innodb;

import ginja.core.GinjaException;
import ginja.core.disk.Access;
import ginja.core.disk.DataDirectory;
import ginja.core.disk.Disk;
import ginja.core.disk.FileStatus;
import ginja.core.disk.OpenFile;
import ginja.core.disk.RelativePath;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** A restored directory that is only tried out and thrown away, with no option file at hand. */
public record InnoDbCopy(Disk disk) {
    private static final int MAX_INDEX_BYTES = 1 << 20;

    /** What would make the server open the original's files, or connect to its source. */
    private static final Pattern LEADS_OUT =
            Pattern.compile(
                    "mysqld-auto\\.cnf|mysqld\\.my|(multi-)?master.*\\.info|relay-log.*\\.info");

    public boolean isMariaDb() {
        return disk.find(Layout.DICTIONARY).isEmpty();
    }

    /** Cuts the copy's ties to the original, and returns the options that its files call for. */
    public List<String> isolate() {
        SystemTablespace system =
                SystemTablespace.read(disk)
                        .orElseThrow(
                                () ->
                                        new GinjaException(
                                                "the restored directory holds no database",
                                                "verify again once it has one"));
        List<String> options =
                new ArrayList<>(
                        List.of(
                                "--innodb-page-size=" + system.pageBytes(),
                                "--innodb-data-file-path=" + systemFiles(),
                                "--skip-log-bin"));
        // With no id, MySQL does not even open the relay logs that its tables name.
        options.addAll(
                isMariaDb()
                        ? List.of("--skip-slave-start")
                        : List.of(
                                "--server-id=0",
                                "--mysqlx=off",
                                "--loose-group-replication-start-on-boot=off"));
        for (RelativePath path : DataDirectory.entries(disk, RelativePath.ROOT)) {
            if (LEADS_OUT.matcher(path.name()).matches()
                    || (path.name().endsWith(".index") && Layout.isNamedAsRelayLog(path.name()))) {
                DataDirectory.remove(disk, path);
            } else if (Layout.isBinlogIndex(path.name()) && makeRelative(path)) {
                // Recovery needs it, to decide on prepared transactions.
                options.remove("--skip-log-bin");
                options.addAll(
                        List.of(
                                "--log-bin=" + path.toString().replaceFirst("\\.index$", ""),
                                "--log-bin-index=" + path));
            }
        }
        return options;
    }

    private String systemFiles() {
        List<String> files = new ArrayList<>();
        for (Optional<FileStatus> file = disk.find(Layout.SYSTEM);
                file.isPresent();
                file = disk.find(RelativePath.of("ibdata" + (files.size() + 1)))) {
            files.add("ibdata%d:%dM".formatted(files.size() + 1, file.get().sizeBytes() >> 20));
        }
        return String.join(";", files) + ":autoextend";
    }

    /** Returns whether it names a log that is here. */
    private boolean makeRelative(RelativePath index) {
        String relative =
                new String(
                                disk.read(index, 0, MAX_INDEX_BYTES).orElseThrow(),
                                StandardCharsets.ISO_8859_1)
                        .lines()
                        .map(line -> line.substring(line.lastIndexOf('/') + 1))
                        .filter(
                                name ->
                                        Layout.mayBeBinlog(name)
                                                && RelativePath.isValid(name)
                                                && disk.find(RelativePath.of(name)).isPresent())
                        .map(name -> "./" + name + "\n")
                        .collect(Collectors.joining());
        try (OpenFile file = disk.open(index, Access.WRITE)) {
            file.truncate(0);
            file.writeFully(StandardCharsets.ISO_8859_1.encode(relative), 0);
        }
        return !relative.isEmpty();
    }
}
