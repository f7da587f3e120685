package ginja.it.harness;

import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;

/** One small stopped cluster for each version, made once: a copy is far quicker than initdb. */
public final class PostgresTemplates {
    private static final Lab LAB = new Lab();
    private static final Map<PostgresVersion, Path> TEMPLATES = new HashMap<>();

    static {
        LAB.closeAtExit();
    }

    private PostgresTemplates() {}

    /** A new directory in the lab, with a cluster that has the tables of a {@link Workload}. */
    public static synchronized Path copy(Lab lab, PostgresVersion version, String name) {
        Path directory = lab.directory(name);
        lab.copy(TEMPLATES.computeIfAbsent(version, PostgresTemplates::create), directory);
        return directory;
    }

    private static Path create(PostgresVersion version) {
        Postgres database = new Postgres(LAB, version, LAB.directory("pg" + version.major()));
        // Small segments, so that a few seconds of work cross many, and recycle some.
        database.initdb("--wal-segsize=1", "--no-sync");
        database.start();
        Workload.createTables(database, 1);
        database.stop();
        return database.directory();
    }
}
