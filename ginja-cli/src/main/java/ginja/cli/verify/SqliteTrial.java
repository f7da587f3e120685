package ginja.cli.verify;

import ginja.cli.scratch.Scratch;
import ginja.core.GinjaException;
import ginja.core.disk.DataDirectory;
import ginja.core.disk.Disk;
import ginja.core.disk.FileType;
import ginja.core.disk.RelativePath;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** The one program of the generic processor whose files Ginja can tell, and have checked. */
final class SqliteTrial implements Trial {
    private static final byte[] MAGIC = "SQLite format 3\0".getBytes(StandardCharsets.US_ASCII);

    private final Scratch scratch;
    private final List<RelativePath> databases = new ArrayList<>();

    SqliteTrial(Scratch scratch, Disk copy) {
        this.scratch = scratch;
        DataDirectory.walk(
                copy,
                RelativePath.ROOT,
                (path, status) -> {
                    if (status.type() == FileType.FILE
                            && copy.read(path, 0, MAGIC.length)
                                    .filter(first -> Arrays.equals(first, MAGIC))
                                    .isPresent()) {
                        databases.add(path);
                    }
                });
    }

    @Override
    public void start() throws IOException {
        if (databases.isEmpty()) {
            throw new GinjaException(
                    "the files restore, but there is no database among them that Ginja could start",
                    "use ginja restore, and run your program on the copy");
        }
        scratch.query(sqlite(":memory:"), "SELECT 1;");
    }

    @Override
    public Checks check() throws IOException {
        List<String> faults = new ArrayList<>();
        for (RelativePath database : databases) {
            String report =
                    scratch.run(
                                    "sqlite3",
                                    sqlite(database),
                                    "PRAGMA integrity_check;".getBytes(StandardCharsets.UTF_8))
                            .orElseGet(() -> scratch.errors("sqlite3"));
            if (!report.equals("ok")) {
                faults.add(database + ": " + report);
            }
        }
        return new Checks(
                "SQLite: integrity_check of %d databases".formatted(databases.size()), faults);
    }

    /** With several databases, the script must open one, by a name below data/. */
    @Override
    public List<String> scriptRunner() {
        return databases.size() == 1 ? sqlite(databases.get(0)) : sqlite(":memory:");
    }

    private List<String> sqlite(RelativePath database) {
        return sqlite(scratch.data() + "/" + database);
    }

    private static List<String> sqlite(String file) {
        return List.of("sqlite3", "-bail", "-init", "/dev/null", file);
    }
}
